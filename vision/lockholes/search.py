"""The tracker's first fix: from the small zones where a move usually starts, and only then from all the rest."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.container import CORNER_SIGNS
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.boxes import centre_of, size_of
from cranepilot.vision.lockholes.align import Detected, align_detections, expected_holes, follow_holes
from cranepilot.vision.lockholes.detect import Detection, detect
from cranepilot.vision.lockholes.geometry import YAW, HoleGeometry, Z
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.pose import solve_pose
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.lockholes.target import LEAST_FACING, Candidate, Target, candidate_of, implausibility
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.lockholes.zones import FARTHEST_M, Zones

# What a detection's box says of its hole.
_AREA_PER_BOX = 0.85
_SIGMA_PER_SIZE = 0.1
_MOST_HINTS, _MOST_GUESSES = 24, 6
_MOST_YAW_RAD = math.radians(3)
_LEAST_ROUGH_VIEWS, _LEAST_VIEWS = (3, 5), 6
# In a window with no hole the U-Net may outline one in the middle. Only a real one stays put as the window moves.
_NUDGE_M = 0.015
_STEADY = 0.25  # of a hole's size


def search_frames(
    geometry: HoleGeometry, networks: Networks, frames: Sequence[Frame], least_depth_m: float
) -> Target | str:
    """The target, which lies at least this deep, or the reason why there is none."""
    for zones in (Zones.usual(geometry, least_depth_m), Zones.anywhere(geometry, least_depth_m)):
        detected = [(frame, detect(networks.detector, frame, zones.by_camera.get(frame.camera))) for frame in frames]
        answer = align_detections(geometry, networks, detected, zones)
        if isinstance(answer, Target) and answer.is_plain(
            zones.views(geometry, answer.fit.pose, (f.camera for f in frames))
        ):
            break
        if least_depth_m and (guessed := guess_target(geometry, networks, detected, least_depth_m)):
            return guessed
    return answer


def guess_target(geometry: HoleGeometry, networks: Networks, detected: Detected, least_depth_m: float) -> Target | None:
    """Take two detections for opposite corners, and see whether the holes show wherever they then should.

    Far holes that a lamp lights inside have almost no contrast. The detector misses many, but the U-Net still outlines
    them from their castings, given a window of the right size and turn.
    """
    frames = [frame for frame, _ in detected]
    poses = itertools.islice(_guesses(geometry, detected, least_depth_m), _MOST_GUESSES)
    return next(filter(None, (_verified(geometry, networks, frames, pose) for pose in poses)), None)


def _guesses(geometry: HoleGeometry, detected: Detected, least_depth_m: float) -> Iterator[Floats]:
    """Poses, the likeliest first. No neighbour has a hole near each of two opposite twistlocks."""
    hints = [_hint(geometry, frame, found) for frame, detections in detected for found in detections]
    hints = [hint for hint in hints if hint.distance_m < FARTHEST_M and hint.facing.min() > LEAST_FACING]
    pairs = [
        (one, other)
        for one, other in itertools.combinations(sorted(hints, key=implausibility)[:_MOST_HINTS], 2)
        if not (CORNER_SIGNS[one.sighting.corner] + CORNER_SIGNS[other.sighting.corner]).any()
    ]
    for pair in sorted(pairs, key=lambda pair: sum(map(implausibility, pair))):
        fit = solve_pose(geometry, [hint.sighting for hint in pair])
        if fit.is_consistent and -fit.pose[Z] > least_depth_m and abs(fit.pose[YAW]) < _MOST_YAW_RAD:
            yield fit.pose


def _hint(geometry: HoleGeometry, frame: Frame, found: Detection) -> Candidate:
    area_px2, (x_px, y_px) = _AREA_PER_BOX * float(size_of(found.box_px).prod()), centre_of(found.box_px).tolist()
    seen = Sighting(frame.camera, 0, frame.time_s, (x_px, y_px), area_px2, _SIGMA_PER_SIZE * math.sqrt(area_px2))
    return candidate_of(geometry, seen, found.score, found.inboard)


def _verified(geometry: HoleGeometry, networks: Networks, frames: list[Frame], pose: Floats) -> Target | None:
    """Two looks sharpen the pose. In two more, nudged opposite ways, enough holes must stay put and fit."""

    def look(pose: Floats, nudge: int) -> dict[View, Sighting]:
        nudged = pose.copy()
        nudged[:Z] += nudge * _NUDGE_M
        holes = expected_holes(geometry, [(frame, nudged) for frame in frames])
        rims = follow_holes(geometry, networks, holes)
        return {view: rim.sighting(*view, holes[view].frame.time_s) for view, rim in rims.items()}

    for least_views in _LEAST_ROUGH_VIEWS:
        rough = list(look(pose, 0).values())
        if len(rough) < least_views or not math.isfinite((fit := solve_pose(geometry, rough, pose)).misfit):
            return None
        pose = fit.pose
    one, other = look(pose, 1), look(pose, -1)
    steady = tuple(
        replace(seen, centre_px=tuple(np.mean([seen.centre_px, other[view].centre_px], axis=0).tolist()))
        for view, seen in one.items()
        if view in other and math.dist(seen.centre_px, other[view].centre_px) < _STEADY * math.sqrt(seen.area_px2)
    )
    if len(steady) < _LEAST_VIEWS:
        return None
    fit = solve_pose(geometry, steady, pose)
    return Target(fit, steady) if fit.is_consistent else None
