"""Boxes round everything in a frame that looks like a lockhole."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.frame import Frame, whole
from cranepilot.vision.boxes import BOX, EXTRAS, SCORE, size_of, strongest
from cranepilot.vision.detector import candidates
from cranepilot.vision.lockholes.zones import Zone
from cranepilot.vision.presets import DetectorPreset
from cranepilot.vision.runtime import Network

_PYRAMID_RATIO = 4
_LEAST_SCORE = 0.15
_MOST_DETECTIONS = 100


@dataclass(frozen=True, eq=False)
class Detection:
    box_px: Floats
    score: float
    inboard: Floats  # towards the container's inside, in the image; the surer the longer, up to 1


def detect(network: Network[DetectorPreset], frame: Frame, zone: Zone | None = None) -> list[Detection]:
    """Best first. A zone's step suits the holes that it may hold, so one look at it is enough."""
    if zone and not network.preset.input_px:
        found = _search(network, frame.read(*zone), zone.step)
        found[:, BOX] += np.tile(zone.window[:2], 2)
    else:
        found = np.vstack([_search(network, image, scale) for image, scale in _pyramid(frame, network.preset)])
    found = found[np.argsort(-found[:, SCORE])[: 20 * _MOST_DETECTIONS]]
    kept = strongest(found[:, BOX], found[:, SCORE])[:_MOST_DETECTIONS]
    return [Detection(row[BOX], float(row[SCORE]), row[EXTRAS] * network.preset.knows_inboard) for row in found[kept]]


def _pyramid(frame: Frame, preset: DetectorPreset) -> Iterator[tuple[Image, float]]:
    """Images, each with the frame pixels that one of its own spans."""
    if preset.input_px:
        scale = max(frame.size_px) / preset.input_px
        size_px = [max(1, round(side / scale)) for side in frame.size_px]
        yield cv2.resize(frame.read(whole(frame)), size_px, interpolation=cv2.INTER_AREA), scale
        return
    step = min(2, *frame.size_px)  # half the resolution still shows a hole of 13 px
    image = frame.read(whole(frame, step), step)
    yield image, step
    while min(image.shape[:2]) > 1.5 * preset.hole_range_px[1]:
        image = cv2.resize(image, None, fx=1 / _PYRAMID_RATIO, fy=1 / _PYRAMID_RATIO, interpolation=cv2.INTER_AREA)
        step *= _PYRAMID_RATIO
        yield image, step


def _search(network: Network[DetectorPreset], image: Image, scale: float) -> Floats:
    """Rows of box, score and inboard, in the frame's pixels."""
    preset = network.preset
    found = candidates(network, image, scale, _LEAST_SCORE)
    # A coarse level's smallest finds are seen far better by the level before it.
    least_px = preset.hole_range_px[0] * (1.3 if scale > 2 and not preset.input_px else 0.6) * scale
    large_enough: Floats = found[size_of(found[:, BOX]).max(axis=1) >= least_px]
    return large_enough
