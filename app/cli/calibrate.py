"""`cranepilot calibrate`."""

import typer

from cranepilot.app.cli import calibrate_board, calibrate_mount

calibrate = typer.Typer(help="Measure lenses, stereo pairs and mounts.", no_args_is_help=True, rich_markup_mode=None)
for command in (calibrate_board.board, calibrate_board.lens, calibrate_board.stereo, calibrate_mount.mount):
    calibrate.command()(command)
