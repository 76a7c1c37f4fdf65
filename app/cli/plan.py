"""`cranepilot plan`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, RIG_HELP, Json, emit, note
from cranepilot.core.errors import InputError

_HEIGHTS_M = (0.25, 0.32, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)


def plan(
    rig: Annotated[str, typer.Option(metavar="NAME|FILE", help=RIG_HELP)] = "corners",
    size: Annotated[Literal["20", "40", "45"], typer.Option(help="The spreader's setting, in feet.")] = "40",
    height_m: Annotated[
        list[float] | None, typer.Option(metavar="M", help="A height for the table; may be repeated.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The picture, a .png.")] = Path("plan.png"),
    as_json: Json = False,
) -> None:
    """Draw which holes a rig's cameras see at which heights, and the error to expect.

    The status is 1 if it gives no offset at any height of the table.
    """
    from cranepilot.app.plan_picture import plan_picture
    from cranepilot.controller.settings import PilotSettings
    from cranepilot.core.container import CORNER_NAMES
    from cranepilot.hal.cameras.files import write_image
    from cranepilot.sim.survey import Survey
    from cranepilot.vision.rig import load_rig

    if out.suffix.lower() != ".png":
        raise InputError(f"{out}: give --out a name that ends in .png")
    if not all(0 < metres <= 40 for metres in height_m or ()):
        raise InputError("--height-m: give a height in metres, above 0 and up to 40")
    survey = Survey(cameras := load_rig(rig), int(size))
    obstacle = survey.obstacle(PilotSettings())
    remarks = [f"It cannot land by itself: {obstacle}." if obstacle else "It sees enough to land by itself."]
    remarks += ["Its mounts are rough, and are taken as they will be once calibrated."] * survey.assumes_calibration
    write_image(out, plan_picture(survey, f"{Path(rig).name} over a {size} ft container", remarks))

    outlooks = [survey.at(metres) for metres in height_m or _HEIGHTS_M]
    for outlook in outlooks:
        holes = {name: [CORNER_NAMES[c] for camera, c in outlook.rims_px if camera == name] for name in cameras}
        sigma_mm = round(1000 * outlook.fit.sigma_m, 1) if outlook.fit else None
        row = {"height_m": outlook.height_m, "holes": holes, "sigma_mm": sigma_mm}
        error = "no offset" if sigma_mm is None else f"± {sigma_mm} mm"
        counts = "  ".join(f"{name} {len(corners)}" for name, corners in holes.items())
        landable = bool(outlook.fit and not outlook.fit.doubt)
        emit(row | {"landable": landable}, f"{outlook.height_m:5.2f} m  {error:>11}   holes: {counts}", as_json)
    note(" ".join([*remarks, f"Wrote {out}."]))
    if not any(outlook.fit for outlook in outlooks):
        raise typer.Exit(ANSWER_IS_NO)
