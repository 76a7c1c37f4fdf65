"""Lockholes in a picture about which nothing is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.boxes import bounds, centre_of, size_of, strongest
from cranepilot.vision.lockholes.detect import detect
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.rim import WINDOW_PER_CROP, Rim, find_rims, window_side_px

LEAST_SCORE = 0.5


@dataclass(frozen=True, eq=False)
class FoundHole:
    rim: Rim
    outline_px: Floats
    score: float
    inboard: Floats  # see Detection

    @property
    def box_px(self) -> Floats:
        return bounds(self.outline_px)


def locate_holes(networks: Networks, frame: Frame, views: int = 4) -> list[FoundHole]:
    """Best first. Both networks must believe in a hole."""
    detections = detect(networks.detector, frame)
    rims = _outline(networks, frame, [_window(frame, detection.box_px) for detection in detections], views)
    holes = [
        FoundHole(rim, rim.outline_px(), math.sqrt(rim.score * detection.score), detection.inboard)
        for detection, rim in zip(detections, rims, strict=True)
        if rim and rim.score * detection.score >= LEAST_SCORE**2
    ]
    boxes_px, scores = np.reshape([hole.box_px for hole in holes], (-1, 4)), np.array([hole.score for hole in holes])
    return [holes[index] for index in strongest(boxes_px, scores)]


def locate_in_crop(networks: Networks, frame: Frame) -> list[FoundHole]:
    """The one hole that a crop shows, or none."""
    window = (frame, (np.array(frame.size_px) - 1) / 2, WINDOW_PER_CROP * max(frame.size_px))
    (rim,) = _outline(networks, frame, [window], views=8)
    return [FoundHole(rim, rim.outline_px(), rim.score, np.zeros(2))] if rim else []


def _window(frame: Frame, box_px: Floats) -> tuple[Frame, Floats, float]:
    return frame, centre_of(box_px), window_side_px(max(size_of(box_px).max(), 4), frame)


def _outline(
    networks: Networks, frame: Frame, windows: Sequence[tuple[Frame, Floats, float]], views: int
) -> list[Rim | None]:
    """A quick look to centre and size each window, then a careful one."""
    rough = {index: rim for index, rim in enumerate(find_rims(networks.rim, windows)) if rim.score >= LEAST_SCORE / 4}
    centred = [_window(frame, bounds(rim.outline_px())) for rim in rough.values()]
    fine = dict(zip(rough, find_rims(networks.rim, centred, views), strict=True))
    return [
        fine[index] if index in fine and fine[index].score >= LEAST_SCORE else None for index in range(len(windows))
    ]
