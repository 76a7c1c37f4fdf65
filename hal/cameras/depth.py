"""Deep pixels as 8 bits. Cameras put 10, 12 or 14 bits into a 16-bit file, and nothing in it says so."""

import cv2
import numpy as np

from cranepilot.core.arrays import Image

_WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))
_OVERSHOOT = 1.5  # sharpening and resizing take floats past white


def eight_bit(levels: Image) -> Image:
    """White is the least of the usual ones that holds the brightest pixel."""
    if levels.dtype.kind == "f":
        levels = np.nan_to_num(levels, posinf=0, neginf=0)
        top = float(levels.max())
        white = next((white for white in (1, *_WHITES) if top <= _OVERSHOOT * white), top)
    else:
        top = int(levels.max())
        # A dark picture that was widened from 8 bits shows it by its steps.
        is_widened = top <= _WHITES[-2] and np.gcd.reduce(levels[::3, ::3], axis=None) in (256, 257)
        white = _WHITES[-1] if is_widened else next((white for white in _WHITES if top <= white), top)
    if levels.dtype != np.uint16:  # OpenCV takes neither another byte order nor every width
        levels = np.maximum(levels, 0).astype(np.float32)
    return cv2.convertScaleAbs(levels, alpha=255 / white)
