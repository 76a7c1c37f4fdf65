"""The estimator's model where drives report: x, y and yaw as pendulums under them, pushed by the wind."""

import math

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.motion import CORE, IDENTITY, PLACE, PUSH, RATE, SHAPE, SHAPE_WANDER, Moment
from cranepilot.controller.planners.planner import SWAYING, Sway
from cranepilot.controller.task import Load
from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import rotation_zyx
from cranepilot.vision.lockholes.geometry import PITCH, POSE_SIZE, ROLL, SHAPE_SIGMAS, YAW, X, Y, Z

# Where x, y and yaw would hang in still air with the drives at zero, and the same for the hoist.
ORIGIN, HOIST_ORIGIN = slice(6, 9), 12
# A carried box hangs far below the ropes, so it rolls the spreader by this share of their lean.
ROCK = 18
_ROCK_SHARE, _ROCK_SIGMA = 0.08, 0.06
_UNKNOWN_LEAN_M = 0.5

_FIRST_SIGMAS = np.array(
    [0.05, 0.05, 0.01, 0.1, 0.1, 0.005, 0.15, 0.15, 0.01, 0.02, 0.05, 0.003, 0.2, *SHAPE_SIGMAS, 0]
)
# The wind pushes hardest side-on.
_WANDER = np.array([0, 0, 0, 1e-3, 1e-3, 1e-4, 0, 0, 0, 3e-3, 7e-3, 3e-4, 1.5e-3, *SHAPE_WANDER, 0])

# Where each axis's terms sit in the flat transition matrix: the place, then the rate, by each of the four triples.
_SWINGING = np.array([(row + axis) * CORE + by + axis for axis in range(3) for row in (0, 3) for by in (0, 3, 6, 9)])
_POSE_BY_CORE = np.zeros((POSE_SIZE, CORE))
_POSE_BY_CORE[YAW, 2], _POSE_BY_CORE[Z, HOIST_ORIGIN], _POSE_BY_CORE[PITCH:, SHAPE] = -1, 1, np.eye(POSE_SIZE - PITCH)


class Pendulums:
    """A `Motion`."""

    mixing, wander = RATE.stop, _WANDER

    def __init__(self, crane: Crane, size_ft: int, load: Load | None, drives: DriveHistory) -> None:
        self._drives, self._loaded = drives, load is not None
        self._one_metre_radps = crane.sway_radps(1.0, size_ft, load.mass_kg if load else 0.0)
        self.first_sigmas = _FIRST_SIGMAS.copy()
        if load:
            self.first_sigmas[ROCK], self.first_sigmas[ORIGIN][:2] = _ROCK_SIGMA, _UNKNOWN_LEAN_M

    def first(self, pose: Floats, time_s: float) -> Floats:
        core, positions = np.zeros(CORE), np.array(self._drives.positions(time_s))
        core[PLACE] = -rotation_zyx(positions[YAW]) @ pose[SWAYING]
        core[ORIGIN] = core[PLACE] - positions[SWAYING]
        core[HOIST_ORIGIN], core[ROCK] = pose[Z] + positions[Z], _ROCK_SHARE * self._loaded
        return core

    def carried(self, core: list[float], from_s: float, to_s: float) -> Moment:
        step_s, after = to_s - from_s, self._drives.positions(to_s)
        if abs(step_s) < 1e-6:
            return Moment(to_s, core, after)
        before, carried = self._drives.positions(from_s), core.copy()
        terms: list[float] = []
        for axis, radps in enumerate(self._frequencies_radps(-(before[Z] + after[Z]) / 2)):
            cos, sin = math.cos(radps * step_s), math.sin(radps * step_s)
            pulled, sin_s, sin_per_s = 1 - cos, sin / radps, sin * radps
            (place, rate, origin, wind), start = core[axis:HOIST_ORIGIN:3], before[SWAYING[axis]]
            rest, speed = start + origin + wind / radps**2, (after[SWAYING[axis]] - start) / step_s
            carried[axis] = place * cos + rate * sin_s + rest * pulled + speed * (step_s - sin_s)
            carried[RATE.start + axis] = (rest - place) * sin_per_s + rate * cos + speed * pulled
            terms += cos, sin_s, pulled, pulled / radps**2, -sin_per_s, cos, sin_per_s, sin_s
        transition = IDENTITY.copy()
        transition.put(_SWINGING, terms)
        return Moment(to_s, carried, after, transition)

    def pose(self, moment: Moment) -> tuple[Floats, Floats]:
        core, (gantry_m, trolley_m, hoist_m, skew_rad) = moment.core, moment.drives
        (x_m, y_m, yaw_rad), cos, sin = core[PLACE], math.cos(skew_rad), math.sin(skew_rad)
        out_x_m, out_y_m = x_m - core[ORIGIN.start] - gantry_m, y_m - core[ORIGIN.start + 1] - trolley_m
        # The spreader rises as it swings out.
        z_m = core[HOIST_ORIGIN] - hoist_m + (out_x_m**2 + out_y_m**2) / (2 * hoist_m)
        pose, by_core = (
            [-cos * x_m - sin * y_m, sin * x_m - cos * y_m, z_m, -yaw_rad, *core[SHAPE]],
            _POSE_BY_CORE.copy(),
        )
        by_core[X, 0], by_core[X, 1], by_core[Y, 0], by_core[Y, 1] = -cos, -sin, sin, -cos
        if self._loaded:
            lean_rad, roll_per_m = out_y_m / -hoist_m, core[ROCK] / -hoist_m
            for index, by_roll in ((Y, z_m), (ROLL, -1.0)):
                pose[index] += by_roll * core[ROCK] * lean_rad
                by_core[index, 1] += by_roll * roll_per_m
                by_core[index, ORIGIN.start + 1], by_core[index, ROCK] = -by_roll * roll_per_m, by_roll * lean_rad
        return np.array(pose), by_core

    def pose_rate(self, moment: Moment, by_core: Floats) -> Floats:
        rate: Floats = by_core[:, PLACE].dot(moment.core[RATE])
        rate[Z] = -self._drives.speeds[Z]
        return rate

    def sway(self, moment: Moment) -> Sway:
        core, drives, speeds = moment.core, moment.drives, self._drives.speeds
        radps = self._frequencies_radps(-drives[Z])
        rest = [
            drives[drive] + core[ORIGIN.start + axis] + core[PUSH.start + axis] / radps[axis] ** 2
            for axis, drive in enumerate(SWAYING)
        ]
        return Sway(*np.array([core[PLACE], core[RATE], rest, [speeds[drive] for drive in SWAYING], radps]))

    def _frequencies_radps(self, rope_m: float) -> tuple[float, float, float]:
        (along_radps, across_radps, twist_radps), slower = self._one_metre_radps, math.sqrt(rope_m)
        return along_radps / slower, across_radps / slower, twist_radps / slower
