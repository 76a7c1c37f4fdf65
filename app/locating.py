"""Lockholes in a user's pictures, for `cranepilot locate` and the Python API."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cranepilot.app.pictures import Picture, pixels_of
from cranepilot.app.threads import in_order, shared_out
from cranepilot.app.wiring import copy_names, load_networks
from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import read_image, write_image
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.vision.lockholes.locate import FoundHole, locate_holes, locate_in_crop
from cranepilot.vision.lockholes.networks import Networks


@dataclass(frozen=True)
class Hole:
    """(0, 0) is the centre of the top-left pixel."""

    x_px: float
    y_px: float
    box_px: tuple[float, float, float, float]  # x0, y0, x1, y1
    score: float  # from 0.5 to 1
    sigma_px: float  # the expected error of the centre, on each axis

    @classmethod
    def of(cls, found: FoundHole) -> Self:
        x_px, y_px = (round(place, 2) for place in found.rim.centre_px.tolist())
        x0, y0, x1, y1 = (round(edge, 1) for edge in found.box_px.tolist())
        return cls(x_px, y_px, (x0, y0, x1, y1), round(found.score, 3), round(found.rim.sigma_px, 2))


def locate(image: Picture, *, crop: bool = False, models: str | Path | None = None) -> list[Hole]:
    """The lockholes in an image file or in an array as OpenCV holds it, best first.

    With `crop`, the image is a tight crop of one hole. `models` is a folder that `cranepilot train` wrote.
    """
    return list(map(Hole.of, _found(load_networks(models), pixels_of(image, "image"), crop)))


def locate_files(
    paths: Sequence[Path], crop: bool, models: Path | None, overlays: Path | None
) -> Iterator[list[Hole] | InputError]:
    """For each file, its holes or why it cannot be read."""
    at_once, threads = shared_out(len(paths))
    networks = load_networks(models, threads)

    def look(path: Path, name: str) -> list[Hole] | InputError:
        try:
            image = read_image(path)
        except InputError as error:
            return error
        found = _found(networks, image, crop)
        if overlays:
            from cranepilot.app.overlay import with_holes

            write_image(overlays / f"{name}.overlay.jpg", with_holes(image, found))
        return list(map(Hole.of, found))

    return in_order(lambda named: look(*named), zip(paths, copy_names(paths), strict=True), at_once)


def _found(networks: Networks, image: Image, crop: bool) -> list[FoundHole]:
    return (locate_in_crop if crop else locate_holes)(networks, StillFrame(image))
