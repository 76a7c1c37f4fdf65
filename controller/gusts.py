"""How hard the wind blows. Its mean lean looks like the encoders' origin, but its gusts give it away."""

from collections import deque

import numpy as np

from cranepilot.controller.settings import TICK_S
from cranepilot.core.arrays import Floats

# Gusts are slow and the cameras' noise is quick, so it compares averages that lie a little apart.
_WATCH_TICKS, _AVERAGE_TICKS, _APART_TICKS = (round(span_s / TICK_S) for span_s in (12.0, 1.5, 2.0))


class GustGauge:
    def __init__(self) -> None:
        self._leans_m: deque[Floats] = deque(maxlen=2 * _WATCH_TICKS)

    def watch(self, lean_m: Floats) -> None:
        """Call in every tick in which the lean along and across, from any origin, is known well."""
        self._leans_m.append(lean_m)

    def restart(self) -> None:
        """A new track has a new origin."""
        self._leans_m.clear()

    @property
    def ready(self) -> bool:
        return len(self._leans_m) >= _WATCH_TICKS

    @property
    def gusts_m(self) -> Floats:
        """By how much the lean typically changes in two seconds; infinite until it has watched for long enough."""
        if not self.ready:
            return np.full(2, np.inf)
        sums_m = np.cumsum(self._leans_m, axis=0)
        averages_m = (sums_m[_AVERAGE_TICKS:] - sums_m[:-_AVERAGE_TICKS]) / _AVERAGE_TICKS
        gusts_m: Floats = np.sqrt(np.mean((averages_m[_APART_TICKS:] - averages_m[:-_APART_TICKS]) ** 2, axis=0))
        return gusts_m
