"""Perception from pixels: search whole frames once, then read small windows round the holes in turn."""

from collections.abc import Sequence
from functools import cache

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.align import ExpectedHole, expected_holes, follow_holes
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
        self._timer, self.turns = SearchTimer(len(rig)), Turns()
        # Projecting rims is slow, so a camera's views are brought up to date only when its turn comes.
        self._views: dict[str, list[View]] = {}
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
        self.rims, self._views = {}, {}
        if not (frames := self._timer.frames_due()):
            return Observation()
        target = search_frames(geometry, self._networks, frames, least_depth_m)
        return Observation(reason=target) if isinstance(target, str) else Observation(target.sightings)

    def _track(self, geometry: HoleGeometry, predicted: list[tuple[Frame, Floats]]) -> Observation:
        posed = {frame.camera: (frame, pose) for frame, pose in predicted if pose[Z] < -_TWISTLOCK_IN_HOLE_M}

        @cache
        def expected(camera: str) -> dict[View, ExpectedHole]:
            holes = expected_holes(geometry, [posed[camera]])
            self._views[camera] = list(holes)
            return holes

        def look(views: list[View]) -> dict[View, Rim]:
            holes = {view: hole for view in views if (hole := expected(view[0]).get(view))}
            return follow_holes(geometry, self._networks, holes)

        rims = self.turns.take([view for camera in posed for view in self._views.get(camera) or expected(camera)], look)
        self.rims = rims
        return Observation(tuple(rim.sighting(*view, posed[view[0]][0].time_s) for view, rim in rims.items()))
