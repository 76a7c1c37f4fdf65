"""The two classical ways to locate a number, to measure the detector against. Each gives its one best box."""

from collections.abc import Callable

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.vision.boxes import size_of

_SIDE_PX = 640  # the lengths below are for pictures of this size
_HEIGHTS_PX = (8, 40)
_JOINING_PX = 45  # spans the locking bar between the owner code and the serial number
_TYPICAL_PX = np.array([190, 24])
_LABEL_MARGIN_PX = np.array([-3, -3, 3, 3])  # people draw a box a little outside the paint


def by_morphology(image: Image) -> Floats | None:
    """Thin strokes of either shade by top-hat and black-hat, then Otsu."""

    def strokes(grey: Image) -> list[Image]:
        kernel = np.ones((1, 7), np.uint8)
        hats = (cv2.morphologyEx(grey, hat, kernel) for hat in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT))
        return [cv2.threshold(hat, 0, 255, cv2.THRESH_OTSU)[1] for hat in hats]

    return _best_line(image, strokes)


def by_mser(image: Image) -> Floats | None:
    """Maximally stable extremal regions of a character's size."""

    def regions(grey: Image) -> list[Image]:
        finder, masks = cv2.MSER.create(delta=3, min_area=20, max_area=1500), []
        finder.setPass2Only(True)
        for shades in (grey, ~grey):
            masks.append(mask := np.zeros_like(grey))
            for points, (_, _, _, height_px) in zip(*finder.detectRegions(shades), strict=True):
                if height_px <= _HEIGHTS_PX[1]:
                    mask[tuple(np.transpose(points)[::-1])] = 255
        return masks

    return _best_line(image, regions)


def _best_line(image: Image, masks_of: Callable[[Image], list[Image]]) -> Floats | None:
    """Blobs of a character's height are joined into rows. The row most like a number in size and ink wins."""
    scale = _SIDE_PX / max(image.shape[:2])
    size_px = [max(8, round(side * scale)) for side in image.shape[1::-1]]
    rows = []
    for mask in masks_of(cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), size_px, interpolation=cv2.INTER_AREA)):
        _, blobs, stats, _ = cv2.connectedComponentsWithStats(mask)
        heights_px = stats[:, cv2.CC_STAT_HEIGHT]
        ink = (
            ((heights_px >= _HEIGHTS_PX[0]) & (heights_px <= _HEIGHTS_PX[1]))
            .astype(np.uint8)
            .take(np.asarray(blobs, int))
        )
        joined = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((1, _JOINING_PX), np.uint8))
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(joined)[2][1:]:
            box_px = np.array([x, y, x + width, y + height], float)
            misfit = np.square(np.log(size_of(box_px) / _TYPICAL_PX) / [0.3, 0.5]).sum()
            inked = ink[y : y + height, x : x + width].mean()
            # The number is the topmost marking on a door.
            rows.append((np.log(inked) - misfit / 2 - 4 * y / size_px[1], box_px))
    return (max(rows, key=lambda row: row[0])[1] + _LABEL_MARGIN_PX) / scale - 0.5 if rows else None
