"""How well the networks find labelled lockholes, beside the published method's two baselines."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.frame import StillFrame, Window, whole
from cranepilot.vision.boxes import centre_of, size_of
from cranepilot.vision.labels.model import LabelledImage, Shape
from cranepilot.vision.lockholes.detect import detect
from cranepilot.vision.lockholes.locate import LEAST_SCORE, FoundHole, confirm_holes, locate_in_crop
from cranepilot.vision.lockholes.networks import Networks

METHODS = ("box centre", "edge detection", "U-Net")
LIMITS_PX = (1, 2, 3, 5)


@dataclass(frozen=True)
class Case:
    """A labelled hole, a found one, or the pair. A miss is infinitely far off."""

    image: LabelledImage
    truth: Shape | None
    found: FoundHole | None
    errors_px: dict[str, float] = field(default_factory=lambda: dict.fromkeys(METHODS, math.inf))


def evaluate_image(networks: Networks, image: LabelledImage) -> list[Case]:
    frame = StillFrame(read_image(image.path))
    if image.is_crop(frame.size_px):
        # A crop is what a detector boxed.
        found, boxes_px = locate_in_crop(networks, frame), [np.array(whole(frame)) - 0.5]
    else:
        detections = detect(networks.detector, frame)
        found = confirm_holes(networks, frame, detections, LEAST_SCORE)
        boxes_px = [detection.box_px for detection in detections]
    cases = []
    for truth in image.shapes:
        reach_px = max(4, size_of(truth.box_px).min() / 2)
        match = min(found, key=lambda hole: math.dist(hole.rim.centre_px, truth.centre_px), default=None)
        if match and math.dist(match.rim.centre_px, truth.centre_px) <= reach_px:
            found.remove(match)
        else:
            match = None
        if truth.difficult:
            continue
        centres_px = {"U-Net": match.rim.centre_px if match else None}
        if boxes_px:
            box_px = min(boxes_px, key=lambda box_px: math.dist(centre_of(box_px), truth.centre_px))
            centres_px |= {"box centre": centre_of(box_px), "edge detection": edge_centre_px(frame, box_px)}
        errors_px = {
            name: math.dist(centre, truth.centre_px) for name, centre in centres_px.items() if centre is not None
        }
        cases.append(Case(image, truth, match, dict.fromkeys(METHODS, math.inf) | errors_px))
    return cases + [Case(image, None, false_hole) for false_hole in found]


def edge_centre_px(frame: StillFrame, box_px: Floats) -> Floats | None:
    """The centroid of the largest convex outline that Canny's edges form in the box."""
    margin_px = 0.2 * size_of(box_px)
    low = np.clip(box_px[:2] - margin_px, 0, np.subtract(frame.size_px, 1)).astype(int)
    high = np.clip(box_px[2:] + margin_px, low + 1, frame.size_px).astype(int)
    grey = cv2.cvtColor(frame.read(Window(*low.tolist(), *high.tolist())), cv2.COLOR_BGR2GRAY)
    smooth = cv2.GaussianBlur(grey, (0, 0), max(0.8, max(grey.shape) / 100))
    slopes = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1))
    strong = float(np.percentile(slopes, 92))
    edges = cv2.dilate(cv2.Canny(smooth, 0.4 * strong, strong, L2gradient=True), np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    moments = cv2.moments(max(map(cv2.convexHull, outlines), key=cv2.contourArea))
    centre_px: Floats = low + np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1)
    return centre_px


@dataclass(frozen=True)
class Scores:
    holes: int
    recall: float
    precision: float
    within: dict[str, dict[int, float]]  # by method, the share of all labelled holes within each limit in pixels


def summarise(cases: Iterable[Case]) -> Scores:
    cases = list(cases)
    labelled = [case for case in cases if case.truth]
    hits, count = sum(case.found is not None for case in labelled), max(len(labelled), 1)
    within = {
        method: {limit: sum(case.errors_px[method] <= limit for case in labelled) / count for limit in LIMITS_PX}
        for method in METHODS
    }
    return Scores(len(labelled), hits / count, hits / max(sum(case.found is not None for case in cases), 1), within)
