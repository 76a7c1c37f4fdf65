"""Perception under a rig that is only roughly right: each camera's windows follow its own holes, not a common pose."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cranepilot.controller.mounts.submit import Submit
from cranepilot.core.arrays import Floats
from cranepilot.core.container import hole_centres_m
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.geometry import GAUGE, POSE_SIZE, HoleGeometry, Z
from cranepilot.vision.lockholes.pose import solve_pose
from cranepilot.vision.lockholes.sighting import Observation, Perception, Predict, Sighting
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.lockholes.zones import FARTHEST_M
from cranepilot.vision.rig import Rig

_COAST_S = 0.3
_LOST_S = 0.7
_PLACE_GAIN, _SPEED_GAIN = 0.7, 0.3
_HIDDEN_M, _LATE_M = 0.22, 0.2
_SEARCH_ABOVE_M = 0.4
_POSE_FREEDOM = np.array([1, 1, 1, 0.02, 0.02, 0.02, 0.1, 0.1])


@dataclass
class _Hole:
    """Where a hole seems to be in the spreader frame, through one camera's rough mount."""

    place_m: Floats
    time_s: float
    height_m: float | None  # the spreader's, by the rope
    speed_mps: Floats = field(default_factory=lambda: np.zeros(3))


class Follower:
    """A `Perception` that needs no prediction. `rig` has the sigmas of a tape measure."""

    def __init__(
        self,
        rig: Rig,
        tracker: Perception,
        searcher: Perception,
        height_m: Callable[[], float | None],
        submit: Submit[Observation],
    ) -> None:
        self._rig, self._tracker, self._searcher = rig, tracker, searcher
        self._height_m, self._submit = height_m, submit
        self._geometry = HoleGeometry(rig, 20)
        self._holes: dict[View, _Hole] = {}
        self._newest: dict[str, Frame] = {}
        self._search: Future[Observation] | None = None
        self._searched_at_m: float | None = None  # the height

    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict, least_depth_m: float = 0) -> Observation:
        if size_ft != self._geometry.size_ft:
            self._geometry, self._holes = HoleGeometry(self._rig, size_ft), {}
        self._newest |= {frame.camera: frame for frame in frames}
        height_m, sightings = self._height_m(), list[Sighting]()
        if height_m is not None and height_m < _HIDDEN_M:
            for hole in self._holes.values():
                if hole.height_m is None:  # lost on the way down to the first landing
                    hole.height_m = -hole.place_m[Z]
            return Observation()
        for frame in frames:
            if (pose := self._pose(frame, height_m)) is not None:
                sightings += self._tracker.observe([frame], size_ft, partial(_always, pose)).sightings
        for seen in sightings:
            self._follow(seen, height_m)
        return Observation(tuple(sightings), self._look_again(frames[0].time_s, height_m))

    def _pose(self, frame: Frame, height_m: float | None) -> Floats | None:
        """One that puts this camera's holes where it should next see them."""
        wanted_m = {}
        for (camera, corner), hole in self._holes.items():
            if camera != frame.camera:
                continue
            if (since_s := frame.time_s - hole.time_s) < _COAST_S:
                wanted_m[corner] = hole.place_m + hole.speed_mps * since_s
            elif height_m is not None and hole.height_m is not None:
                # Hidden by a landing, it comes back into sight where it left, though late frames show that later.
                risen_m = height_m - hole.height_m
                wanted_m[corner] = hole.place_m - [0, 0, risen_m - min(max(risen_m, -_LATE_M), _LATE_M)]
        if not wanted_m:
            return None
        corners, places_m, pose = list(wanted_m), np.array(list(wanted_m.values())), np.zeros(POSE_SIZE)
        level_m = self._geometry.holes_m(pose)[corners]
        if len(corners) > 1:
            nudges = np.eye(GAUGE, POSE_SIZE) * 1e-4
            moves = np.array([(self._geometry.holes_m(nudge)[corners] - level_m).ravel() / 1e-4 for nudge in nudges])
            turn = np.linalg.lstsq(moves.T * _POSE_FREEDOM, (places_m - level_m).ravel(), rcond=1e-4)[0]
            pose[:GAUGE] = turn * _POSE_FREEDOM
        pose[:3] += (places_m - self._geometry.holes_m(pose)[corners]).mean(axis=0)
        return pose

    def _follow(self, seen: Sighting, height_m: float | None) -> None:
        place_m, hole = self._geometry.rough_position_m(seen), self._holes.get((seen.camera, seen.corner))
        if math.dist(place_m[:2], hole_centres_m(self._geometry.size_ft)[seen.corner, :2]) > FARTHEST_M:
            self._holes.pop((seen.camera, seen.corner), None)  # the spreader is on its way to another container
            return
        if not hole or not 0 < (since_s := seen.time_s - hole.time_s) < _COAST_S:
            self._holes[seen.camera, seen.corner] = _Hole(place_m, seen.time_s, height_m)
            return
        miss_m = place_m - hole.place_m - hole.speed_mps * since_s
        hole.speed_mps += _SPEED_GAIN * miss_m / max(since_s, 0.05)
        hole.place_m, hole.time_s, hole.height_m = place_m - (1 - _PLACE_GAIN) * miss_m, seen.time_s, height_m

    def _look_again(self, now_s: float, height_m: float | None) -> str:
        """Search while a camera follows nothing. Returns why a search failed."""
        followed = {view for view, hole in self._holes.items() if now_s - hole.time_s < _LOST_S}
        cameras = {camera for camera, _ in followed}
        if height_m is None:  # a hole that was lost close by is under the spreader
            height_m = min((-hole.place_m[Z] for hole in self._holes.values()), default=_SEARCH_ABOVE_M)
            height_m += max(0.0, now_s - max((hole.time_s for hole in self._holes.values()), default=now_s) - 5)
        if not self._search and len(cameras) < len(self._rig) and height_m >= _SEARCH_ABOVE_M:
            frames, size_ft = list(self._newest.values()), self._geometry.size_ft
            self._searched_at_m = self._height_m()
            self._search = self._submit(partial(self._searcher.observe, frames, size_ft, partial(_always, None)))
        if not (self._search and self._search.done()):
            return ""
        search, self._search = self._search, None
        if error := search.exception():
            return f"the search broke off with {type(error).__name__}"
        found = search.result()
        if found.sightings and solve_pose(self._geometry, found.sightings).is_consistent:
            for seen in found.sightings:
                if (view := (seen.camera, seen.corner)) not in followed:
                    place_m = self._geometry.rough_position_m(seen)
                    if height_m is not None and self._searched_at_m is not None:
                        place_m[Z] -= height_m - self._searched_at_m  # the spreader moved on during the search
                    self._holes[view] = _Hole(place_m, self._newest[seen.camera].time_s, self._height_m())
        return found.reason


def _always(pose: Floats | None, _time_s: float) -> Floats | None:
    return pose
