"""`cranepilot locate`."""

from pathlib import Path
from typing import Annotated

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, BAD_INPUT, Json, Models, emit, progress, unreadable
from cranepilot.core.errors import InputError


def locate(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Files or folders.")],
    crop: Annotated[bool, typer.Option("--crop", help="Each image is one hole's crop: skip detection.")] = False,
    overlay: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each image with its holes drawn in.")
    ] = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Find lockhole centres in images."""
    from cranepilot.app.overlay import with_holes
    from cranepilot.app.wiring import copy_names, load_networks
    from cranepilot.hal.cameras.files import list_images, read_image, write_image
    from cranepilot.hal.cameras.frame import StillFrame
    from cranepilot.vision.lockholes.locate import locate_holes, locate_in_crop

    paths, networks = list_images(images), load_networks(models)
    find = locate_in_crop if crop else locate_holes
    any_found = any_bad = False
    with progress("Locating", len(paths)) as report:
        for done, (path, name) in enumerate(zip(paths, copy_names(paths), strict=True), 1):
            try:
                image = read_image(path)
            except InputError as error:
                any_bad = True
                unreadable(path, error, as_json)
                continue
            holes = find(networks, StillFrame(image))
            any_found |= bool(holes)
            if overlay:
                write_image(overlay / f"{name}.overlay.jpg", with_holes(image, holes))
            rows = [
                {
                    "x_px": round(float(hole.rim.centre_px[0]), 2),
                    "y_px": round(float(hole.rim.centre_px[1]), 2),
                    "box_px": [round(edge, 1) for edge in hole.box_px.tolist()],
                    "score": round(hole.score, 3),
                    "sigma_px": round(hole.rim.sigma_px, 2),
                }
                for hole in holes
            ]
            places = ", ".join(f"({row['x_px']}, {row['y_px']}) score {row['score']}" for row in rows)
            emit({"image": str(path), "holes": rows}, f"{path}: {places or 'no lockholes'}", as_json)
            report(done, "")
    raise typer.Exit(BAD_INPUT if any_bad else 0 if any_found else ANSWER_IS_NO)
