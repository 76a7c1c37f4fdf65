"""Sightings without pictures: the true holes, through the true cameras, with the errors that camera runs show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import hole_centres_m
from cranepilot.core.vectors import Vector
from cranepilot.hal.cameras.frame import Frame, Window
from cranepilot.hal.cameras.restamped import RestampedFrame
from cranepilot.sim.cameras import Exposure, black_image
from cranepilot.sim.error_model import ErrorModel
from cranepilot.sim.ip_cameras import IpFrame
from cranepilot.sim.scene import Snapshot, Weather
from cranepilot.sim.sight import Sight, TrueHole
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.pose import solve_pose
from cranepilot.vision.lockholes.reasons import TOO_FEW
from cranepilot.vision.lockholes.sighting import Observation, Predict, Sighting
from cranepilot.vision.lockholes.turns import SearchTimer, Turns, View
from cranepilot.vision.rig import Rig, RigCamera

_WINDOW_REACH_M = 0.045
_SEARCH_REACH_M = 1.1
_LEAST_FITTING = 3
_NOTICEABLE_RAD = 0.005  # a camera that is turned by less hardly moves a hole within its window


class UnrenderedFrame(Exposure):
    """It carries the truth instead of pixels, and reads as black."""

    def read(self, window: Window, step: int = 1) -> Image:
        return black_image(((window.x1 - window.x0) // step, (window.y1 - window.y0) // step))


def expose_unrendered(camera: RigCamera, snapshot: Snapshot, _index: int) -> Frame:
    return UnrenderedFrame(camera, snapshot)


class Chance(NamedTuple):
    """A hole that is in a frame, hidden or not."""

    time_s: float  # as the frame is stamped
    camera: RigCamera
    sight: Sight
    corner: int
    in_camera: Sequence[Vector]

    def hole(self) -> TrueHole | None:
        return self.sight.hole(self.camera, self.corner, self.in_camera)


def chances_in(frames: Sequence[Frame]) -> dict[View, Chance]:
    chances: dict[View, Chance] = {}
    sights: dict[Snapshot, Sight] = {}
    for frame in frames:
        shot = frame
        while isinstance(shot, RestampedFrame):
            shot = shot.frame
        shot = shot.at_row(frame.size_px[1] / 2) if isinstance(shot, IpFrame) else shot
        if isinstance(shot, Exposure):
            camera, snapshot = shot.true_camera, shot.snapshot
            sight = sights[snapshot] = sights.get(snapshot) or Sight(snapshot)
            for corner, in_camera in sight.in_picture(camera):
                chances[camera.name, corner] = Chance(frame.time_s, camera, sight, corner, in_camera)
    return chances


@dataclass
class _Luck:
    """What one view's errors remember."""

    drifts: Sequence[float] = (0.0, 0.0, 0.0, 0.0)  # of the centre's x and y, the size, and the sigma
    time_s: float = -math.inf
    lost: bool = False


