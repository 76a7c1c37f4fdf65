"""What a labelled image is, whatever tool made it."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.vision.boxes import bounds, centre_of, fills, size_of

Split = Literal["train", "val", "test"]
HOLE_LABEL, NUMBER_LABEL = "lockhole", "number"
_FURTHEST_PX = 1e6


def name_key(name: str) -> str:
    """Of a file or a class. Windows takes either case, macOS stores accents apart, and an IME types wide letters."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


@dataclass(frozen=True, eq=False)
class Marking:
    """What a container number says, and a box round each of its characters."""

    number: str
    characters_px: Floats
    invented: bool = False  # by `synth`, so that its owner code says nothing of real ones

    def __post_init__(self) -> None:
        if not re.fullmatch("[A-Z]{4}[0-9]{7}", self.number):
            raise ValueError(f"the number {self.number!r} should be four capitals and seven digits")
        if (
            self.characters_px.shape != (11, 4)
            or not ((size_of(self.characters_px) > 0) & (self.characters_px[:, 2:] < _FURTHEST_PX)).all()
        ):
            raise ValueError("characters_px should be eleven boxes [x0, y0, x1, y1]")


@dataclass(frozen=True, eq=False)
class Shape:
    """A lockhole, a number or a piece of damage. Pixel (0, 0) is the centre of the top-left pixel."""

    outline_px: Floats
    # A `rim` is exact. A `box` is its four corners, and `rough` is a nominal rim round a marked centre.
    kind: Literal["rim", "box", "rough"] = "rim"
    inboard: Floats | None = None  # unit vector in the image, along the casting's diagonal into its container
    difficult: bool = False  # mostly hidden or tiny: neither finding nor missing it counts
    label: str = HOLE_LABEL
    marking: Marking | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.label, str):
            raise ValueError("a class's name should be text")
        if not (np.abs(self.outline_px) < _FURTHEST_PX).all():
            raise ValueError("a coordinate is not a number of pixels")
        if len(self.outline_px) < 3 or np.ptp(self.outline_px, axis=0).min() <= 0:
            raise ValueError("a shape has no area")

    @property
    def box_px(self) -> Floats:
        return bounds(self.outline_px)

    @property
    def centre_px(self) -> Floats:
        moments = cv2.moments(self.outline_px.astype(np.float32))
        return np.array([moments["m10"], moments["m01"]]) / moments["m00"] if moments["m00"] else centre_of(self.box_px)


def boxed_shape(x0: float, y0: float, x1: float, y1: float, label: str, difficult: bool = False) -> Shape:
    """From edges measured from the top-left pixel's corner, as annotation tools measure."""
    if x1 <= x0 or y1 <= y0:
        raise ValueError(f"the box ({x0:g}, {y0:g}) to ({x1:g}, {y1:g}) has no area")
    return Shape(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) - 0.5, "box", None, difficult, label)


@dataclass(frozen=True, eq=False)
class LabelledImage:
    path: Path
    shapes: tuple[Shape, ...]
    source: Path  # the label file
    split: Split | None = None

    def is_crop(self, size_px: tuple[int, int]) -> bool:
        """Whether the image is just one hole, with too little round it for the detector to learn from."""
        return len(self.shapes) == 1 and fills(self.shapes[0].box_px, size_px)
