"""What PP-OCR's recogniser, which reads any line of text, makes of a number's characters."""

from collections.abc import Callable

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.vision.inspection.cuts import CELL_PX, LENGTH, Layout, Surroundings, standardised

_HEIGHT_PX = 48
_LINE_PER_CELL: Floats = np.array([1.8, _HEIGHT_PX / CELL_PX[1]])
_CONTRAST = 0.45
# Each run of characters is cut as one piece, so that the line lacks the locking bar or the break between them.
_ROW_RUNS, _COLUMN_RUNS = ((0, 4), (4, LENGTH)), tuple((place, place + 1) for place in range(LENGTH))
_MARGIN_PX = 20


def line_chances(
    recogniser: Callable[[Floats], list[Floats]], surroundings: Surroundings, layout: Layout, cell_axes_px: Floats
) -> Floats:
    """For each character, the chance of each of the alphabet. Last comes the chance that it read none."""
    axes_px = cell_axes_px / _LINE_PER_CELL
    pieces, places_px, width_px = [], [], 0
    for start, end in _COLUMN_RUNS if layout.is_column else _ROW_RUNS:
        centres_px = layout.centres_px[start:end]
        along_px, across_px = np.linalg.solve(axes_px, centres_px.T)
        piece_px = int(min(np.ptp(along_px), 300) + 2 * _MARGIN_PX)
        middle_px = (along_px.min() + along_px.max()) / 2
        pieces.append(surroundings.cut(axes_px @ [middle_px, across_px.mean()], axes_px, (piece_px, _HEIGHT_PX)))
        places_px += [*(along_px - middle_px + width_px + piece_px / 2)]
        width_px += piece_px
    line = (standardised(np.hstack(pieces)[None]) * np.float32(_CONTRAST)).clip(-1, 1)
    steps = recogniser(np.repeat(line, 3, axis=1))[0][0, :, :-2]
    steps_px = (np.arange(len(steps)) + 0.5) * width_px / len(steps)
    nearest = np.abs(steps_px[:, None] - places_px).argmin(axis=1)
    chances = (nearest == np.arange(LENGTH)[:, None]) @ steps
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
    return np.column_stack([chances, np.maximum(1 - chances.sum(axis=1), 0)])
