"""`cranepilot prelabel`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import BAD_INPUT, Json, Models, emit, progress, unreadable
from cranepilot.core.errors import InputError


def prelabel(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Files or folders.")],
    label_format: Annotated[
        Literal["labelme", "voc"], typer.Option("--format", help="LabelMe's outlines, or LabelImg's boxes.")
    ] = "labelme",
    crop: Annotated[bool, typer.Option("--crop", help="Each image is one hole's crop.")] = False,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Write the networks' guesses beside each image, as labels to correct. Existing labels are kept."""
    from cranepilot.app.wiring import load_networks
    from cranepilot.hal.cameras.files import list_images, read_image
    from cranepilot.hal.cameras.frame import StillFrame
    from cranepilot.vision.labels.formats import write_voc
    from cranepilot.vision.labels.labelme import write_labelme
    from cranepilot.vision.labels.model import Hole
    from cranepilot.vision.lockholes.locate import locate_holes, locate_in_crop

    paths, networks, any_bad = list_images(images), load_networks(models), False
    write, suffix = (write_labelme, ".json") if label_format == "labelme" else (write_voc, ".xml")
    with progress("Labelling", len(paths)) as report:
        for done, path in enumerate(paths, 1):
            report(done, "")
            if kept := [file for end in (".json", ".xml", ".txt") if (file := path.with_suffix(end)).exists()]:
                emit({"image": str(path), "kept": str(kept[0])}, f"{path}: kept {kept[0].name}", as_json)
                continue
            try:
                frame = StillFrame(read_image(path))
            except InputError as error:
                any_bad = True
                unreadable(path, error, as_json)
                continue
            holes = [Hole(hole.outline_px) for hole in (locate_in_crop if crop else locate_holes)(networks, frame)]
            write(path, frame.size_px, holes, "model-labelled by cranepilot")
            row = {"image": str(path), "label": str(path.with_suffix(suffix)), "holes": len(holes)}
            emit(row, f"{row['label']}: {len(holes)} holes", as_json)
    raise typer.Exit(BAD_INPUT if any_bad else 0)
