"""The textbook controller, to compare others with: PD on the load's place plus sway feedback; settle, then lower."""

from typing import NamedTuple

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.planners.planner import DROP_WINDOW_S, Plan, Sway, corner_error_m


class Gains(NamedTuple):
    """`place` and `sway` are in units of the pendulum's frequency, so they follow the rope length."""

    place: float
    rate: float
    sway: float
    settled_m: float  # the amplitude, at a 40 ft box's corner, below which it starts to lower


TUNED = Gains(place=1.8, rate=2.0, sway=1.667, settled_m=0.056)  # by sim/tuning.py


class BaselinePlanner:
    def __init__(self, _crane: Crane, gains: Gains = TUNED) -> None:
        self._gains = gains
        self._settled = False

    def plan(self, sway: Sway) -> Plan:
        gains, radps = self._gains, sway.frequencies_radps
        speeds = radps * (gains.sway * (sway.place - sway.rest) - gains.place * sway.place) - gains.rate * sway.rate
        self._settled |= corner_error_m(40, np.hypot(sway.place, sway.rate / radps)[None]) < gains.settled_m
        # With no model to look ahead by, it expects the load to drift on as it is.
        forecast = sway.place + DROP_WINDOW_S[0] * sway.rate[None]
        return Plan(speeds, forecast, may_lower=self._settled, waits_for_lull=False)
