"""Perception from pixels: search whole frames once, then read one small window per hole."""

import math
from collections.abc import Sequence

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.boxes import bounds
from cranepilot.vision.lockholes.geometry import HoleGeometry, Z
from cranepilot.vision.lockholes.locate import LEAST_SCORE
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.rim import Rim, find_rims, window_round
from cranepilot.vision.lockholes.sighting import Observation, Predict
from cranepilot.vision.lockholes.target import align_frames, sighting_of
from cranepilot.vision.rig import Rig

_SEARCH_EVERY_S = 0.5
_SAME_INSTANT_S = 0.2
_TWISTLOCK_IN_HOLE_M = 0.13  # from this gap down, no rig has anything to see
# As shares of the window's side. A hole further out than this is cut by the window's edge.
_MOST_STRAY, _MOST_SIGMA = 0.2, 0.03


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
        target = align_frames(geometry, self._networks, frames, views=1)
        return Observation(reason=target) if isinstance(target, str) else Observation(target.sightings)

    def _track(self, geometry: HoleGeometry, predicted: list[tuple[Frame, Floats]]) -> Observation:
        windows, corners = [], []
        for frame, pose in predicted:
            if pose[Z] > -_TWISTLOCK_IN_HOLE_M:
                continue
            for corner, rim_px in geometry.rims_in_view_px(pose, frame.camera).items():
                windows.append(window_round(frame, bounds(rim_px)))
                corners.append(corner)
        sightings, self.rims = [], {}
        for (frame, centre_px, (side_px, _)), corner, rim in zip(
            windows, corners, find_rims(self._networks.rim, windows), strict=True
        ):
            self.rims[frame.camera, corner] = rim
            centred = np.abs(rim.centre_px - centre_px).max() < _MOST_STRAY * side_px
            if rim.score >= LEAST_SCORE and centred and rim.sigma_px < _MOST_SIGMA * side_px:
                sightings.append(sighting_of(rim, frame.camera, corner, frame.time_s))
        return Observation(tuple(sightings))
