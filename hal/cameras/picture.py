"""Cheap measures of a picture, which a burnt-in clock or caption cannot sway.

Each is taken in horizontal bands of a thumbnail, and the five highest bands are set aside, as text may fill those.
"""

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image

_BANDS = 16
_TEXT_BANDS = 5
_WIDTH_PX = 320
_NARROW, _WIDE = np.ones((2, 2), np.uint8), np.ones((9, 9), np.uint8)


def thumbnail(image: Image) -> Image:
    """Grey, and sampled instead of averaged: that is quicker, and keeps sharp edges and sensor noise."""
    height, width = image.shape[:2]
    small_px = max(1, min(_WIDTH_PX, width // 2))
    rows = _BANDS * max(1, round(small_px * height / width / _BANDS))
    return cv2.cvtColor(cv2.resize(image, (small_px, rows), interpolation=cv2.INTER_LINEAR), cv2.COLOR_BGR2GRAY)


def contrast(small: Image) -> float:
    """The span of grey levels, with noise smoothed away."""
    return _beyond_text(np.ptp(_bands(cv2.blur(small, (5, 5))), axis=1))


def sharpness(small: Image) -> float:
    """How much of the strongest edge's rise falls between neighbouring pixels. Dim light does not lower it."""
    narrow, wide = (_bands(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, k)).max(axis=1) for k in (_NARROW, _WIDE))
    return _beyond_text(narrow / np.maximum(wide, 1))


def difference(small: Image, earlier: Image) -> Floats:
    return _bands(cv2.subtract(small, earlier, dtype=cv2.CV_32F))


def amount(change: Floats) -> float:
    """The root mean square of a difference, in grey levels."""
    return _beyond_text(np.sqrt(np.vecdot(change, change) / change.shape[1]))


def motion(change: Floats, small: Image) -> float:
    """The same for the part of a difference that shifting the picture would explain."""
    slopes = (_bands(slope).astype(np.float32) for slope in cv2.spatialGradient(small))
    energy = sum(np.vecdot(change, slope) ** 2 / (np.vecdot(slope, slope) + 1) for slope in slopes)
    return _beyond_text(np.sqrt(energy / change.shape[1]))


def persistence(change: Floats, previous: Floats) -> float:
    """How much of a difference the one before it shared. Fresh noise takes half of itself back: -0.5."""
    shares = np.vecdot(change, previous) / (np.vecdot(change, change) + 1)
    return float(sorted(shares.tolist())[_BANDS // 2])


def _bands(small: Image) -> Image:
    return small.reshape(_BANDS, -1)


def _beyond_text(by_band: Image) -> float:
    return float(sorted(by_band.tolist())[-1 - _TEXT_BANDS])
