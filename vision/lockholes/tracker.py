"""Perception from pixels: search whole frames once, then read small windows round the holes in turn."""

from collections.abc import Sequence

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.align import expected_holes, follow_holes
from cranepilot.vision.lockholes.geometry import HoleGeometry, Z
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.rim import Rim
from cranepilot.vision.lockholes.search import search_frames
from cranepilot.vision.lockholes.sighting import Observation, Predict
from cranepilot.vision.lockholes.turns import SearchTimer, Turns, View
from cranepilot.vision.rig import Rig

_TWISTLOCK_IN_HOLE_M = 0.13  # from this gap down, no rig has anything to see


class LockholeTracker:
    def __init__(self, rig: Rig, networks: Networks) -> None:
        self._rig, self._networks = rig, networks
        self._geometries: dict[int, HoleGeometry] = {}
        self._timer, self.turns = SearchTimer(), Turns()
        # What the last frames showed, for displays.
        self.rims: dict[View, Rim] = {}

    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict, least_depth_m: float = 0) -> Observation:
        if not frames:
            return Observation()
        if size_ft not in self._geometries:
            self._geometries[size_ft] = HoleGeometry(self._rig, size_ft)
        self._timer.note(frames)
        poses = {time_s: predict(time_s) for time_s in {frame.time_s for frame in frames}}
        predicted = [(frame, pose) for frame in frames if (pose := poses[frame.time_s]) is not None]
        geometry = self._geometries[size_ft]
        return self._track(geometry, predicted) if predicted else self._search(geometry, least_depth_m)

    def _search(self, geometry: HoleGeometry, least_depth_m: float) -> Observation:
        self.rims = {}
        if not (frames := self._timer.frames_due()):
            return Observation()
        target = search_frames(geometry, self._networks, frames, least_depth_m)
        return Observation(reason=target) if isinstance(target, str) else Observation(target.sightings)

    def _track(self, geometry: HoleGeometry, predicted: list[tuple[Frame, Floats]]) -> Observation:
        holes = expected_holes(
            geometry, [(frame, pose) for frame, pose in predicted if pose[Z] < -_TWISTLOCK_IN_HOLE_M]
        )
        self.rims = self.turns.take(
            holes, lambda views: follow_holes(geometry, self._networks, {view: holes[view] for view in views})
        )
        return Observation(tuple(rim.sighting(*view, holes[view].frame.time_s) for view, rim in self.rims.items()))
