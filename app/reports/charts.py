"""Where the report's axes and dots go. The template draws them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cranepilot.sim.campaign.trial import Trial
from cranepilot.sim.move import MoveResult

# A twistlock's cone finds its hole, and a stack is square enough, from this far off in any direction.
TOLERANCE_MM = 25.0
_MOST_STEPS = 6
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]

    def share(self, value: float) -> float:
        """From 0 at the first tick to 1 at the last; what lies beyond sits on the edge."""
        return min(1, max(0, (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])))


class Dot(NamedTuple):
    x: float
    y: float
    move: MoveResult


class Chart(NamedTuple):
    title: str
    across: Axis
    up: Axis
    dots: list[Dot]
    rings: dict[str, float]  # radii about the origin, by style
    level: float | None = None  # a threshold on the upward axis


def axis(title: str, low: float, high: float) -> Axis:
    """With round ticks that cover the range."""
    least = (high - low) / _MOST_STEPS
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= least)
    return Axis(title, [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)])


def charts(trial: Trial) -> list[Chart]:
    limits = trial.thresholds
    return [
        _touchdowns(trial),
        _by_wind(trial, "Error", "touchdown error, mm", lambda move: move.touchdown_error_mm, limits.error_p95_mm),
        _by_wind(trial, "Time", "time, s", lambda move: move.duration_s, limits.median_time_s),
    ]


def _touchdowns(trial: Trial) -> Chart:
    dots = [
        Dot(move.touchdown_x_mm, move.touchdown_y_mm, move)
        for move in trial.moves
        if move.touchdown_x_mm is not None and move.touchdown_y_mm is not None
    ]
    rings = {"tolerance": TOLERANCE_MM}
    if trial.thresholds.error_p95_mm:
        rings["threshold"] = trial.thresholds.error_p95_mm
    # One wild miss must not shrink the rest to a point.
    furthest_mm = min(max((math.hypot(dot.x, dot.y) for dot in dots), default=0), 4 * TOLERANCE_MM)
    reach_mm = max(furthest_mm, *rings.values())
    across, up = (axis(f"{way} the container, mm", -reach_mm, reach_mm) for way in ("along", "across"))
    return Chart("Touchdown of the worst corner", across, up, dots, rings)


def _by_wind(
    trial: Trial, name: str, title: str, measure: Callable[[MoveResult], float | None], level: float | None
) -> Chart:
    scenario = trial.campaign.scenario
    winds_mps = {move.seed: scenario.wind_for(move.seed) for move in trial.moves}
    low_mps, high_mps = min(winds_mps.values()), max(winds_mps.values())
    if low_mps < high_mps:
        across = axis("mean wind, m/s", low_mps, high_mps)
    else:
        across = Axis("mean wind, m/s (dots spread sideways)", [low_mps - 1, low_mps, low_mps + 1])
        winds_mps = {seed: low_mps + 0.4 * ((seed * _GOLDEN + 0.5) % 1 - 0.5) for seed in winds_mps}
    dots = [Dot(winds_mps[move.seed], value, move) for move in trial.moves if (value := measure(move)) is not None]
    top = 1.05 * max(1, level or 0, *(dot.y for dot in dots))
    return Chart(f"{name} against wind", across, axis(title, 0, top), dots, {}, level)
