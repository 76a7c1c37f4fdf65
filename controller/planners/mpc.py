"""Constrained model-predictive control of three pendulums, each hung from a drive of limited speed and acceleration."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import osqp
from scipy import sparse

from cranepilot.controller.crane import Crane
from cranepilot.controller.planners.planner import DROP_WINDOW_S, SWAYING, Plan, Sway
from cranepilot.controller.settings import TICK_S
from cranepilot.core.arrays import Floats

_STEP_S = 0.25
_TIMES_S = _STEP_S * np.arange(1, 25)
_IN_DROP_WINDOW = (DROP_WINDOW_S[0] <= _TIMES_S) & (DROP_WINDOW_S[1] >= _TIMES_S)
_SPEED_GAINED = _STEP_S * np.tri(len(_TIMES_S))
# The cost is place² + (_RATE_S × rate)² + (_EFFORT_S2 × the drive's acceleration)², summed over the horizon.
_RATE_S = 0.4
_EFFORT_S2 = 0.07
# Room for a drive that is slower than its data sheet.
_USABLE_SHARE = 0.9
# Problems are built once for each rung of a ladder of frequencies this far apart, as the rope runs out.
_RUNG = 0.02


class MpcPlanner:
    def __init__(self, crane: Crane) -> None:
        self._top_speeds = _USABLE_SHARE * np.array(crane.top_speeds)[SWAYING]
        self._top_accelerations = _USABLE_SHARE * np.array(crane.top_accelerations)[SWAYING]
        # A set-point this far ahead of a lagging drive gives it the wanted acceleration over one tick.
        self._lead_s = TICK_S / -math.expm1(-TICK_S / crane.drive_lag_s)
        self._problems: dict[int, _Problem] = {}

    def plan(self, sway: Sway) -> Plan:
        # In units of each drive's top acceleration, the three axes are the same problem.
        scales = self._top_accelerations
        starts = np.array([sway.place, sway.rate, sway.rest, sway.drive_speeds]) / scales
        accelerations, places = np.empty((2, len(_TIMES_S), 3))
        for axis, frequency_radps in enumerate(sway.frequencies_radps):
            rung = round(math.log(frequency_radps) / _RUNG)
            if rung not in self._problems:
                self._problems[rung] = _Problem(math.exp(rung * _RUNG))
            top_speed = self._top_speeds[axis] / scales[axis]
            accelerations[:, axis], places[:, axis] = self._problems[rung].solve(starts[:, axis], top_speed)
        return Plan(sway.drive_speeds + self._lead_s * accelerations[0] * scales, places[_IN_DROP_WINDOW] * scales)


class _Problem:
    """One pendulum, starting from (place, rate, rest, drive speed), with an acceleration of at most 1 in each step."""

    def __init__(self, radps: float) -> None:
        cos, sin = np.cos(radps * _TIMES_S), np.sin(radps * _TIMES_S)
        self._place_by_start = np.column_stack([cos, sin / radps, 1 - cos, _TIMES_S - sin / radps])
        rate_by_start = np.column_stack([-radps * sin, cos, radps * sin, 1 - cos])
        # A step's acceleration is one that is switched on at its start, less one that is switched on at its end.
        since_s = np.maximum(_TIMES_S[:, None] - np.append(0, _TIMES_S), 0)
        self._place_by_input = -np.diff(since_s**2 / 2 - (1 - np.cos(radps * since_s)) / radps**2)
        rate_by_input = -np.diff(since_s - np.sin(radps * since_s) / radps)
        by_input = np.vstack([self._place_by_input, _RATE_S * rate_by_input]) / _EFFORT_S2
        by_start = np.vstack([self._place_by_start, _RATE_S * rate_by_start]) / _EFFORT_S2
        self._hessian = by_input.T @ by_input + np.eye(len(_TIMES_S))
        self._feedback = -np.linalg.solve(self._hessian, by_input.T @ by_start)
        # OSQP gets the distance from the unconstrained answer, whitened: raw inputs take it thousands of iterations.
        self._input_by_whitened = np.linalg.inv(np.linalg.cholesky(self._hessian)).T
        self._limited = np.vstack([np.eye(len(_TIMES_S)), _SPEED_GAINED])

    def solve(self, start: Floats, top_speed: float) -> tuple[Floats, Floats]:
        """The accelerations, and the places that they lead to."""
        inputs = self._feedback @ start
        used = self._limited @ inputs
        used[len(inputs) :] += np.clip(start[3], -top_speed, top_speed)
        limits = np.repeat([1, top_speed], len(inputs))
        if np.any(np.abs(used) > limits):
            self._solver.update(l=-limits - used, u=limits - used)
            whitened = self._solver.solve(raise_error=False).x
            inputs = np.clip(inputs + self._input_by_whitened @ whitened, -1, 1)
        return inputs, self._place_by_start @ start + self._place_by_input @ inputs

    @cached_property
    def _solver(self) -> Any:
        count, rows = len(_TIMES_S), sparse.csc_matrix(self._limited @ self._input_by_whitened)
        # Naming the algebra saves a search for others; a fixed interval keeps the answer independent of timing.
        solver, bounds = osqp.OSQP(algebra="builtin"), np.ones(2 * count)
        identity = sparse.csc_matrix(np.eye(count))
        solver.setup(identity, np.zeros(count), rows, -bounds, bounds, verbose=False, adaptive_rho_interval=25)
        return solver
