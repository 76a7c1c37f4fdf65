"""Lockholes in a picture about which nothing is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.boxes import bounds, strongest
from cranepilot.vision.lockholes.detect import detect
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.rim import Rim, RimWindow, find_rims, whole_window, window_round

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
    rims = _outline(networks, frame, [window_round(frame, detection.box_px) for detection in detections], views)
    holes = [
        FoundHole(rim, rim.outline_px(), math.sqrt(rim.score * detection.score), detection.inboard)
        for detection, rim in zip(detections, rims, strict=True)
        if rim and rim.score * detection.score >= LEAST_SCORE**2
    ]
    boxes_px, scores = np.reshape([hole.box_px for hole in holes], (-1, 4)), np.array([hole.score for hole in holes])
    return [holes[index] for index in strongest(boxes_px, scores)]


def locate_in_crop(networks: Networks, frame: Frame) -> list[FoundHole]:
    """The one hole that a crop shows, or none."""
    (rim,) = _outline(networks, frame, [whole_window(frame)], views=8)
    return [FoundHole(rim, rim.outline_px(), rim.score, np.zeros(2))] if rim else []


def _outline(networks: Networks, frame: Frame, windows: Sequence[RimWindow], views: int) -> list[Rim | None]:
    """A quick look to centre and size each window, then a careful one."""
    rough = {index: rim for index, rim in enumerate(find_rims(networks.rim, windows)) if rim.score >= LEAST_SCORE / 4}
    centred = [window_round(frame, bounds(rim.outline_px())) for rim in rough.values()]
    fine = dict(zip(rough, find_rims(networks.rim, centred, views), strict=True))
    return [
        fine[index] if index in fine and fine[index].score >= LEAST_SCORE else None for index in range(len(windows))
    ]
