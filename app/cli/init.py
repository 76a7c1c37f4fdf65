"""`cranepilot init`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import Json, emit, note


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The folder to write to.")] = Path(),
    rig: Annotated[
        Literal["corners", "diagonal", "stereo", "end-mono", "end-stereo"], typer.Option(help="The cameras' layout.")
    ] = "corners",
    link: Annotated[
        Literal["modbus", "modbus-rtu", "can", "serial"], typer.Option(help="The wire to the PLC; modbus is TCP.")
    ] = "modbus",
    as_json: Json = False,
) -> None:
    """Write a commented crane.toml, a rig and its lens files.

    It never replaces a file.
    """
    from cranepilot.app.starter import write_starter

    for path in write_starter(folder, rig, link):
        emit({"file": str(path)}, f"Wrote {path}", as_json)
    note(
        f"Enter your addresses in {folder / 'crane.toml'}. `cranepilot doctor --config` on it says what is left to do."
    )
