"""Perception from pixels: search whole frames once, then read one small window per hole."""

import math
from collections.abc import Sequence

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.align import align_frames, follow_holes
from cranepilot.vision.lockholes.geometry import HoleGeometry, Z
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.rim import Rim
from cranepilot.vision.lockholes.sighting import Observation, Predict
from cranepilot.vision.rig import Rig

_SEARCH_EVERY_S = 0.5
_SAME_INSTANT_S = 0.2
_TWISTLOCK_IN_HOLE_M = 0.13  # from this gap down, no rig has anything to see


class LockholeTracker:
    def __init__(self, rig: Rig, networks: Networks) -> None:
        self._rig, self._networks = rig, networks
        self._geometries: dict[int, HoleGeometry] = {}
        self._newest: dict[str, Frame] = {}
        self._searched_s = -math.inf
        # What the last frames showed, by camera and corner, for displays.
        self.rims: dict[tuple[str, int], Rim] = {}

    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict) -> Observation:
        if not frames:
            return Observation()
        if size_ft not in self._geometries:
            self._geometries[size_ft] = HoleGeometry(self._rig, size_ft)
        self._newest |= {frame.camera: frame for frame in frames}
        predicted = [(frame, pose) for frame in frames if (pose := predict(frame.time_s)) is not None]
        geometry = self._geometries[size_ft]
        return self._track(geometry, predicted) if predicted else self._search(geometry)

    def _search(self, geometry: HoleGeometry) -> Observation:
        self.rims = {}
        now_s = max(frame.time_s for frame in self._newest.values())
        if now_s - self._searched_s < _SEARCH_EVERY_S - 1e-6:
            return Observation()
        self._searched_s = now_s
        frames = [frame for frame in self._newest.values() if now_s - frame.time_s < _SAME_INSTANT_S]
        target = align_frames(geometry, self._networks, frames)
        return Observation(reason=target) if isinstance(target, str) else Observation(target.sightings)

    def _track(self, geometry: HoleGeometry, predicted: list[tuple[Frame, Floats]]) -> Observation:
        high_enough = [(frame, pose) for frame, pose in predicted if pose[Z] < -_TWISTLOCK_IN_HOLE_M]
        self.rims = follow_holes(geometry, self._networks, high_enough)
        return Observation(tuple(rim.sighting(*view, self._newest[view[0]].time_s) for view, rim in self.rims.items()))
