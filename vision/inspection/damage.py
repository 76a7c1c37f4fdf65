"""Dents, holes and rust in a picture of any size."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import Window
from cranepilot.vision.boxes import overlaps, size_of
from cranepilot.vision.detector import Detector, Found

Damage = Found

_TILE_PX = 640  # the size of the photographs that the shipped model learnt from
_MOST_TILE_PX = 800
_TILE_OVERLAP = 0.2
_SCALE_RATIO = 3
_MOST_ASPECT = 2  # a window is stretched to a square, so a long strip is never taken whole
_MOST_SIDE_PX = 50_000
_EDGE_SHARE = 0.01  # of a tile: a box that ends this near its edge was cut by it
_SAME_IOU = 0.3  # of boxes from different looks at one piece of damage


class DamageFinder:
    """With the shipped model, or the `damage.onnx` in a folder that `train` wrote."""

    def __init__(self, models: Path | None = None, threads: int = 1) -> None:
        self._detector = Detector("damage", models, threads)
        self.preset, self.labels = self._detector.preset, self._detector.labels

    def find(self, image: Image, min_score: float | None = None) -> list[Damage]:
        """Best first. Without `min_score`, the model's own threshold holds."""
        windows = list(tiles(*image.shape[1::-1]))
        areas = size_of(np.array(windows)).prod(axis=1)
        looks = zip(windows, (areas == areas.max()).tolist(), strict=True)
        return _without_repeats([list(self._look(image, tile, widest, min_score)) for tile, widest in looks])

    def _look(self, image: Image, tile: Window, widest: bool, min_score: float | None) -> Iterator[Damage]:
        x0, y0, x1, y1 = tile
        inner_edges = np.not_equal(tile, [0, 0, *image.shape[1::-1]])
        reach_px = _EDGE_SHARE * np.array([x1 - x0, y1 - y0] * 2)
        for found in self._detector.find(image[y0:y1, x0:x1], min_score):
            box_px = np.add(found.box_px, [x0, y0] * 2)
            # What a tile cuts through is whole in the next tile, or at the next scale. The widest has no next.
            if widest or not (inner_edges & (np.abs(box_px + 0.5 - tile) < reach_px)).any():
                yield replace(found, box_px=box_px)


def tiles(width_px: int, height_px: int) -> Iterator[Window]:
    """Overlapping windows at each scale, from about the training photographs' size up to the whole picture."""
    if (longer_px := max(width_px, height_px)) > _MOST_SIDE_PX:
        raise InputError(f"a picture of {width_px} × {height_px} px is longer than {_MOST_SIDE_PX} px; cut it up")
    widest_px = min(longer_px, max(_MOST_ASPECT * min(width_px, height_px), _TILE_PX))
    scales = math.ceil(math.log(widest_px / _TILE_PX, _SCALE_RATIO) - 1e-9) if widest_px > _MOST_TILE_PX else 0
    sides_px = np.geomspace(widest_px, _TILE_PX, scales + 1).round().astype(int).tolist()
    for side_px in sides_px:
        for (x0, x1), (y0, y1) in product(_spans(width_px, side_px), _spans(height_px, side_px)):
            yield Window(x0, y0, x1, y1)


def _spans(length_px: int, side_px: int) -> list[tuple[int, int]]:
    if length_px <= side_px * _MOST_TILE_PX / _TILE_PX:
        return [(0, length_px)]
    count = 1 + math.ceil((length_px - side_px) / (side_px * (1 - _TILE_OVERLAP)))
    return [(start, start + side_px) for start in np.linspace(0, length_px - side_px, count).astype(int).tolist()]


def _without_repeats(looks: list[list[Damage]]) -> list[Damage]:
    ranked = sorted(((own, look) for look, found in enumerate(looks) for own in found), key=lambda pair: -pair[0].score)
    boxes_px = np.reshape([own.box_px for own, _ in ranked], (-1, 4))
    labels, look_of = np.array([own.label for own, _ in ranked]), np.array([look for _, look in ranked])
    kept = np.zeros(len(ranked), bool)
    for index, (own, look) in enumerate(ranked):
        rivals_px = boxes_px[kept & (labels == own.label) & (look_of != look)]
        kept[index] = not (overlaps(own.box_px, rivals_px) > _SAME_IOU).any()
    return [own for (own, _), keep in zip(ranked, kept, strict=True) if keep]
