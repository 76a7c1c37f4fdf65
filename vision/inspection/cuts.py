"""The two kinds of picture that the reader's networks see. Training and reading cut them alike."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cranepilot.core.arrays import Floats, Image
from cranepilot.vision.boxes import bounds, centre_of, size_of

LENGTH = 11
STRIP_PX, STRIP_STRIDE_PX = (160, 64), 4
CELL_PX = (20, 24)
_NUMBER_PER_STRIP = np.array([0.8, 0.85])
_CELL_PER_CHARACTER = np.array([1.55, 1.15])
_SLANTS = np.linspace(-0.8, 0.8, 21)
_LEAST_PITCH_SHARE = 0.45
_LONGEST_PX = 320
_LEAST_CONTRAST = 3.0  # grey levels; less than this is not stretched into a shape


@dataclass(frozen=True)
class Surroundings:
    """A number's part of an image, in grey, shrunk if that is larger than the networks can use."""

    grey: Image
    corner_px: Floats
    scale: float

    @classmethod
    def of(cls, image: Image, box_px: Floats) -> "Surroundings":
        length_px = max(float(size_of(box_px).max()), 8)
        reach_px, last_px = size_of(box_px) / 2 + 0.35 * length_px, np.array(image.shape[1::-1]) - 1
        low, high = (np.clip(centre_of(box_px) + sign * reach_px, 0, last_px).astype(int) for sign in (-1, 1))
        grey = cv2.cvtColor(image[low[1] : high[1] + 1, low[0] : high[0] + 1], cv2.COLOR_BGR2GRAY)
        scale = min(1.0, max(_LONGEST_PX / length_px, 1 / min(grey.shape)))
        if scale < 1:
            grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return cls(grey, low, scale)

    def cut(self, centre_px: Floats, axes_px: Floats, size_px: tuple[int, int]) -> Image:
        """The columns of `axes_px` are the steps in the image for one pixel of the cut, to the right and down."""
        steps = axes_px * (self.scale / 2)  # sampled twice as finely and then averaged, against aliasing
        middle = (centre_px - self.corner_px + 0.5) * self.scale - 0.5
        fine = cv2.warpAffine(
            self.grey,
            np.column_stack([steps, middle - steps @ np.subtract(size_px, 0.5)]),
            (2 * size_px[0], 2 * size_px[1]),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cv2.resize(fine, size_px, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Strip:
    """Where to cut so that a number reads from left to right. A column lies on its side."""

    centre_px: Floats
    axes_px: Floats

    @classmethod
    def around(cls, box_px: Floats, turn: Floats) -> "Strip":
        """`box_px` is in the turned frame, whose x runs along the number."""
        step_px = np.max(size_of(box_px) / (_NUMBER_PER_STRIP * STRIP_PX))
        return cls(turn @ centre_of(box_px), turn * step_px)

    def to_image(self, points_px: Floats) -> Floats:
        points: Floats = (points_px - np.subtract(STRIP_PX, 1) / 2) @ self.axes_px.T + self.centre_px
        return points

    def from_image(self, points_px: Floats) -> Floats:
        points: Floats = (points_px - self.centre_px) @ np.linalg.inv(self.axes_px).T + np.subtract(STRIP_PX, 1) / 2
        return points


@dataclass(frozen=True)
class Layout:
    """Where a number's characters are."""

    centres_px: Floats
    thickness_px: float  # across the line: the characters' height in a row, their width in a column
    is_column: bool

    @classmethod
    def labelled(cls, characters_px: Floats) -> "Layout":
        """From the boxes of characters that stand upright, more or less."""
        centres_px = centre_of(characters_px)
        right, down = np.abs(np.median(np.diff(centres_px, axis=0), axis=0))
        is_column = bool(down > right)
        return cls(centres_px, float(np.median(size_of(characters_px)[:, 0 if is_column else 1])), is_column)

    @property
    def steps_px(self) -> Floats:
        """Between neighbours that nothing parts: within the owner code, and within each three digits."""
        return np.diff(self.centres_px, axis=0)[[0, 1, 2, 4, 5, 7, 8]]

    @property
    def pitch_px(self) -> float:
        return max(float(np.sort(np.linalg.norm(self.steps_px, axis=1))[1:-1].mean()), 1e-3)

    @property
    def crowded(self) -> NDArray[np.bool_]:
        """Which characters lie on top of another, as when one is missing and its neighbour was counted twice."""
        apart_px = np.linalg.norm(self.centres_px[:, None] - self.centres_px, axis=2)
        crowded: NDArray[np.bool_] = (apart_px < _LEAST_PITCH_SHARE * self.pitch_px).sum(axis=1) > 1
        return crowded

    @property
    def turn(self) -> Floats:
        """Its first column points along the number."""
        x, y = self.steps_px.sum(axis=0) + 2 * (self.centres_px[9] - self.centres_px[4])
        return rotation(np.arctan2(y, x))

    def box_px(self, turn: Floats | None = None) -> Floats:
        """Round all characters; in the turned frame, if one is given."""
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [0.55 * self.pitch_px, 0.5 * self.thickness_px]
        points_px = (self.centres_px[:, None] + corners @ self.turn.T).reshape(-1, 2)
        return bounds(points_px if turn is None else points_px @ turn)

    @property
    def strip(self) -> Strip:
        return Strip.around(self.box_px(self.turn), self.turn)

    def cell_axes_px(self, surroundings: Surroundings) -> Floats:
        """For `Surroundings.cut`, so that a character stands upright in its cell."""
        turn, size_px = self.turn, np.array([self.pitch_px, self.thickness_px])
        if self.is_column:
            turn, size_px = turn @ rotation(-np.pi / 2), size_px[::-1]
        axes_px: Floats = turn * (size_px * _CELL_PER_CHARACTER / CELL_PX)
        return axes_px if self.is_column else axes_px @ [[1, _slant(surroundings, self.centres_px, axes_px)], [0, 1]]


def _slant(surroundings: Surroundings, centres_px: Floats, axes_px: Floats) -> float:
    """The shear under which most strokes stand upright. Seen from the side and from below, a row leans."""
    fine_px = axes_px / [2, 1]  # so that shifting rows by whole pixels is precise enough
    cuts = np.vstack([surroundings.cut(centre_px, fine_px, (64, 18)) for centre_px in centres_px[:-1]])
    edges = cv2.Sobel(cuts, cv2.CV_32F, 1, 0).reshape(-1, 18, 64)
    rows = np.arange(18)[:, None]
    columns = np.arange(18, 46) + np.round(2 * _SLANTS[:, None, None] * (rows - 8.5)).astype(int)
    return float(_SLANTS[np.square(edges[:, rows, columns].sum(axis=2)).sum(axis=(0, 2)).argmax()])


def rotation(angle_rad: float) -> Floats:
    return np.array([[np.cos(angle_rad), -np.sin(angle_rad)], [np.sin(angle_rad), np.cos(angle_rad)]])


def standardised(cuts: Image) -> Floats:
    """Equally sized grey cuts as (cut, channel, row, column)."""
    batch = np.array(cuts, np.float32)[:, None]
    batch -= batch.mean(axis=(2, 3), keepdims=True)
    batch /= batch.std(axis=(2, 3), keepdims=True) + _LEAST_CONTRAST
    return batch
