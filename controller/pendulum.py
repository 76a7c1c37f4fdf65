"""The estimator's model: x, y and yaw as pendulums under the drives, and the target's pose that follows from them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.planners.planner import SWAYING, Sway
from cranepilot.controller.task import Load
from cranepilot.core.arrays import Floats
from cranepilot.vision.lockholes.geometry import PITCH, POSE_SIZE, ROLL, YAW, X, Y, Z

# Three states each, for x, y and yaw along the crane's axes: the spreader's place from the target, its rate, where
# it would hang in still air with the drives at zero, and the wind's push. Then the same origin for the hoist.
PLACE, RATE, ORIGIN, WIND = (slice(start, start + 3) for start in (0, 3, 6, 9))
HOIST_ORIGIN = 12
SHAPE = slice(13, 18)
# A carried box hangs far below the ropes, so it rolls the spreader by this share of their lean.
ROCK = 18
CORE = 19

# Where each axis's terms sit in the flat transition matrix: the place, then the rate, by each of the four triples.
_SWINGING = np.array([(row + axis) * CORE + by + axis for axis in range(3) for row in (0, 3) for by in (0, 3, 6, 9)])
_IDENTITY = np.eye(CORE)
_POSE_BY_CORE = np.zeros((POSE_SIZE, CORE))
_POSE_BY_CORE[YAW, 2], _POSE_BY_CORE[Z, HOIST_ORIGIN], _POSE_BY_CORE[PITCH:, SHAPE] = -1, 1, np.eye(POSE_SIZE - PITCH)


class Moment(NamedTuple):
    """The core states at one time."""

    time_s: float
    core: list[float]
    drives: Sequence[float]  # their positions
    transition: Floats = _IDENTITY  # the core's derivatives by that of the moment which it was carried from


class Pendulums:
    def __init__(self, crane: Crane, size_ft: int, load: Load | None, drives: DriveHistory) -> None:
        self._drives, self._loaded = drives, load is not None
        self._one_metre_radps = crane.sway_radps(1.0, size_ft, load.mass_kg if load else 0.0)

    def carried(self, core: list[float], from_s: float, to_s: float) -> Moment:
        """To a nearby time, earlier or later."""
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
        transition = _IDENTITY.copy()
        transition.put(_SWINGING, terms)
        return Moment(to_s, carried, after, transition)

    def pose(self, moment: Moment) -> tuple[Floats, Floats]:
        """The pose vector, and its derivatives by the moment's core states."""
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

    def sway(self, moment: Moment) -> Sway:
        core, drives, speeds = moment.core, moment.drives, self._drives.speeds
        radps = self._frequencies_radps(-drives[Z])
        rest = [
            drives[drive] + core[ORIGIN.start + axis] + core[WIND.start + axis] / radps[axis] ** 2
            for axis, drive in enumerate(SWAYING)
        ]
        return Sway(*np.array([core[PLACE], core[RATE], rest, [speeds[drive] for drive in SWAYING], radps]))

    def _frequencies_radps(self, rope_m: float) -> tuple[float, float, float]:
        (along_radps, across_radps, twist_radps), slower = self._one_metre_radps, math.sqrt(rope_m)
        return along_radps / slower, across_radps / slower, twist_radps / slower
