"""Percentiles of durations, in memory that does not grow with the time that a program has run."""

import math
from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from cranepilot.controller.settings import TICK_S

_LONGEST_GAP_S = 2 * TICK_S  # one tick may come early and the next late, to meet the frames


class Durations:
    def __init__(self) -> None:
        self._counts = Counter[float]()

    def add(self, duration_s: float) -> None:
        self._counts[float(f"{1000 * duration_s:.3g}")] += 1

    def summary_ms(self) -> dict[str, float] | None:
        """By nearest rank, to three figures."""
        if not (values_ms := sorted(self._counts)):
            return None
        ranks = list(accumulate(self._counts[value_ms] for value_ms in values_ms))
        shares = {"p50": 0.5, "p99": 0.99, "max": 1.0}
        return {name: values_ms[bisect_left(ranks, math.ceil(share * ranks[-1]))] for name, share in shares.items()}


class TickTimes:
    """A tick is late if its work overran the period, or if the link had to wait two periods for it."""

    def __init__(self) -> None:
        self.durations = Durations()
        self.count = self.late = 0
        self._ended_s = math.inf

    def add(self, woke_s: float, ended_s: float) -> None:
        self.durations.add(ended_s - woke_s)
        self.count += 1
        self.late += ended_s - woke_s > TICK_S or ended_s - self._ended_s > _LONGEST_GAP_S
        self._ended_s = ended_s
