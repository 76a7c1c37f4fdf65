"""The search behind the baseline planner's gains: `python -m cranepilot.sim.tuning`."""

import math
from functools import cache, partial
from statistics import fmean

from cranepilot.controller.planners.baseline import BaselinePlanner, Gains
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import modelled_sensors

# Seeds far from those on which planners are compared, each with its wind.
_MOVES = [(seed, 5.0 if seed % 2 else 10.0) for seed in range(1_000_000, 1_000_016)]
_TIME_LIMIT_S = 40.0
_NOT_DONE_MM = 50.0
# All three poles of a pendulum under an ideal drive, at its own frequency.
_START = Gains(place=1.0, rate=2.0, sway=3.0, settled_m=0.1)
_STEP = 1.8


@cache
def cost(gains: Gains) -> float:
    """The geometric mean of touchdown error times duration, so that halving either counts the same."""
    logs = []
    for seed, wind_mps in _MOVES:
        scenario = Scenario(wind_mps=wind_mps, time_limit_s=_TIME_LIMIT_S)
        move = run_move(scenario, seed, modelled_sensors, make_planner=partial(BaselinePlanner, gains=gains))
        error_mm = move.touchdown_error_mm if move.outcome == "done" else None
        logs.append(math.log((_NOT_DONE_MM if error_mm is None else error_mm) * move.duration_s))
    print(f"{(found := math.exp(fmean(logs))):7.1f} mm·s  {gains}", flush=True)
    return found


def search() -> Gains:
    """Scale the three gains together, then each setting alone, for as long as that lowers the cost."""
    best = _START
    for names in (("place", "rate", "sway"), *((name,) for name in Gains._fields)):
        for factor in (1 / _STEP, _STEP):
            before = best
            while cost(trial := _scaled(best, names, factor)) < cost(best):
                best = trial
            if best != before:
                break
    return best


def _scaled(gains: Gains, names: tuple[str, ...], factor: float) -> Gains:
    return gains._replace(**{name: round(getattr(gains, name) * factor, 3) for name in names})


if __name__ == "__main__":
    print("best:", search())
