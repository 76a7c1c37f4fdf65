"""`cranepilot synth`."""

from pathlib import Path
from typing import Annotated

import typer

from cranepilot.app.cli.common import RIG_HELP, Json, Seed, emit, progress
from cranepilot.core.errors import InputError


def synth(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets train/ and val/, with a LabelMe file per image.")],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many images.")] = 2000,
    rig: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help=f"Whole frames of this rig, not small tiles. {RIG_HELP}")
    ] = None,
    numbers: Annotated[
        bool, typer.Option("--numbers", help="Container numbers with a truth.jsonl, instead of lockholes.")
    ] = False,
    tankers: Annotated[bool, typer.Option("--tankers", help="Tanker hook-ups, half of them wrong.")] = False,
    unseen: Annotated[
        bool, typer.Option("--unseen", help="For --tankers: a test/ folder, in styles that are kept from training.")
    ] = False,
    font: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A further typeface for --numbers; repeat it for more.")
    ] = None,
    seed: Seed = 0,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes [default: one per core].")] = None,
    as_json: Json = False,
) -> None:
    """Write labelled images from the simulator."""
    if numbers + tankers + bool(rig) > 1:
        raise InputError("--rig is for lockholes, and --numbers and --tankers for other images; give only one")
    if (font and not numbers) or (unseen and not tankers):
        raise InputError("--font is only for --numbers, and --unseen only for --tankers")
    if tankers:
        from cranepilot.sim.synth.tankers import write_tankers

        written = write_tankers(out, count, seed, unseen, jobs)
    elif numbers:
        from cranepilot.sim.synth.numbers import write_numbers

        written = write_numbers(out, count, seed, font or [], jobs)
    else:
        from cranepilot.sim.synth.lockholes import write_samples
        from cranepilot.vision.rig import load_rig

        written = write_samples(out, count, seed, load_rig(rig) if rig else None, jobs)
    with progress("Rendering", count) as report:
        for done in written:
            report(done, "")
    emit({"folder": str(out), "images": count}, f"Wrote {count} labelled images to {out}", as_json)
