"""`cranepilot synth`."""

from pathlib import Path
from typing import Annotated

import typer

from cranepilot.app.cli.common import RIG_HELP, Json, Seed, emit, progress


def synth(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets train/ and val/, with a LabelMe file per image.")],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many images.")] = 2000,
    rig: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help=f"Whole frames of this rig, not small tiles. {RIG_HELP}")
    ] = None,
    seed: Seed = 0,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes [default: one per core].")] = None,
    as_json: Json = False,
) -> None:
    """Write labelled images from the simulator."""
    from cranepilot.sim.synth.lockholes import write_samples
    from cranepilot.vision.rig import load_rig

    cameras = load_rig(rig) if rig else None
    with progress("Rendering", count) as report:
        for done in write_samples(out, count, seed, cameras, jobs):
            report(done, "")
    emit({"folder": str(out), "images": count}, f"Wrote {count} labelled images to {out}", as_json)
