"""The statistics of a set of moves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import betaincinv

_TAIL = 0.025  # each side of a 95% interval


class Scored(Protocol):
    """A move that was just run, or one read from a file."""

    @property
    def outcome(self) -> str: ...
    @property
    def attempts(self) -> int: ...
    @property
    def touchdown_error_mm(self) -> float | None: ...
    @property
    def duration_s(self) -> float: ...


def done(move: Scored) -> bool:
    return move.outcome == "done"


def done_first_time(move: Scored) -> bool:
    return done(move) and move.attempts <= 1


def error_mm(move: Scored) -> float:
    return math.inf if move.touchdown_error_mm is None else move.touchdown_error_mm


def time_s(move: Scored) -> float:
    """Giving up early is not a fast move."""
    return move.duration_s if done(move) else math.inf


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @property
    def percent(self) -> float:
        return 100 * self.count / self.total

    @property
    def bounds_percent(self) -> tuple[float, float]:
        """Clopper and Pearson's exact 95% interval, which stays honest at none and at all."""
        count, rest = self.count, self.total - self.count
        low = betaincinv(count, rest + 1, _TAIL) if count else 0
        high = betaincinv(count + 1, rest, 1 - _TAIL) if rest else 1
        return 100 * float(low), 100 * float(high)

    def __str__(self) -> str:
        low, high = self.bounds_percent
        return f"{round(self.percent, 2):g}% ({self.count} of {self.total}; 95% bounds {low:.2f} to {high:.2f})"


class Figures:
    """Of one move or more."""

    def __init__(self, moves: Sequence[Scored]) -> None:
        self.done = Rate(sum(map(done, moves)), len(moves))
        self.first_attempt = Rate(sum(map(done_first_time, moves)), len(moves))
        self.unsafe = Rate(sum(move.outcome == "unsafe" for move in moves), len(moves))
        # The nearest rank, as there is no interpolating towards infinity.
        self.error_p95_mm = float(np.percentile([error_mm(move) for move in moves], 95, method="inverted_cdf"))
        self.median_time_s = float(np.median([time_s(move) for move in moves]))


def amount(value: float, unit: str) -> str:
    return "infinite" if math.isinf(value) else f"{round(value, 2):g} {unit}"
