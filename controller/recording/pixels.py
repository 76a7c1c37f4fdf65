"""A frame of which only the parts that vision read are known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.frame import Window


@dataclass(frozen=True, eq=False)
class RecordedFrame:
    camera: str
    time_s: float
    size_px: tuple[int, int]
    parts: Mapping[tuple[Window, int], Callable[[], Image]]  # by window and step; each is decoded when first used

    def read(self, window: Window, step: int = 1) -> Image:
        """Exact for a read that was recorded. Any other is pieced together, with black where nothing is known."""
        if part := self.parts.get((window, step)):
            return part()
        x0, y0, x1, y1 = (edge // step for edge in window)
        canvas = np.zeros((y1 - y0, x1 - x0, 3), np.uint8)
        # Coarse parts first, so that finer ones cover them, and last those that need no resampling.
        for known, its_step in sorted(self.parts, key=lambda key: (key[1] == step, -key[1])):
            left, top, right, bottom = (round(edge / step) for edge in known)
            columns, rows = range(max(left, x0), min(right, x1)), range(max(top, y0), min(bottom, y1))
            if columns and rows:
                pixels = self.parts[known, its_step]()
                if its_step != step:
                    blend = cv2.INTER_AREA if its_step < step else cv2.INTER_LINEAR
                    pixels = cv2.resize(pixels, (right - left, bottom - top), interpolation=blend)
                shown = pixels[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
                canvas[rows.start - y0 : rows.stop - y0, columns.start - x0 : columns.stop - x0] = shown
        return canvas
