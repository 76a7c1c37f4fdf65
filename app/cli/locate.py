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
    from cranepilot.app.locating import locate_files
    from cranepilot.hal.cameras.files import list_images

    paths, any_found, any_bad = list_images(images), False, False
    with progress("Locating", len(paths)) as report:
        for done, (path, holes) in enumerate(zip(paths, locate_files(paths, crop, models, overlay), strict=True), 1):
            report(done, "")
            if isinstance(holes, InputError):
                any_bad = True
                unreadable(path, holes, as_json)
                continue
            any_found |= bool(holes)
            places = ", ".join(f"({hole.x_px}, {hole.y_px}) score {hole.score}" for hole in holes)
            emit({"image": str(path), "holes": list(map(vars, holes))}, f"{path}: {places or 'no lockholes'}", as_json)
    raise typer.Exit(BAD_INPUT if any_bad else 0 if any_found else ANSWER_IS_NO)
