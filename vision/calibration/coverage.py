"""Where in the picture a board has been. Elsewhere a lens model is only a guess."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cranepilot.vision.calibration.corners import BoardView

_CELLS_PER_NINTH = 20
_NINTHS = ("top left", "top", "top right", "left", "middle", "right", "bottom left", "bottom", "bottom right")
_LEAST_OF_A_NINTH = 0.4


@dataclass(frozen=True)
class Coverage:
    share: float  # of the picture
    thin: tuple[str, ...]  # the ninths of it that need more views

    def __str__(self) -> str:
        return f"{self.share:.0%} of the picture" + (f", with little at the {', '.join(self.thin)}" * bool(self.thin))


def coverage_of(views: Sequence[BoardView]) -> Coverage:
    cells = np.zeros((3 * _CELLS_PER_NINTH,) * 2, np.uint8)
    for view in views:
        outline = cv2.convexHull((view.seen_px / view.size_px * len(cells)).astype(np.int32))
        cv2.fillConvexPoly(cells, outline, (1,))
    shares = cells.reshape(3, _CELLS_PER_NINTH, 3, _CELLS_PER_NINTH).mean(axis=(1, 3)).ravel()
    thin = tuple(name for name, share in zip(_NINTHS, shares, strict=True) if share < _LEAST_OF_A_NINTH)
    return Coverage(float(shares.mean()), thin)