class ModelledPerception:
    """It searches and takes turns as the real tracker does, and loses a hole that strays from its predicted place."""

    def __init__(self, rig: Rig, seed: int, weather: Weather, model: ErrorModel) -> None:
        self._rig, self._weather, self._model = rig, weather, model
        self._rng = np.random.default_rng(seed)
        self._timer, self._turns = SearchTimer(len(rig)), Turns()
        self._geometry = cache(partial(HoleGeometry, {}))
        self._luck: dict[View, _Luck] = {}
        self._errors_by_camera: dict[str, tuple[list[float], Floats | None]] = {}

    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict, least_depth_m: float = 0) -> Observation:
        self._timer.note(frames)
        poses = {time_s: predict(time_s) for time_s in {frame.time_s for frame in frames}}
        geometry = self._geometry(size_ft)
        expected_m = {time_s: geometry.holes_m(pose).tolist() for time_s, pose in poses.items() if pose is not None}
        if not expected_m:
            return self._search(size_ft)
        chances = chances_in([frame for frame in frames if frame.time_s in expected_m])

        def look(views: list[View]) -> dict[View, Sighting]:
            seen = {}
            for view in views:
                chance = chances[view]
                if sighting := self._sighting(chance, expected_m[chance.time_s][chance.corner], _WINDOW_REACH_M):
                    seen[view] = sighting
            return seen

        return Observation(tuple(self._turns.take(chances, look).values()))

    def _search(self, size_ft: int) -> Observation:
        if not (frames := self._timer.frames_due()):
            return Observation()
        twistlocks_m = hole_centres_m(size_ft)
        sightings = [
            sighting
            for chance in chances_in(frames).values()
            if (sighting := self._sighting(chance, twistlocks_m[chance.corner].tolist(), _SEARCH_REACH_M))
        ]
        if len({sighting.corner for sighting in sightings}) < 2 or self._rng.random() < self._model.search_miss_share:
            return Observation(reason=TOO_FEW)
        return self._fitting(sightings, size_ft)

    def _fitting(self, sightings: list[Sighting], size_ft: int) -> Observation:
        """A real search leaves out the farthest hole that spoils the fit, which only a turned camera's do."""
        if all(turn is None for _, turn in self._errors_by_camera.values()):
            return Observation(tuple(sightings))
        geometry, twistlocks_m = HoleGeometry(self._rig, size_ft), hole_centres_m(size_ft)[:, :2]

        def distance_m(seen: Sighting) -> float:
            return math.dist(geometry.rough_position_m(seen)[:2], twistlocks_m[seen.corner])

        spare = sorted(sightings, key=distance_m, reverse=True) if len(sightings) > _LEAST_FITTING else []
        for left_out in (None, *spare):
            kept = tuple(seen for seen in sightings if seen is not left_out)
            if solve_pose(geometry, kept).is_consistent:
                return Observation(kept)
        return Observation(reason="the lockholes do not fit a container")

    def _sighting(self, chance: Chance, expected_m: Vector, reach_m: float) -> Sighting | None:
        camera, (x_m, y_m, _) = chance.camera, chance.sight.holes_m[chance.corner]
        shift_x_m, shift_y_m = self._shift_m(camera, chance.in_camera[0])
        astray = math.hypot(x_m - expected_m[0] - shift_x_m, y_m - expected_m[1] - shift_y_m) > reach_m
        if astray or not (hole := chance.hole()):
            return None
        luck = self._luck.setdefault((camera.name, chance.corner), _Luck())
        band = self._model.band(self._weather, hole.size_px)
        luck.lost = self._rng.random() < (1 - band.regain_share if luck.lost else band.lose_share)
        if luck.lost:
            return None
        across, down, grown, doubt = self._errors(luck, chance.time_s)
        sigma_px = band.sigma_px * math.exp(self._model.sigma_spread * doubt)
        (x_px, y_px), rms_px = hole.centre_px, band.centre_rms * sigma_px
        area_px2 = (hole.size_px * math.exp(band.size_bias + band.size_rms * grown)) ** 2
        centre_px = x_px + rms_px * across, y_px + rms_px * down
        return Sighting(camera.name, chance.corner, chance.time_s, centre_px, area_px2, sigma_px)

    def _errors(self, luck: _Luck, time_s: float) -> list[float]:
        """Each of unit variance."""
        draws = self._rng.standard_normal(8).tolist()
        kept = math.exp(-abs(time_s - luck.time_s) / self._model.drift_s)
        pushed, slow, fresh = (
            math.sqrt(share) for share in (1 - kept**2, self._model.drift_share, 1 - self._model.drift_share)
        )
        luck.drifts, luck.time_s = [kept * old + pushed * draws.pop() for old in luck.drifts], time_s
        return [slow * drift + fresh * draws.pop() for drift in luck.drifts]

    def _shift_m(self, camera: RigCamera, hole_m: Vector) -> list[float]:
        """From where the rig file has it. A prediction is in the rig file's terms, so this shifts it too."""
        if camera.name not in self._errors_by_camera:
            error = camera.mount_from_camera - self._rig[camera.name].mount_from_camera
            turned = np.abs(error[:3, :3]).max() > _NOTICEABLE_RAD
            self._errors_by_camera[camera.name] = error[:2, 3].tolist(), error[:2] if turned else None
        shift_m, turn = self._errors_by_camera[camera.name]
        return shift_m if turn is None else turn.dot([*hole_m, 1]).tolist()
