"""A board that is not quite flat. A bow of 1 mm, taken for none, puts a focal length 2% off and still fits well."""

from dataclasses import replace

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.vision.calibration.adjust import Arrangement, adjust
from cranepilot.vision.calibration.board import Board

_NUDGE_M = 0.0005


def bowed(flat: Board, fitted: Arrangement, corners_px: Floats) -> Board:
    """The bow that best explains what `fitted` misses. The misses are near enough linear in it for one step."""

    def misses_px(board: Board) -> Floats:
        again, _ = adjust(fitted, board.points_m, corners_px, robust=False)
        return np.nan_to_num(corners_px - again.pixels(board.points_m)).ravel()

    flat_px = misses_px(flat)
    slopes = [(flat_px - misses_px(replace(flat, bow_m=tuple(nudge)))) / _NUDGE_M for nudge in _NUDGE_M * np.eye(3)]
    return replace(flat, bow_m=tuple(np.linalg.lstsq(np.transpose(slopes), flat_px)[0].tolist()))
