"""A Kalman filter that follows one target from late sightings and the drives' feedback, and the sway sensor.

The filter stands at the time of the newest sighting, and the pendulum model carries it from there to any other time.
Whatever biases a sighting is a state too: the container's tilt and spacings, each camera's mounting error and each
view's slow drift. Their effects change with height, so the descent itself tells them apart from the offset.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import numpy as np
from scipy.linalg.lapack import dposv

from cranepilot.controller.motion import CORE, PLACE, PUSH, Moment, Motion
from cranepilot.controller.pendulum import ORIGIN
from cranepilot.controller.planners.planner import Sway, corner_error_m
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.swing import Swings, swings_of
from cranepilot.controller.task import Load
from cranepilot.core.arrays import Floats
from cranepilot.hal.codec import Received
from cranepilot.hal.messages import Status
from cranepilot.vision.lockholes.geometry import PITCH, ROLL, HoleGeometry, Y, Z
from cranepilot.vision.lockholes.pose import corner_sigmas_m
from cranepilot.vision.lockholes.sighting import Sighting

# The wind's wander is scaled between these bounds to suit the gusts that the filter meets.
_GUSTINESS = (0.5, 7.0)
_THROW_S = 0.35  # a push that wanders for t = 1.2 s moves a load by t^2.5 / √20
_GUST_LEARNING = 0.04
_TREND_KEPT, _TREND_NEW = 0.8, 0.6  # their squares add up to 1
_DRIFT_SHARE, _FRESH_SHARE = 1.0, 0.5  # of a sighting's sigma: what drifts slowly, and what is new in each frame
_DRIFT_S = 6.0
_OUTLIER_CHI_SQUARE = 25.0
_LATEST_SIGHTING_S = 0.6

# With a box.
_SAIL_PER_FT = 0.09  # the side area that a box adds, as a share of the spreader's
_ROCKING_RAD = 0.0015  # it also rocks on the springy ropes, faster than the filter follows
_SWAY_NOISE = np.diag([0.003, 0.003, math.radians(0.03)]) ** 2
_SWAY_BY_BIAS = np.diag([0.02, 0.02, math.radians(0.1)])
_SWAY_OUTLIER_CHI_SQUARE = 100.0

_TIME = attrgetter("time_s")


@dataclass(frozen=True)
class Offset:
    """Where the target is now, in the spreader frame."""

    x_m: float
    y_m: float
    z_m: float
    yaw_rad: float
    sigma_m: float  # expected root-mean-square horizontal error at the worst corner
    corner_error_m: float

    @property
    def planar(self) -> tuple[float, float, float]:
        return self.x_m, self.y_m, self.yaw_rad


@dataclass(frozen=True)
class Estimate:
    pose: Floats
    offset: Offset
    gap_m: float  # down to the highest casting, from the spreader or from the box that it carries
    gap_sigma_m: float
    gust_m: float  # how far gusts like the recent ones throw the spreader during a drop
    sway: Sway | None  # None where the drives do not report

    @property
    def swings(self) -> Swings:
        return swings_of(self.offset.planar, self.sway) if self.sway else ()


class Estimator:
    def __init__(
        self,
        geometry: HoleGeometry,
        settings: PilotSettings,
        motion: Motion,
        pose: Floats,
        time_s: float,
        load: Load | None,
    ) -> None:
        """Start from a first fix, which only says where to linearise: its sightings are still to be fused."""
        self._geometry, self._settings, self._motion = geometry, settings, motion
        self._box_height_m = load.height_m if load else 0.0
        self._time_s, self._sway_s = time_s, -math.inf
        self._mean, self._covariance = motion.first(pose, time_s), np.diag(motion.first_sigmas**2)
        self._biases: dict[Hashable, slice] = {}
        self._drifting, self._wander = (
            np.zeros(CORE),
            self._motion.wander**2,
        )  # 1 for a state that fades; variance in a second
        sail = (1 + _SAIL_PER_FT * geometry.size_ft) / (1 + load.mass_kg / settings.crane.spreader_kg) if load else 1.0
        self._gustiness, self._wind_trends = [sail] * 3, [0.0] * 3
        self._wander[PUSH] *= sail**2
        self._gustiness_bounds = [sail * bound for bound in _GUSTINESS]

    def pose(self, time_s: float) -> Floats:
        return self._motion.pose(self._at(time_s))[0]

    def sinking_mps(self, time_s: float) -> float:
        moment = self._at(time_s)
        return float(self._motion.pose_rate(moment, self._motion.pose(moment)[1])[Z])

    def estimate(self, now_s: float) -> Estimate:
        self._advance(now_s - _LATEST_SIGHTING_S)
        moment, size_ft = self._at(now_s), self._geometry.size_ft
        pose, by_core = self._motion.pose(moment)
        by_state = by_core[:PITCH].dot(moment.transition)
        covariance = by_state.dot(self._covariance[:CORE, :CORE]).dot(by_state.T)
        x_m, y_m, z_m, yaw_rad = pose[:PITCH].tolist()
        error_m = corner_error_m(size_ft, np.array([[x_m, y_m, yaw_rad]]))
        return Estimate(
            pose,
            Offset(x_m, y_m, z_m, yaw_rad, max(corner_sigmas_m(size_ft, covariance)), error_m),
            min(self._geometry.depths_m(pose)) - self._box_height_m,
            math.sqrt(covariance[Z, Z]),
            _THROW_S * math.sqrt(self._wander[PUSH.start] + self._wander[PUSH.start + 1]),
            self._motion.sway(moment),
        )

    def fuse(self, sightings: Sequence[Sighting]) -> list[Sighting]:
        """Fuse each sighting at its own time, in any order of arrival. Returns those that it believed."""
        believed = []
        for time_s, together in groupby(sorted(sightings, key=_TIME), _TIME):
            if time_s > self._time_s - _LATEST_SIGHTING_S:
                self._advance(time_s)
                believed += self._update(list(together), self._at(time_s))
        return believed

    def fuse_sway(self, received: Received[Status]) -> bool:
        """Returns whether it believed the reading."""
        status, time_s = received.message, received.sent_s - self._settings.sway_delay_s
        if not status.sway_valid or time_s <= self._sway_s:
            return False
        self._sway_s = time_s
        self._advance(time_s)
        bias = self._bias("sway sensor", 3)
        _, _, (gantry_m, trolley_m, _, _), transition = moment = self._at(time_s)
        rows = np.zeros((3, len(self._mean)))
        rows[:, :CORE], rows[:, bias] = transition[PLACE] - transition[ORIGIN], _SWAY_BY_BIAS
        # The sensor rides on the trolley, so it sees the skew drive's turn but not the other drives' travel.
        read = status.sway_x_m + gantry_m, status.sway_y_m + trolley_m, status.sway_yaw_rad
        residuals = [read[axis] - moment.core[axis] + moment.core[ORIGIN.start + axis] for axis in range(3)]
        unexplained = residuals - _SWAY_BY_BIAS.dot(self._mean[bias])
        return self._correct(rows, unexplained, _SWAY_NOISE, _SWAY_OUTLIER_CHI_SQUARE)[0]

    def _update(self, sightings: list[Sighting], moment: Moment) -> list[Sighting]:
        pose, by_core = self._motion.pose(moment)
        depths_m, least_m = self._geometry.depths_m(pose), self._settings.hidden_below_m + self._box_height_m
        if not (sightings := [sighting for sighting in sightings if depths_m[sighting.corner] > least_m]):
            return []
        views, timing_s = [(sighting.camera, sighting.corner) for sighting in sightings], self._settings.camera_timing_s
        biases = [(self._bias(view[0], 6), self._bias(view, 3, drifting=True)) for view in views]
        clocks = [self._bias((camera,), 1) for camera, _ in views] if timing_s else []
        looks, sigmas = self._geometry.measured(sightings)
        expected, count = self._geometry.expected(pose, views), 3 * len(views)
        noise = np.zeros((count, count))
        noise.flat[:: count + 1] = sigmas
        rows, by_pose = np.zeros((count, len(self._mean))), expected.by_pose.reshape(count, -1)
        drifts = _DRIFT_SHARE * noise
        noise *= _FRESH_SHARE**2 * noise
        for index, (mount, drift) in enumerate(biases):
            own = slice(3 * index, 3 * index + 3)
            rows[own, mount], rows[own, drift] = expected.by_mount[index], drifts[own, own]
        if self._box_height_m:
            rocked = _ROCKING_RAD * (pose[Z] * by_pose[:, Y] - by_pose[:, ROLL])
            noise += rocked[:, None] * rocked
        if clocks:
            # A wrong timestamp moves a look along its path. Each camera's is part steady and part new in each frame.
            jitter = timing_s * by_pose.dot(self._motion.pose_rate(moment, by_core))
            noise += jitter[:, None] * jitter
            for index, clock in enumerate(clocks):
                rows[3 * index : 3 * index + 3, clock.start] = jitter[3 * index : 3 * index + 3]
        residuals = (looks - expected.values).ravel() - rows.dot(self._mean)
        rows[:, :CORE] = by_pose.dot(by_core).dot(moment.transition)
        good = self._correct(rows, residuals, noise, _OUTLIER_CHI_SQUARE)
        return [sighting for sighting, kept in zip(sightings, good, strict=True) if kept]

    def _correct(self, rows: Floats, residuals: Floats, noise: Floats, most_chi_square: float) -> list[bool]:
        """Measurements come in threes. Returns which of those were near enough to be fused."""
        shared = rows.dot(self._covariance)
        spread = shared.dot(rows.T) + noise
        threes = (slice(start, start + 3) for start in range(0, len(rows), 3))
        good = [bool(residuals[own].dot(_solve(spread[own, own], residuals[own])) < most_chi_square) for own in threes]
        if not any(good):
            return good
        if not all(good):
            kept = np.repeat(good, 3)
            shared, spread, residuals = shared[kept], spread[kept][:, kept], residuals[kept]
        gain = _solve(spread, shared)
        correction, learnt = residuals.dot(gain), gain.T.dot(shared)
        self._mean += correction
        self._covariance -= learnt
        self._learn_gusts(correction[PUSH].tolist(), learnt.diagonal()[PUSH].tolist())
        return good

    def _learn_gusts(self, corrections: list[float], variances: list[float]) -> None:
        """Corrections that keep one sign mean that the wind changes faster than the filter allows."""
        least, most = self._gustiness_bounds
        for axis in range(3):
            sigmas = corrections[axis] / math.sqrt(abs(variances[axis]) + 1e-18)
            trend = self._wind_trends[axis] = _TREND_KEPT * self._wind_trends[axis] + _TREND_NEW * sigmas
            gustiness = self._gustiness[axis] * math.exp(_GUST_LEARNING * (min(trend**2, 9) - 1))
            self._gustiness[axis] = min(max(gustiness, least), most)
            self._wander[PUSH.start + axis] = (self._motion.wander[PUSH.start + axis] * self._gustiness[axis]) ** 2

    def _bias(self, key: Hashable, count: int, drifting: bool = False) -> slice:
        """The states of a bias, in units of its own sigma. They are added when first needed."""
        if key not in self._biases:
            states = self._biases[key] = slice(len(self._mean), len(self._mean) + count)
            self._mean = np.append(self._mean, np.zeros(count))
            self._drifting = np.append(self._drifting, [drifting] * count)
            self._wander = np.append(self._wander, [2 / _DRIFT_S * drifting] * count)
            covariance = np.eye(states.stop)
            covariance[: states.start, : states.start] = self._covariance
            self._covariance = covariance
        return self._biases[key]

    def _advance(self, time_s: float) -> None:
        if (step_s := time_s - self._time_s) < 1e-6:
            return
        moment, kept = self._at(time_s), 1 + self._drifting * math.expm1(-step_s / _DRIFT_S)
        self._mean *= kept
        self._mean[:CORE], self._time_s = moment.core, time_s
        # Adding the transpose keeps rounding from piling up.
        count = self._motion.mixing
        mixing, covariance = moment.transition[:count], self._covariance * np.multiply.outer(kept / 2, kept)
        covariance[:count] = mixing.dot(covariance[:CORE])
        covariance[:, :count] = covariance[:, :CORE].dot(mixing.T)
        self._covariance = covariance + covariance.T
        self._covariance.ravel()[:: len(kept) + 1] += self._wander * step_s

    def _at(self, time_s: float) -> Moment:
        return self._motion.carried(self._mean[:CORE].tolist(), self._time_s, time_s)


def _solve(spread: Floats, right: Floats) -> Floats:
    """LAPACK directly, as numpy's checks take five times longer than the solve."""
    solution: Floats = dposv(spread, right)[1]
    return solution
