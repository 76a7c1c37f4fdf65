"""Making late or worn drives look like good ones to any planner: looking past a delay, and pulsing over a dead band."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.delay import AnswerDelay
from cranepilot.controller.planners.planner import SWAYING, Plan, Planner, Sway
from cranepilot.controller.settings import TICK_S
from cranepilot.core.arrays import Floats

_BAND_MARGIN = 1.2  # for a dead band that is wider than its data sheet


class Compensated:
    def __init__(self, planner: Planner, crane: Crane, delay: AnswerDelay) -> None:
        self._planner, self._delay, self._has_band = planner, delay, crane.dead_band_share > 0
        self._bands = _BAND_MARGIN * crane.dead_band_share * np.array(crane.top_speeds)[SWAYING]
        self._top_changes = TICK_S * np.array(crane.top_accelerations)[SWAYING]
        self._response = -math.expm1(-TICK_S / crane.drive_lag_s)
        self._on_the_way: deque[Floats] = deque()
        self._owed = np.zeros(3)

    def plan(self, sway: Sway) -> Plan:
        while len(self._on_the_way) > self._delay.ticks:
            self._on_the_way.popleft()
        plan = self._planner.plan(self._once_heard(sway) if self._on_the_way else sway)
        if self._has_band:
            plan = self._pulsed(plan)
        self._on_the_way.append(plan.speeds)
        return plan

    def _pulsed(self, plan: Plan) -> Plan:
        """What is too slow to send now is owed, and goes out in a later pulse."""
        wanted = plan.speeds + self._owed
        size = np.abs(wanted)
        speeds = np.where(size < self._bands / 2, 0.0, np.copysign(np.maximum(size, self._bands), wanted))
        self._owed = wanted - speeds
        return replace(plan, speeds=speeds)

    def _once_heard(self, sway: Sway) -> Sway:
        """The sway by the time that the drives hear the next set-point."""
        place, rate, rest, speeds = sway.place, sway.rate, sway.rest, sway.drive_speeds
        for set_points in self._on_the_way:
            change = np.clip((set_points - speeds) * self._response, -self._top_changes, self._top_changes)
            pull = sway.frequencies_radps**2 * (rest - place + (speeds - rate) * TICK_S / 2)
            place, rate = place + (rate + pull * TICK_S / 2) * TICK_S, rate + pull * TICK_S
            rest, speeds = rest + (speeds + change / 2) * TICK_S, speeds + change
        return Sway(place, rate, rest, speeds, sway.frequencies_radps)
