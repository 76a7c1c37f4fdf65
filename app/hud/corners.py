"""Each corner's close-up: the part of a frame round the twistlock's aim point, turned as the operator sees the box."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from cranepilot.app.hud.facing import cab_from_spreader
from cranepilot.app.hud.settings import Facing
from cranepilot.controller.tick import Tick
from cranepilot.core.arrays import Floats
from cranepilot.core.container import CORNER_NAMES, HOLE_SPACING_ALONG_M, aperture_outline_m, hole_centres_m
from cranepilot.core.transforms import apply
from cranepilot.hal.cameras.frame import Frame
from cranepilot.hal.messages import Locks
from cranepilot.vision.lockholes.geometry import HoleGeometry, Z, aligned_pose
from cranepilot.vision.lockholes.rim import Rim
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.preprocess import Patch, cut_patch
from cranepilot.vision.rig import Rig

Outlines = Mapping[View, Floats]  # the rims that were found, in their frames' pixels

# The close-up's width on the roof, from the first depth to the second.
_DEPTHS_M, _WIDTHS_M = (0.3, 3.0), (0.34, 0.8)
_WATCHED_AT_M = (0.6, 1.5, 3.0, 6.0)
_POSE_KEPT_S = 2.0
_STALE_S = 0.3
_RIM_KEPT_S = 0.22  # holes are looked at in turns
_STEP_M = 0.01
_OUTLINE_M = np.pad(aperture_outline_m(), ((0, 0), (0, 1)))


def outlines_of(rims: Mapping[View, Rim]) -> Outlines:
    return {view: rim.outline_px() for view, rim in rims.items()}


@dataclass(frozen=True, eq=False)
class CloseUp:
    frame: Frame
    shown_s: float  # the time of the tick that the frame was new in
    centre_px: Floats
    frame_from_picture: Floats  # 2 × 2: the picture's whole width and height, in the frame's pixels
    aim_px: Floats | None  # where the rim must be to land; None without an offset, as the height is then unknown
    rim_px: Floats | None

    def cut(self, size_px: int) -> Patch:
        side_px = math.sqrt(abs(np.linalg.det(self.frame_from_picture)))
        return cut_patch(self.frame, self.centre_px, side_px, size_px, self.frame_from_picture / side_px)


class CloseUps:
    def __init__(self, rig: Rig, facing: Facing, recorded: bool = False) -> None:
        """`recorded` frames have pixels only where vision looked."""
        self._rig, self._recorded = rig, recorded
        right, forward = cab_from_spreader(facing)
        self._steps_m = np.pad(_STEP_M * np.array([[0, 0], right, -forward]), ((0, 0), (0, 1)))
        self._layout = cache(self._lay_out)
        self._poses: deque[tuple[float, Floats]] = deque()
        self._rims: dict[View, tuple[float, Floats]] = {}  # when each was found, and its outline about its hole
        self._newest: dict[int, CloseUp] = {}
        self._time_s, self.size_ft = -math.inf, 40

    def cameras_of(self, corner: int) -> list[str]:
        return self._layout(self.size_ft)[1][corner]

    def update(self, tick: Tick, frames: Sequence[Frame], outlines_px: Outlines) -> dict[int, CloseUp]:
        """The newest close-up of each corner that has a fresh one."""
        self._remember(tick)
        by_name = {frame.camera: frame for frame in frames}
        believed = {(seen.camera, seen.corner, seen.time_s) for seen in tick.sightings}
        self._newest = {corner: old for corner, old in self._newest.items() if tick.time_s - old.shown_s < _STALE_S}
        for corner in range(len(CORNER_NAMES)):
            # A corner stays with one camera for as long as that one delivers.
            names = [self._newest[corner].frame.camera] if corner in self._newest else self.cameras_of(corner)
            if frame := next((by_name[name] for name in names if name in by_name), None):
                found = (frame.camera, corner, frame.time_s) in believed
                outline_px = outlines_px.get((frame.camera, corner)) if found else None
                if found or not (self._recorded and corner in self._newest):
                    self._newest[corner] = self._close_up(tick, frame, corner, outline_px)
        return dict(self._newest)

    def _remember(self, tick: Tick) -> None:
        if tick.time_s < self._time_s:  # a new move, or a step back in a recording
            self._poses, self._rims, self._newest = deque(), {}, {}
        self._time_s = tick.time_s
        if tick.pose is not None:
            self._poses.append((tick.time_s, tick.pose))
        while self._poses and tick.time_s - self._poses[0][0] > _POSE_KEPT_S:
            self._poses.popleft()
        if (status := tick.inputs.status) and status.message.size_ft in HOLE_SPACING_ALONG_M:
            self.size_ft = status.message.size_ft

    def _close_up(self, tick: Tick, frame: Frame, corner: int, outline_px: Floats | None) -> CloseUp:
        geometry, lens = self._layout(self.size_ft)[0], self._rig[frame.camera].lens
        hole_m = geometry.holes_m(self._pose_at(frame.time_s, tick))[corner]
        aim_m = np.append(hole_centres_m(self.size_ft)[corner, :2], min(hole_m[Z], 0))
        points_m = np.vstack([hole_m, aim_m + self._steps_m, aim_m + _OUTLINE_M])
        points_px = lens.project(apply(geometry.camera_from_spreader[frame.camera], points_m))
        hole_px, centre_px, steps_px, aim_px = points_px[0], points_px[1], points_px[2:4], points_px[4:]
        if outline_px is not None:
            self._rims[frame.camera, corner] = frame.time_s, outline_px - hole_px
        found_s, about_hole_px = self._rims.get((frame.camera, corner), (-math.inf, hole_px))
        known = tick.pose is not None
        return CloseUp(
            frame,
            tick.time_s,
            centre_px,
            (steps_px - centre_px).T * np.interp(-hole_m[Z], _DEPTHS_M, _WIDTHS_M) / _STEP_M,
            aim_px if known else None,
            hole_px + about_hole_px if known and frame.time_s - found_s < _RIM_KEPT_S else None,
        )

    def _pose_at(self, time_s: float, tick: Tick) -> Floats:
        """A frame is older than its tick, and at full hoist speed the aim point has moved a hole's width since."""
        if self._poses:
            times_s, poses = zip(*self._poses, strict=True)
            index = np.interp(time_s, times_s, range(len(times_s)))
            before, after = poses[math.floor(index)], poses[math.ceil(index)]
            pose: Floats = before + (after - before) * (index % 1)
            return pose
        status = tick.inputs.status.message if tick.inputs.status else None
        return aligned_pose(0.0 if status and (status.landed_pins or status.locks is Locks.LOCKED) else _DEPTHS_M[1])

    def _lay_out(self, size_ft: int) -> tuple[HoleGeometry, list[list[str]]]:
        """With the cameras that see each corner at the most heights."""
        geometry = HoleGeometry(self._rig, size_ft)
        poses = [aligned_pose(depth_m) for depth_m in _WATCHED_AT_M]
        seen = {name: [each for pose in poses for each in geometry.rims_in_view_px(pose, name)] for name in self._rig}

        def watchers(corner: int) -> list[str]:
            most = max(1, *(corners.count(corner) for corners in seen.values()))
            return [name for name, corners in seen.items() if corners.count(corner) == most]

        return geometry, [watchers(corner) for corner in range(len(CORNER_NAMES))]
