"""Each simulated container's number, and the end of its roof with that number painted on."""

import numpy as np

from cranepilot.core.arrays import Image
from cranepilot.sim.synth.lettering import paint_number, random_number, stamp

_SHEET_PX = (1024, 512)  # for the roof's width, and the last 1.22 m of its length
_CHARACTER_PX = 42  # 100 mm


def number_of(look_seed: int) -> str:
    return random_number(np.random.default_rng([look_seed, 1]))


def roof_sheet(look_seed: int, dark: bool) -> Image:
    """Colour times coverage, then coverage, as the renderer's decals are."""
    random, (width_px, height_px) = np.random.default_rng([look_seed, 2]), _SHEET_PX
    number, cover = (
        paint_number(number_of(look_seed), "row", _CHARACTER_PX).mask,
        np.zeros((height_px, width_px), np.uint8),
    )
    stamp(cover, number, np.array([(width_px - number.shape[1]) / 2, 150]) + random.uniform(-50, 50, 2))
    ink = (cover * (0.05 if dark else 0.92)).astype(np.uint8)
    return np.dstack([ink, ink, ink, cover])
