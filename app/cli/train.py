"""`cranepilot train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import Json, Label, Seed, emit, note, progress
from cranepilot.core.errors import InputError

_NEEDS = {"detector": "whole images with boxes or outlines", "rim": "masks or outlines"}


def train(
    folders: Annotated[
        list[Path], typer.Argument(metavar="FOLDER...", help="Pascal VOC, YOLO, COCO, LabelMe or masks.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the ONNX files that --models loads.")],
    network: Annotated[
        Literal["detector", "rim"] | None, typer.Option(help="Just this one [default: each that the labels can teach].")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, metavar="N", help="Batches for each network.")] = 1500,
    start: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Fine-tune these models instead of the shipped ones.")
    ] = None,
    preset: Annotated[
        Literal["shipped", "paper", "tiny"] | None, typer.Option(help="Start from random weights, at this size.")
    ] = None,
    label: Label = None,
    seed: Seed = 0,
    threads: Annotated[int | None, typer.Option(min=1, metavar="N", help="[default: one per core]")] = None,
    as_json: Json = False,
) -> None:
    """Fine-tune the networks on your own images. Repeat a stopped command to resume it."""
    from cranepilot.app.wiring import require_training
    from cranepilot.vision.labels.folder import read_labelled
    from cranepilot.vision.lockholes.networks import Networks
    from cranepilot.vision.presets import JOBS, PRESETS

    if start and preset:
        raise InputError("--start continues from trained weights and --preset from random ones; give only one")
    require_training("training")
    sets = [read_labelled(folder, label) for folder in folders]
    for folder, images in zip(folders, sets, strict=True):
        splits = [image.split for image in images]
        note(f"{folder}: {splits.count('train')} train, {splits.count('val')} val, {splits.count('test')} test images")

    from cranepilot.vision.training import train as training

    lessons = {job: [training.teaches(job, images) for images in sets] for job in JOBS if network in (None, job)}
    teachable = [job for job in lessons if any(image.holes for images in lessons[job] for image in images)]
    if not teachable:
        needs = " or ".join(_NEEDS[job] for job in lessons)
        raise InputError(f"{', '.join(map(str, folders))}: nothing to learn from; the training split needs {needs}")
    for job, images_by_set in lessons.items():
        if job not in teachable:
            note(f"The {job} network is left as it is: it needs {_NEEDS[job]}.")
            continue
        if preset:
            run = training.Run(PRESETS[preset][job], steps, None, seed, threads)
        else:
            current = getattr(Networks(start), job)
            run = training.Run(current.preset, steps, current.path, seed, threads)
        path = out / f"{job}.onnx"
        with progress(f"Training the {job} network", steps) as report:
            training.train(run, images_by_set, path, report)
        emit({"network": job, "model": str(path), "steps": steps}, f"Wrote {path}", as_json)
