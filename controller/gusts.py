"""How hard the wind blows along the box. Its mean lean looks like the encoders' origin, but its gusts give it away."""

import math
from collections import deque

import numpy as np

from cranepilot.controller.settings import TICK_S

# Gusts are slow and the cameras' noise is quick, so it compares averages that lie a little apart.
_WATCH_TICKS, _AVERAGE_TICKS, _APART_TICKS = (round(span_s / TICK_S) for span_s in (12.0, 1.5, 2.0))


class GustGauge:
    def __init__(self) -> None:
        self._leans_m: deque[float] = deque(maxlen=2 * _WATCH_TICKS)

    def watch(self, lean_m: float) -> None:
        """Call in every tick in which the lean, from any origin, is known well."""
        self._leans_m.append(lean_m)

    def restart(self) -> None:
        """A new track has a new origin."""
        self._leans_m.clear()

    @property
    def ready(self) -> bool:
        return len(self._leans_m) >= _WATCH_TICKS

    @property
    def gusts_m(self) -> float:
        """By how much the lean typically changes in two seconds; infinite until it has watched for long enough."""
        if not self.ready:
            return math.inf
        averages_m = np.convolve(self._leans_m, np.ones(_AVERAGE_TICKS) / _AVERAGE_TICKS, "valid")
        return math.sqrt(np.mean((averages_m[_APART_TICKS:] - averages_m[:-_APART_TICKS]) ** 2))
