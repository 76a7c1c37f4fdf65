"""Constrained model-predictive control of three pendulums, each hung from a drive of limited speed and acceleration."""

import math
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import osqp
from scipy import sparse

from cranepilot.controller.crane import Crane
from cranepilot.controller.planners.planner import DROP_WINDOW_S, SWAYING, Plan, Sway
from cranepilot.controller.settings import TICK_S
from cranepilot.core.arrays import Floats

_STEP_S, _STEPS = 0.25, 24
_TIMES_S = _STEP_S * np.arange(1, _STEPS + 1)
_IN_DROP_WINDOW = (DROP_WINDOW_S[0] <= _TIMES_S) & (DROP_WINDOW_S[1] >= _TIMES_S)
_SPEED_GAINED = _STEP_S * np.tri(_STEPS)
_SPEEDS, _PLACES = slice(_STEPS, 2 * _STEPS), slice(2 * _STEPS, None)
_IDENTITY = sparse.csc_matrix(np.eye(_STEPS))
# The cost is place² + (_RATE_S × rate)² + (_EFFORT_S2 × the drive's acceleration)², summed over the horizon.
_RATE_S = 0.45
_EFFORT_S2 = 0.04
# Room for a drive that is slower than its data sheet.
_USABLE_SHARE = 0.9
# Problems are built once for each rung of a ladder of frequencies this far apart, as the rope runs out.
_RUNG = 0.02


class MpcPlanner:
    def __init__(self, crane: Crane) -> None:
        self._top_accelerations = _USABLE_SHARE * np.array(crane.top_accelerations)[SWAYING]
        # In units of each drive's top acceleration, the three axes are the same problem.
        self._top_speeds: list[float] = (np.divide(crane.top_speeds, crane.top_accelerations)[SWAYING]).tolist()
        # A set-point this far ahead of a lagging drive gives it the wanted acceleration over one tick.
        self._lead_s = TICK_S / -math.expm1(-TICK_S / crane.drive_lag_s)
        # A solver starts from its last answer, so sharing one would make a move depend on those before it.
        self._solver = cache(_Problem.make_solver)

    def plan(self, sway: Sway) -> Plan:
        starts = np.array([sway.place, sway.rate, sway.rest, sway.drive_speeds]) / self._top_accelerations
        answers = []
        for axis, frequency_radps in enumerate(sway.frequencies_radps.tolist()):
            problem = _problem(round(math.log(frequency_radps) / _RUNG))
            answers.append(problem.solve(starts[:, axis], self._top_speeds[axis], self._solver))
        outcome = np.array(answers).T * self._top_accelerations
        return Plan(sway.drive_speeds + self._lead_s * outcome[0], outcome[1:])


class _Problem:
    """One pendulum, starting from (place, rate, rest, drive speed), with an acceleration of at most 1 in each step."""

    def __init__(self, radps: float) -> None:
        cos, sin = np.cos(radps * _TIMES_S), np.sin(radps * _TIMES_S)
        place_by_start = np.column_stack([cos, sin / radps, 1 - cos, _TIMES_S - sin / radps])
        rate_by_start = np.column_stack([-radps * sin, cos, radps * sin, 1 - cos])
        # A step's acceleration is one that is switched on at its start, less one that is switched on at its end.
        since_s = np.maximum(_TIMES_S[:, None] - np.append(0, _TIMES_S), 0)
        place_by_input = -np.diff(since_s**2 / 2 - (1 - np.cos(radps * since_s)) / radps**2)
        rate_by_input = -np.diff(since_s - np.sin(radps * since_s) / radps)
        by_input = np.vstack([place_by_input, _RATE_S * rate_by_input]) / _EFFORT_S2
        by_start = np.vstack([place_by_start, _RATE_S * rate_by_start]) / _EFFORT_S2
        hessian = by_input.T @ by_input + np.eye(_STEPS)
        # OSQP gets the distance from the unconstrained answer, whitened: raw inputs take it thousands of iterations.
        self._input_by_whitened = np.linalg.inv(np.linalg.cholesky(hessian)).T
        # As rows: the accelerations, the speeds, and the places in the drop window.
        self._by_input = np.vstack([np.eye(_STEPS), _SPEED_GAINED, place_by_input[_IN_DROP_WINDOW]])
        self._unconstrained = self._by_input @ -np.linalg.solve(hessian, by_input.T @ by_start)
        self._unconstrained[_SPEEDS, 3] += 1
        self._unconstrained[_PLACES] += place_by_start[_IN_DROP_WINDOW]

    def solve(self, start: Floats, top_speed: float, solver_for: Callable[[Self], Any]) -> list[float]:
        """The first acceleration, and the places in the drop window."""
        rows = self._unconstrained.dot(start)
        sizes = np.abs(rows).tolist()
        if max(sizes[:_STEPS]) > 1 or max(sizes[_SPEEDS]) > top_speed:
            # A drive that is too fast already is only asked not to get faster.
            limits, used = np.repeat([1, max(top_speed, abs(start[3]))], _STEPS), rows[: _SPEEDS.stop]
            solver = solver_for(self)
            solver.update(l=-limits - used, u=limits - used)
            inputs = rows[:_STEPS] + self._input_by_whitened.dot(solver.solve(raise_error=False).x)
            rows += self._by_input.dot(inputs.clip(-1, 1) - rows[:_STEPS])
        return [rows[0], *rows[_PLACES].tolist()]

    def make_solver(self) -> Any:
        # Naming the algebra saves a search for others; a fixed interval keeps the answer independent of timing.
        solver, bounds = osqp.OSQP(algebra="builtin"), np.ones(2 * _STEPS)
        solver.setup(
            _IDENTITY, np.zeros(_STEPS), self._limited, -bounds, bounds, verbose=False, adaptive_rho_interval=25
        )
        return solver

    @cached_property
    def _limited(self) -> Any:
        return sparse.csc_matrix(self._by_input[: _SPEEDS.stop] @ self._input_by_whitened)


@cache
def _problem(rung: int) -> _Problem:
    return _Problem(math.exp(rung * _RUNG))
