"""`cranepilot align`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, RIG_HELP, Json, Models, emit
from cranepilot.core.errors import InputError


def align(
    images: Annotated[list[str], typer.Argument(metavar="NAME=IMAGE...", help="One image for each working camera.")],
    rig: Annotated[str, typer.Option(metavar="NAME|FILE", help=RIG_HELP)],
    size: Annotated[Literal["20", "40", "45"], typer.Option(help="The spreader's setting, in feet.")],
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Measure where the container is under the spreader, from one image per camera."""
    from cranepilot.app import aligning
    from cranepilot.vision.rig import load_rig

    paths = {}
    for word in images:
        name, _, path = word.partition("=")
        if not path:
            cameras = ", ".join(load_rig(rig))
            raise InputError(f"{word}: expected NAME=IMAGE, where NAME is a camera of {rig}: {cameras}")
        if name in paths:
            raise InputError(f"{word}: {name} already has an image; give each camera one")
        paths[name] = Path(path)
    offset = aligning.align(paths, rig=rig, size_ft=int(size), models=models)
    row = {key: value for key, value in asdict(offset).items() if value != ""}
    if not offset.valid:
        emit(row, f"No offset: {offset.reason}", as_json)
        raise typer.Exit(ANSWER_IS_NO)
    text = "x {x_mm:+} mm   y {y_mm:+} mm   z {z_mm:+} mm   yaw {yaw_deg:+.3f}°   ± {sigma_mm} mm at the worst corner"
    emit(row, text.format_map(row) + f"\nAdvisory only: {offset.advice}" * bool(offset.advice), as_json)
