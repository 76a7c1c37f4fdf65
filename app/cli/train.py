"""`cranepilot train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import Json, Label, Seed, emit, note, progress
from cranepilot.core.errors import InputError


def train(
    folders: Annotated[
        list[Path], typer.Argument(metavar="FOLDER...", help="Pascal VOC, YOLO, COCO, LabelMe or masks.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the ONNX files that --models loads.")],
    network: Annotated[
        Literal["detector", "rim", "number", "spotter", "characters", "damage", "tanker"] | None,
        typer.Option(help="Just this one [default: the lockholes' detector and rim, as the labels can teach]."),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, metavar="N", help="Batches for each network.")] = 1500,
    start: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Fine-tune these models instead of the shipped ones.")
    ] = None,
    preset: Annotated[
        Literal["shipped", "paper", "tiny", "otsu", "imagenet"] | None,
        typer.Option(help="Start afresh, with this kind and size of network."),
    ] = None,
    backbone: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The preset's pretrained backbone, instead of downloading it.")
    ] = None,
    head: Annotated[
        Literal["single", "parallel"] | None,
        typer.Option(help="A detector's head: one 3×3 convolution, or one beside two [default: the preset's]."),
    ] = None,
    box_loss: Annotated[
        Literal["ciou", "squares"] | None, typer.Option(help="How a detector learns its boxes [default: ciou].")
    ] = None,
    anchors: Annotated[
        str | None,
        typer.Option(metavar="HOW", help="k-means, k-means++, or sizes in pixels: 8x23,10x27,... [default: k-means]."),
    ] = None,
    label: Label = None,
    seed: Seed = 0,
    threads: Annotated[int | None, typer.Option(min=1, metavar="N", help="[default: one per core]")] = None,
    as_json: Json = False,
) -> None:
    """Fine-tune the networks on your own images. Repeat a stopped command to resume it."""
    from cranepilot.app.wiring import require_training

    if start and preset:
        raise InputError("--start continues from trained weights and --preset starts afresh; give only one")
    require_training("training")
    from cranepilot.vision.labels.folder import read_labelled
    from cranepilot.vision.presets import DetectorJob

    sought: DetectorJob = network if network in ("damage", "tanker") else "detector"
    if network in ("number", "spotter", "characters"):
        sought = "number"
    sets = [read_labelled(folder, label, note, sought) for folder in folders]
    _read_each([image.path for images in sets for image in images if image.split == "train"])
    from cranepilot.app.training import Order, train_networks

    order = Order(out, network, steps, start, preset, seed, threads, backbone, head, box_loss, anchors)
    for job, path in train_networks(sets, order):
        emit({"network": job, "model": str(path), "steps": steps}, f"Wrote {path}", as_json)


def _read_each(paths: list[Path]) -> None:
    """Training reads a picture when it first draws it, so a damaged one could end it hours later."""
    from cranepilot.app.threads import in_order, inference_threads
    from cranepilot.hal.cameras.files import read_image

    with progress("Checking the images", len(paths)) as report:
        for done, _ in enumerate(in_order(lambda path: read_image(path, grey=True), paths, inference_threads()), 1):
            report(done, "")
