"""`cranepilot calibrate`."""

import typer

calibrate = typer.Typer(help="Measure lenses, stereo pairs and mounts.", no_args_is_help=True, rich_markup_mode=None)
