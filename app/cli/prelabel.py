"""`cranepilot prelabel`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import BAD_INPUT, Json, Label, Models, emit, progress, unreadable
from cranepilot.core.errors import InputError


def prelabel(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Images, with any labels that they already have.")],
    label_format: Annotated[
        Literal["labelme", "voc"], typer.Option("--format", help="LabelMe's outlines, or LabelImg's boxes.")
    ] = "labelme",
    crop: Annotated[bool, typer.Option("--crop", help="Each image is one hole's crop.")] = False,
    label: Label = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Write the networks' guesses beside each image that has no label yet, for you to correct."""
    from cranepilot.app.wiring import load_networks
    from cranepilot.hal.cameras.files import read_image
    from cranepilot.hal.cameras.frame import StillFrame
    from cranepilot.vision.labels.finder import LabelFinder
    from cranepilot.vision.labels.formats import MASK_LABEL, write_voc
    from cranepilot.vision.labels.labelme import write_labelme
    from cranepilot.vision.labels.model import HOLE_LABEL, Shape
    from cranepilot.vision.lockholes.locate import locate_holes, locate_in_crop

    networks, any_bad = load_networks(models), False
    finder = LabelFinder(folder)
    if not (paths := finder.photographs):
        raise InputError(f"{folder}: no images there; give the folder that holds your images and any labels")
    existing = list(finder.read())
    labelled = {image.path: image.source for image in existing}
    # Keep to the class name that the folder already uses.
    names = {hole.label for image in existing for hole in image.shapes if not hole.label.startswith(MASK_LABEL)}
    name = label or (names.pop() if len(names) == 1 else HOLE_LABEL)
    write, suffix = (write_labelme, ".json") if label_format == "labelme" else (write_voc, ".xml")
    with progress("Labelling", len(paths)) as report:
        for done, path in enumerate(paths, 1):
            report(done, "")
            if (kept := labelled.get(path, path.with_suffix(suffix))).exists():
                emit({"image": str(path), "kept": str(kept)}, f"{path}: kept {kept}", as_json)
                continue
            try:
                frame = StillFrame(read_image(path))
            except InputError as error:
                any_bad = True
                unreadable(path, error, as_json)
                continue
            holes = [
                Shape(hole.outline_px, label=name)
                for hole in (locate_in_crop if crop else locate_holes)(networks, frame)
            ]
            write(path, frame.size_px, holes, "model-labelled by cranepilot")
            row = {"image": str(path), "label": str(path.with_suffix(suffix)), "holes": len(holes)}
            emit(row, f"{row['label']}: {len(holes)} holes", as_json)
    raise typer.Exit(BAD_INPUT if any_bad else 0)
