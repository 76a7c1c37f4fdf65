"""How hard the wind blows along the box. Its mean lean looks like the encoders' origin, but its gusts give it away."""

import math
from collections import deque

from cranepilot.controller.settings import TICK_S

_WATCH_S, _LAG_S = 8.0, 1.0
_LAG_TICKS = round(_LAG_S / TICK_S)


class GustGauge:
    def __init__(self) -> None:
        self._leans_m: deque[float] = deque(maxlen=_LAG_TICKS)
        self._changes_m2: deque[float] = deque(maxlen=round(2 * _WATCH_S / TICK_S))

    def watch(self, lean_m: float | None) -> None:
        """Call in every tick, with the lean from any origin, or None while that is not known well."""
        if lean_m is None:
            self._leans_m.clear()
            return
        if len(self._leans_m) == _LAG_TICKS:
            self._changes_m2.append((lean_m - self._leans_m[0]) ** 2)
        self._leans_m.append(lean_m)

    @property
    def ready(self) -> bool:
        return len(self._changes_m2) * TICK_S >= _WATCH_S - _LAG_S

    @property
    def gusts_m(self) -> float:
        """By how much the lean typically changes in a second; infinite until it has watched for long enough."""
        return math.sqrt(sum(self._changes_m2) / len(self._changes_m2)) if self.ready else math.inf
