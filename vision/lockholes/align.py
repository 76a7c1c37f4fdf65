"""The target's pose from pictures: from nothing, or given where it should be."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.detect import Detection, detect
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.locate import LEAST_SCORE, confirm_holes
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.pose import solve_pose
from cranepilot.vision.lockholes.rim import Rim, find_rims
from cranepilot.vision.lockholes.target import Target, find_target
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.lockholes.windows import upright_window
from cranepilot.vision.lockholes.zones import WHOLE_FRAMES, Zones

# As shares of the window's side. A hole further out than this is cut by the window's edge.
_MOST_STRAY, _MOST_SIGMA = 0.22, 0.03
# A doubtful hole is worth offering, since it must still fit the pattern.
_LEAST_HINT = 0.25
_MOST_FIRST_STRAIN = 2.5

Detected = Sequence[tuple[Frame, list[Detection]]]


class ExpectedHole(NamedTuple):
    frame: Frame
    pose: Floats
    rim_px: Floats


def align_frames(geometry: HoleGeometry, networks: Networks, frames: Sequence[Frame]) -> Target | str:
    """The target in one frame from each of a rig's cameras, or the reason why there is none."""
    detected = [(frame, detect(networks.detector, frame)) for frame in frames]
    return align_detections(geometry, networks, detected, WHOLE_FRAMES)


def align_detections(geometry: HoleGeometry, networks: Networks, detected: Detected, zones: Zones) -> Target | str:
    frames = [frame for frame, _ in detected]
    finds = {frame.camera: (frame, confirm_holes(networks, frame, found, _LEAST_HINT)) for frame, found in detected}
    answer = find_target(geometry, finds, zones=zones)
    # One hole in half light can be outlined too small at first, and right when looked at again.
    target = answer if isinstance(answer, Target) else find_target(geometry, finds, _MOST_FIRST_STRAIN, zones)
    if isinstance(target, str):
        return answer
    # Now that it is known how large each casting is and which way round it lies, the U-Net can do its best.
    times_s = {frame.camera: frame.time_s for frame in frames}
    rims = follow_holes(geometry, networks, expected_holes(geometry, [(frame, target.fit.pose) for frame in frames]))
    by_view = {(sighting.camera, sighting.corner): sighting for sighting in target.sightings}
    by_view |= {view: rim.sighting(*view, times_s[view[0]]) for view, rim in rims.items()}
    fit = solve_pose(geometry, sightings := tuple(by_view.values()), target.fit.pose)
    return Target(fit, sightings) if fit.is_consistent else answer


def expected_holes(geometry: HoleGeometry, posed: Iterable[tuple[Frame, Floats]]) -> dict[View, ExpectedHole]:
    """The holes that each frame should show, given the target's pose at its exposure."""
    return {
        (frame.camera, corner): ExpectedHole(frame, pose, rim_px)
        for frame, pose in posed
        for corner, rim_px in geometry.rims_in_view_px(pose, frame.camera).items()
    }


def follow_holes(geometry: HoleGeometry, networks: Networks, holes: Mapping[View, ExpectedHole]) -> dict[View, Rim]:
    """The rims that show clearly where they are expected."""
    windows = {}
    for (camera, corner), (frame, pose, rim_px) in holes.items():
        inboard = geometry.inboard_axes(camera, corner, geometry.holes_m(pose)[corner]).sum(axis=0)
        windows[camera, corner] = upright_window(frame, rim_px, inboard)
    return {
        view: rim
        for (view, window), rim in zip(windows.items(), find_rims(networks.rim, list(windows.values())), strict=True)
        if rim.score >= LEAST_SCORE
        and np.abs(rim.centre_px - window.centre_px).max() < _MOST_STRAY * window.sides_px[0]
        and rim.sigma_px < _MOST_SIGMA * window.sides_px[0]
    }
