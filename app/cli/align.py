"""`cranepilot align`."""

import math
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
    from cranepilot.app.wiring import load_networks, read_frames
    from cranepilot.vision.lockholes.align import align_frames
    from cranepilot.vision.lockholes.geometry import HoleGeometry
    from cranepilot.vision.rig import load_rig

    cameras, paths = load_rig(rig), {}
    for word in images:
        name, _, path = word.partition("=")
        if not path or name not in cameras:
            raise InputError(f"{word}: expected NAME=IMAGE, where NAME is a camera of {rig}: {', '.join(cameras)}")
        if name in paths:
            raise InputError(f"{word}: {name} already has an image; give each camera one")
        paths[name] = Path(path)
    frames = read_frames(cameras, paths)
    target = align_frames(HoleGeometry(cameras, int(size)), load_networks(models), frames)
    if isinstance(target, str):
        emit({"valid": False, "reason": target}, f"No offset: {target}", as_json)
        raise typer.Exit(ANSWER_IS_NO)

    x_mm, y_mm, z_mm = (round(1000 * metres, 1) for metres in target.fit.pose[:3].tolist())
    yaw_deg, sigma_mm = round(math.degrees(target.fit.pose[3]), 4), round(1000 * target.fit.sigma_m, 1)
    row = {"valid": True, "x_mm": x_mm, "y_mm": y_mm, "z_mm": z_mm, "yaw_deg": yaw_deg, "sigma_mm": sigma_mm}
    text = f"x {x_mm:+} mm   y {y_mm:+} mm   z {z_mm:+} mm   yaw {yaw_deg:+.3f}°   ± {sigma_mm} mm at the worst corner"
    if advice := target.fit.doubt:
        row, text = {**row, "advice": advice}, f"{text}\nAdvisory only: {advice}"
    emit({**row, "landable": not advice}, text, as_json)
