"""Lockholes in a picture about which nothing is known."""

from dataclasses import dataclass

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.boxes import bounds, fills, strongest
from cranepilot.vision.lockholes.detect import Detection, detect
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.rim import Rim, find_rims
from cranepilot.vision.lockholes.windows import boxed_window, upright_window, whole_window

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


def locate_holes(networks: Networks, frame: Frame) -> list[FoundHole]:
    return confirm_holes(networks, frame, detect(networks.detector, frame), LEAST_SCORE)


def confirm_holes(networks: Networks, frame: Frame, detections: list[Detection], least_score: float) -> list[FoundHole]:
    """Best first. A quick look at each detection sets up a careful one, and both networks must believe in the hole."""
    detections = [found for found in detections if found.score >= least_score]
    rough = find_rims(networks.rim, [boxed_window(frame, found.box_px) for found in detections])
    hopeful = [(found, rim) for found, rim in zip(detections, rough, strict=True) if rim.score >= LEAST_SCORE / 4]
    rims = find_rims(networks.rim, [upright_window(frame, rim.outline_px(), found.inboard) for found, rim in hopeful])
    holes = [
        FoundHole(rim, rim.outline_px(), rim.score * found.score, found.inboard)
        for (found, _), rim in zip(hopeful, rims, strict=True)
        if rim.score * found.score >= least_score
    ]
    boxes_px, scores = np.reshape([hole.box_px for hole in holes], (-1, 4)), np.array([hole.score for hole in holes])
    return [holes[index] for index in strongest(boxes_px, scores)]


def locate_in_crop(networks: Networks, frame: Frame) -> list[FoundHole]:
    """The one hole that a crop shows, or none. Which way round it lies is unknown, so all eight are averaged."""
    (rim,) = find_rims(networks.rim, [whole_window(frame)], views=8)
    if not fills(box_px := bounds(rim.outline_px()), frame.size_px) and rim.score >= LEAST_SCORE / 4:
        (rim,) = find_rims(networks.rim, [boxed_window(frame, box_px)], views=8)
    return [FoundHole(rim, rim.outline_px(), rim.score, np.zeros(2))] if rim.score >= LEAST_SCORE else []
