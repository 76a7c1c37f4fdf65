"""A Kalman filter that follows one target from late sightings and the drives' feedback, and the sway sensor.

The filter stands at the time of the newest sighting, and the pendulum model carries it from there to any other time.
Whatever biases a sighting is a state too: the container's tilt and spacings, each camera's mounting error and each
view's slow drift. Their effects change with height, so the descent itself tells them apart from the offset.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.planners.planner import SWAYING, Sway, corner_error_m
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.task import Load
from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import rotation_zyx
from cranepilot.hal.codec import Received
from cranepilot.hal.messages import Status
from cranepilot.vision.lockholes.geometry import PITCH, POSE_SIZE, ROLL, SHAPE_SIGMAS, YAW, HoleGeometry, Y, Z
from cranepilot.vision.lockholes.pose import corner_sigmas_m
from cranepilot.vision.lockholes.sighting import Sighting

# Three states each, for x, y and yaw along the crane's axes: the spreader's place from the target, its rate, where
# it would hang in still air with the drives at zero, and the wind's push. Then the same origin for the hoist.
_PLACE, _RATE, _ORIGIN, _WIND = (np.arange(start, start + 3) for start in (0, 3, 6, 9))
_HOIST_ORIGIN = 12
_SHAPE = np.arange(13, 18)
# A carried box hangs far below the ropes, so it rolls the spreader by this share of their lean.
_ROCK = 18
_CORE = 19
# Where the pendulums' terms sit in the transition matrix: the place, then the rate, by each of the four triples.
_SWINGING = np.repeat([_PLACE, _RATE], 4, axis=0), np.tile([_PLACE, _RATE, _ORIGIN, _WIND], (2, 1))
_IDENTITY = np.eye(_CORE)

_FIRST_SIGMAS = np.concatenate(
    [[0.05, 0.05, 0.01], [0.1, 0.1, 0.005], [0.15, 0.15, 0.01], [0.02, 0.05, 0.003], [0.2], SHAPE_SIGMAS, [0]]
)
# How far each state wanders in a second. The wind pushes hardest side-on, and the spreader rocks on its ropes.
_WANDER = np.concatenate(
    [[0, 0, 0], [1e-3, 1e-3, 1e-4], [0, 0, 0], [3e-3, 7e-3, 3e-4], [1.5e-3], [5e-5, 2e-4, 0, 0, 1e-3], [0]]
)
# The wind's wander is scaled between these bounds to suit the gusts that the filter meets.
_GUSTINESS = (0.5, 5.0)
_GUST_LEARNING = 0.04
_TREND_KEPT = 0.8
_DRIFT_SHARE = 0.7  # of a sighting's sigma
_DRIFT_S = 3.0
_OUTLIER_CHI_SQUARE = 25.0
_LATEST_SIGHTING_S = 0.6

# With a box.
_ROCK_SHARE, _ROCK_SIGMA = 0.08, 0.06
_LOADED_GUSTINESS = (0.5, 12.0)
_SWAY_SIGMAS = np.array([0.003, 0.003, math.radians(0.03)])
_SWAY_BIAS_SIGMAS = np.array([0.02, 0.02, math.radians(0.1)])
_SWAY_OUTLIER_CHI_SQUARE = 100.0
_UNKNOWN_LEAN_M = 0.5


@dataclass(frozen=True)
class Offset:
    """Where the target is now, in the spreader frame."""

    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    sigma_m: float  # expected root-mean-square horizontal error at the worst corner
    corner_error_m: float


@dataclass(frozen=True)
class Estimate:
    pose: Floats
    offset: Offset
    gap_m: float  # down to the highest casting, from the spreader or from the box that it carries
    gap_sigma_m: float
    sway: Sway


class Estimator:
    def __init__(
        self,
        geometry: HoleGeometry,
        settings: PilotSettings,
        drives: DriveHistory,
        pose: Floats,
        time_s: float,
        load: Load | None,
    ) -> None:
        """Start from a first fix, which only says where to linearise: its sightings are still to be fused."""
        self._geometry, self._settings, self._drives, self._load = geometry, settings, drives, load
        self._box_kg, self._box_height_m = load or (0.0, 0.0)
        self._time_s = time_s
        positions = drives.positions(time_s)
        self._mean = np.zeros(_CORE)
        self._mean[_PLACE] = -rotation_zyx(positions[YAW]) @ pose[SWAYING]
        self._mean[_ORIGIN] = self._mean[_PLACE] - positions[SWAYING]
        self._mean[_HOIST_ORIGIN] = pose[Z] + positions[Z]
        self._covariance = np.diag(_FIRST_SIGMAS**2)
        if load:
            self._mean[_ROCK], self._covariance[_ROCK, _ROCK] = _ROCK_SHARE, _ROCK_SIGMA**2
            self._covariance[_ORIGIN[:2], _ORIGIN[:2]] = _UNKNOWN_LEAN_M**2
        self._sway_s = -math.inf
        self._biases: dict[Hashable, slice] = {}
        self._fading_per_s = np.zeros(_CORE)
        self._gustiness, self._wind_trend = np.ones(3), np.zeros(3)

    def pose(self, time_s: float) -> Floats:
        return self._pose(self._carried(time_s)[0], time_s)[0]

    def estimate(self, now_s: float) -> Estimate:
        self._advance(now_s - _LATEST_SIGHTING_S)
        core, transition = self._carried(now_s)
        pose, by_core = self._pose(core, now_s)
        covariance = transition @ self._covariance[:_CORE, :_CORE] @ transition.T
        size_ft, positions = self._geometry.size_ft, self._drives.positions(now_s)
        frequencies_radps = self._frequencies_radps(positions)
        rest = positions[SWAYING] + core[_ORIGIN] + core[_WIND] / frequencies_radps**2
        x_m, y_m, z_m, yaw_rad = pose[:PITCH].tolist()
        pose_covariance = by_core @ covariance @ by_core.T
        sigma_m = float(corner_sigmas_m(size_ft, pose_covariance).max())
        return Estimate(
            pose,
            Offset(x_m, y_m, z_m, yaw_rad, sigma_m, corner_error_m(size_ft, pose[None, SWAYING])),
            float(-self._geometry.holes_m(pose)[:, 2].max()) - self._box_height_m,
            math.sqrt(pose_covariance[Z, Z]),
            Sway(core[_PLACE], core[_RATE], rest, self._drives.speeds[SWAYING], frequencies_radps),
        )

    def fuse(self, sightings: Sequence[Sighting]) -> list[Sighting]:
        """Fuse each sighting at its own time, in any order of arrival. Returns those that it believed."""
        believed = []
        for time_s, together in groupby(sorted(sightings, key=lambda seen: seen.time_s), lambda seen: seen.time_s):
            if time_s > self._time_s - _LATEST_SIGHTING_S:
                self._advance(time_s)
                believed += self._update(list(together), time_s)
        return believed

    def fuse_sway(self, received: Received[Status]) -> bool:
        """Returns whether it believed the reading."""
        status, time_s = received.message, received.sent_s - self._settings.sway_delay_s
        if not status.sway_valid or time_s <= self._sway_s:
            return False
        self._sway_s = time_s
        self._advance(time_s)
        bias = self._bias("sway sensor", 3, 0.0)
        core, transition = self._carried(time_s)
        rows = np.zeros((3, len(self._mean)))
        rows[:, :_CORE], rows[:, bias] = transition[_PLACE] - transition[_ORIGIN], np.diag(_SWAY_BIAS_SIGMAS)
        # The sensor rides on the trolley, so it sees the skew drive's turn but not the other drives' travel.
        expected = core[_PLACE] - core[_ORIGIN] - self._drives.positions(time_s)[SWAYING] * [1, 1, 0]
        residuals = (
            [status.sway_x_m, status.sway_y_m, status.sway_yaw_rad] - expected - rows[:, bias] @ self._mean[bias]
        )
        noise = np.diag(_SWAY_SIGMAS**2)
        if residuals @ np.linalg.solve(rows @ self._covariance @ rows.T + noise, residuals) > _SWAY_OUTLIER_CHI_SQUARE:
            return False
        self._correct(rows, residuals, noise)
        return True

    def _update(self, sightings: list[Sighting], time_s: float) -> list[Sighting]:
        views = [(sighting.camera, sighting.corner) for sighting in sightings]
        biases = [(self._bias(view[0], 6, 0.0), self._bias(view, 3, 1 / _DRIFT_S)) for view in views]
        timing_s = self._settings.camera_timing_s
        clocks = [self._bias((camera,), 1, 0.0) for camera, _ in views] if timing_s else []
        core, transition = self._carried(time_s)
        pose, by_core = self._pose(core, time_s)
        looks, sigmas = self._geometry.measured(sightings)
        expected = self._geometry.expected(pose, views)
        jacobian = np.zeros((len(views), 3, len(self._mean)))
        jacobian[:, :, :_CORE] = expected.by_pose @ (by_core @ transition)
        for row, (mount, drift) in enumerate(biases):
            jacobian[row, :, mount] = expected.by_mount[row]
            jacobian[row, :, drift] = np.diag(_DRIFT_SHARE * sigmas[row])
        # A wrong timestamp moves a look along its own path. Each camera's is part steady and part new in each frame.
        jitter = np.zeros((len(views), 3))
        if clocks:
            motion = by_core[:, _PLACE] @ core[_RATE]
            motion[Z] = -self._drives.speeds[Z]
            jitter = timing_s * expected.by_pose @ motion
            for row, clock in enumerate(clocks):
                jacobian[row, :, clock.start] = jitter[row]
        residuals = looks - expected.values - jacobian[:, :, _CORE:] @ self._mean[_CORE:]

        spreads = jacobian @ self._covariance @ jacobian.mT + sigmas[:, None] ** 2 * np.eye(3)
        spreads += jitter[:, :, None] * jitter[:, None]
        chi_squares = (residuals[:, None] @ np.linalg.solve(spreads, residuals[..., None])).ravel()
        depths_m = -self._geometry.holes_m(pose)[[corner for _, corner in views], 2]
        good = (chi_squares < _OUTLIER_CHI_SQUARE) & (depths_m > self._settings.hidden_below_m + self._box_height_m)
        if good.any():
            shared_jitter = jitter[good].ravel()
            noise = np.diag(sigmas[good].ravel() ** 2) + shared_jitter[:, None] * shared_jitter
            self._correct(jacobian[good].reshape(-1, len(self._mean)), residuals[good].ravel(), noise)
        return [sighting for sighting, kept in zip(sightings, good, strict=True) if kept]

    def _correct(self, rows: Floats, residuals: Floats, noise: Floats) -> None:
        shared = rows @ self._covariance
        gain = np.linalg.solve(shared @ rows.T + noise, shared).T
        correction, learnt = gain @ residuals, gain @ shared
        self._mean += correction
        self._learn_gusts(correction[_WIND] / np.sqrt(learnt[_WIND, _WIND] + 1e-18))
        covariance = self._covariance - learnt
        self._covariance = (covariance + covariance.T) / 2

    def _learn_gusts(self, correction_sigmas: Floats) -> None:
        """Corrections that keep one sign mean that the wind changes faster than the filter allows."""
        self._wind_trend = _TREND_KEPT * self._wind_trend + math.sqrt(1 - _TREND_KEPT**2) * correction_sigmas
        surprise = np.minimum(self._wind_trend**2, 9) - 1
        bounds = _LOADED_GUSTINESS if self._load else _GUSTINESS
        self._gustiness = np.clip(self._gustiness * np.exp(_GUST_LEARNING * surprise), *bounds)

    def _bias(self, key: Hashable, count: int, fading_per_s: float) -> slice:
        """The states of a bias, in units of its own sigma. They are added when first needed."""
        if key not in self._biases:
            states = self._biases[key] = slice(len(self._mean), len(self._mean) + count)
            self._mean = np.pad(self._mean, (0, count))
            self._fading_per_s = np.pad(self._fading_per_s, (0, count), constant_values=fading_per_s)
            self._covariance = np.pad(self._covariance, (0, count))
            self._covariance[states, states] = np.eye(count)
        return self._biases[key]

    def _advance(self, time_s: float) -> None:
        if (step_s := time_s - self._time_s) <= 0:
            return
        kept = np.exp(-self._fading_per_s * step_s)
        transition, noise = np.diag(kept), 1 - kept**2
        self._mean *= kept
        self._mean[:_CORE], transition[:_CORE, :_CORE] = self._carried(time_s)
        noise[:_CORE] = _WANDER**2 * step_s
        noise[_WIND] *= self._gustiness**2
        self._covariance = transition @ self._covariance @ transition.T + np.diag(noise)
        self._time_s = time_s

    def _carried(self, time_s: float) -> tuple[Floats, Floats]:
        """The core states at a nearby time, earlier or later, and their derivatives by the present ones."""
        transition, step_s = _IDENTITY.copy(), time_s - self._time_s
        if math.isclose(step_s, 0, abs_tol=1e-6):
            return self._mean[:_CORE], transition
        before, after = self._drives.positions(self._time_s), self._drives.positions(time_s)
        radps = self._frequencies_radps((before + after) / 2)
        cos, sin = np.cos(radps * step_s), np.sin(radps * step_s)
        pulled, sin_s, sin_per_s = 1 - cos, sin / radps, sin * radps
        transition[_SWINGING] = cos, sin_s, pulled, pulled / radps**2, -sin_per_s, cos, sin_per_s, sin_s
        core = transition @ self._mean[:_CORE]
        start, speed = before[SWAYING], (after - before)[SWAYING] / step_s
        core[_PLACE] += start * pulled + speed * (step_s - sin_s)
        core[_RATE] += start * sin_per_s + speed * pulled
        return core, transition

    def _pose(self, core: Floats, time_s: float) -> tuple[Floats, Floats]:
        """The pose vector, and its derivatives by the core states."""
        positions = self._drives.positions(time_s)
        by_core = np.zeros((POSE_SIZE, _CORE))
        by_core[SWAYING, :3] = -rotation_zyx(-positions[YAW])
        by_core[Z, _HOIST_ORIGIN] = 1
        by_core[PITCH:, _SHAPE] = np.eye(len(_SHAPE))
        pose = by_core @ core
        # The spreader rises as it swings out.
        out_m = (core[_PLACE] - core[_ORIGIN] - positions[SWAYING])[:2]
        pose[Z] -= positions[Z] - out_m @ out_m / (2 * positions[Z])
        if self._load:
            lean_rad, roll_by_core = out_m[1] / -positions[Z], np.zeros(_CORE)
            roll_by_core[[_PLACE[1], _ORIGIN[1]]] = np.array([1, -1]) * core[_ROCK] / -positions[Z]
            roll_by_core[_ROCK] = lean_rad
            for index, by_roll in ((Y, pose[Z]), (ROLL, -1.0)):
                pose[index] += by_roll * core[_ROCK] * lean_rad
                by_core[index] += by_roll * roll_by_core
        return pose, by_core

    def _frequencies_radps(self, positions: Floats) -> Floats:
        return np.array(self._settings.crane.sway_radps(-positions[Z], self._geometry.size_ft, self._box_kg))
