"""Where, how large and which way round the U-Net looks at a hole."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.boxes import centre_of, size_of
from cranepilot.vision.preprocess import Patch, cut_patch

# Enough to show the casting's edges, which help where the rim itself is faint.
WINDOW_PER_HOLE = 1.7
# A casting reaches further outboard of its hole than inboard: by these shares of the window.
_OUTBOARD_SHIFT = np.array([0.05, 0.03])
_SMALLEST_HOLE_PX = 4


class RimWindow(NamedTuple):
    frame: Frame
    centre_px: Floats
    sides_px: Floats
    turn: Floats = np.eye(2)

    def cut(self, size_px: int) -> Patch:
        return cut_patch(self.frame, self.centre_px, self.sides_px, size_px, self.turn)


def whole_window(frame: Frame) -> RimWindow:
    """All of a tight crop, stretched to a square."""
    size_px = np.array(frame.size_px, dtype=float)
    return RimWindow(frame, (size_px - 1) / 2, size_px)


def boxed_window(frame: Frame, box_px: Floats) -> RimWindow:
    return RimWindow(frame, centre_of(box_px), np.full(2, WINDOW_PER_HOLE * max(*size_of(box_px), _SMALLEST_HOLE_PX)))


def upright_window(frame: Frame, outline_px: Floats, inboard: Floats) -> RimWindow:
    """Turned and mirrored so that the hole lies level and its container is to the upper left.

    Every casting then looks alike, and a small network can spend itself on precision instead of on eight symmetries.
    """
    moments = cv2.moments(outline_px.astype(np.float32))
    angle_rad = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    turn = np.array([[math.cos(angle_rad), -math.sin(angle_rad)], [math.sin(angle_rad), math.cos(angle_rad)]])
    turn *= np.where(inboard @ turn > 0, -1, 1)
    along = outline_px @ turn
    low, high = along.min(axis=0), along.max(axis=0)
    side_px = WINDOW_PER_HOLE * max(*(high - low), _SMALLEST_HOLE_PX)
    return RimWindow(frame, turn @ ((low + high) / 2 + _OUTBOARD_SHIFT * side_px), np.full(2, side_px), turn)
