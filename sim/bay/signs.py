"""Number plates and other lettering, painted on one sheet."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.sim.synth.lettering import Lettering, glyph

_CELL_PX, _CELLS = 48, 16
# Each figure as one or two strokes through points on a grid 4 wide and 8 high.
_STROKES = {
    "0": ["10 30 41 47 38 18 07 01 10"],
    "1": ["20 28"],
    "2": ["01 10 30 41 43 06 08 48"],
    "3": ["01 10 30 41 43 34 24", "34 45 47 38 18 07"],
    "4": ["38 30 05 06 46"],
    "5": ["40 00 03 33 44 47 38 18 07"],
    "6": ["41 30 10 01 07 18 38 47 44 33 03"],
}


@dataclass(frozen=True)
class PlateStyle:
    typeface: str
    ground: tuple[float, ...]
    ink: tuple[float, ...]
    weight: int
    height: float  # of the figure, as a share of the plate's
    width: float  # as a share of its height
    border: bool


def draw_plate_style(random: np.random.Generator, typeface: str) -> PlateStyle:
    light, dark = random.uniform(190, 255, 3), random.uniform(0, 60, 3)
    light[random.integers(3)] *= random.choice([1, 1, random.uniform(0.2, 1)])
    dark[random.integers(3)] += random.choice([0, random.uniform(0, 110)])
    ground, ink = (tuple(own.tolist()) for own in ((light, dark) if random.random() < 0.6 else (dark, light)))
    height, width = random.uniform(0.6, 0.76), random.uniform(0.52, 0.76)
    return PlateStyle(typeface, ground, ink, int(random.integers(1, 5)), height, width, random.random() < 0.4)


class Signs:
    """Each method paints a sign, and returns its box as shares of the sheet."""

    def __init__(self, random: np.random.Generator, wet: bool) -> None:
        self.sheet: Image = np.zeros((_CELLS * _CELL_PX, 4 * _CELL_PX, 4), np.uint8)
        self._random, self._wet, self._used = random, wet, 0

    def plate(self, number: int, style: PlateStyle, round_: bool, muddy: bool) -> Floats:
        mask, side, random = np.zeros((_CELL_PX, _CELL_PX), np.uint8), _CELL_PX, self._random
        figure = _figure(str(number), style.typeface, style.weight)
        height_px = round(style.height * side * (0.92 if round_ else 1))
        width_px = max(3, round(height_px * style.width * figure.shape[1] / _figure("0", style.typeface, 2).shape[1]))
        x, y = (side - width_px) // 2, (side - height_px) // 2
        mask[y : y + height_px, x : x + width_px] = cv2.resize(
            figure, (width_px, height_px), interpolation=cv2.INTER_AREA
        )
        if style.border and round_:
            cv2.circle(mask, (side // 2, side // 2), side // 2 - 2, (255,), 2, cv2.LINE_AA)
        elif style.border:
            cv2.rectangle(mask, (1, 1), (side - 2, side - 2), (255,), 2)
        pixels = _inked(mask, style)
        for _ in range(random.integers(14) if self._wet else 0):  # drops
            shade = random.choice([60.0, 150.0, 255.0])
            cv2.circle(pixels, random.integers(side, size=2).tolist(), int(random.integers(1, 3)), (shade,) * 3, -1)
        for _ in range(9 if muddy else 0):
            centre = random.integers(side // 4, 3 * side // 4, 2).tolist()
            cv2.circle(pixels, centre, side // 3, (random.uniform(0.7, 1.1) * np.array([95, 80, 60])).tolist(), -1)
        return self._keep(pixels)

    def text(self, words: str, style: PlateStyle) -> Floats:
        lettering = Lettering(weight=style.weight, width=style.width)
        letters = [np.pad(glyph(letter, 30, lettering), ((9, 9), (3, 3))) for letter in words]
        mask = cv2.resize(np.pad(np.hstack(letters), ((0, 0), (8, 8))), (4 * _CELL_PX, _CELL_PX))
        return self._keep(_inked(mask, style))

    def _keep(self, pixels: Image) -> Floats:
        top, self._used = self._used * _CELL_PX, self._used + 1
        self.sheet[top : top + _CELL_PX, : pixels.shape[1], :3] = pixels
        box_px = np.array([0.5, top + 0.5, pixels.shape[1] - 0.5, top + _CELL_PX - 0.5])
        shares: Floats = box_px / np.tile(self.sheet.shape[1::-1], 2)
        return shares


def _inked(mask: Image, style: PlateStyle) -> Image:
    pixels: Image = (style.ground + mask[..., None] / 255 * np.subtract(style.ink, style.ground)).astype(np.uint8)
    return pixels


@cache
def _figure(digit: str, typeface: str, weight: int) -> Image:
    if typeface == "grotesque":
        return glyph(digit, 96, Lettering(weight=weight))
    strokes = ["11 20 28", "18 38"] if digit == "1" and typeface == "footed" else _STROKES[digit]
    mask = np.zeros((130, 90), np.uint8)
    for stroke in strokes:
        points = np.array([[int(point[0]), int(point[1])] for point in stroke.split()]) * 12.0 + 16
        for _ in range({"stroked": 0, "footed": 1, "rounded": 3}[typeface] * (digit not in "14")):  # cut the corners
            cuts = np.stack([3 * points[:-1] + points[1:], points[:-1] + 3 * points[1:]], axis=1) / 4
            points = np.vstack([points[0], cuts.reshape(-1, 2), points[-1]])
        cv2.polylines(mask, [points.round().astype(np.int32)], False, (255,), 10 + 2 * weight, cv2.LINE_AA)
    x, y, width, height = cv2.boundingRect(mask)
    return mask[y : y + height, x : x + width]
