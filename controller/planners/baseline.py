"""The textbook controller, to compare others with: PD on the load's place plus sway feedback; settle, then lower."""

from typing import NamedTuple

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.planners.planner import DROP_WINDOW_S, Plan, Sway


class Gains(NamedTuple):
    """`place` and `sway` are in units of the pendulum's frequency, so they follow the rope length."""

    place: float = 0.7
    rate: float = 0.7
    sway: float = 1.6
    settled_m: float = 0.05  # the amplitude below which it starts to lower


TUNED = Gains()


class BaselinePlanner:
    def __init__(self, _crane: Crane, gains: Gains = TUNED) -> None:
        self._gains = gains
        self._settled = False

    def plan(self, sway: Sway) -> Plan:
        gains, radps = self._gains, sway.frequencies_radps
        speeds = radps * (gains.sway * (sway.place - sway.rest) - gains.place * sway.place) - gains.rate * sway.rate
        self._settled |= bool(np.linalg.norm([sway.place[:2], (sway.rate / radps)[:2]]) < gains.settled_m)
        # With no model to look ahead by, it expects the load to drift on as it is.
        return Plan(speeds, sway.place + DROP_WINDOW_S[0] * sway.rate[None], may_lower=self._settled)
