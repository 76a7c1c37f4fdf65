"""How late the drives answer. A polling PLC or a gateway adds a delay that no data sheet gives, and no clock shows."""

import math
from collections import deque

from cranepilot.controller.crane import Crane
from cranepilot.controller.settings import TICK_S
from cranepilot.hal.messages import Speeds

_EXTRA_TICKS = (0, 2, 3, 4, 5)  # a single one does no harm, and is hard to tell from none
_TURNING_MPS = 0.02  # a slower drive may be held by its brake or its dead band
_KEPT = 0.99
# It changes its mind only for a delay that leaves under this share of the misfit, and of a misfit that matters.
_BETTER_SHARE, _LEAST_MISFIT_M2PS2 = 0.35, 1e-3


class AnswerDelay:
    """Finds which of the recent set-points best explains each change in the gantry's and the trolley's speeds."""

    def __init__(self, crane: Crane) -> None:
        self.ticks = round(crane.command_delay_s / TICK_S)
        self._response = -math.expm1(-TICK_S / crane.drive_lag_s)
        self._top_changes = [(axis, TICK_S * crane.top_accelerations[axis]) for axis in (0, 1)]
        count = self.ticks + _EXTRA_TICKS[-1] + 1
        self._sent: deque[Speeds] = deque([(0.0, 0.0, 0.0, 0.0)] * count, maxlen=count)  # the newest first
        self._misfits = {self.ticks + extra: 0.0 for extra in _EXTRA_TICKS}
        self._speeds: Speeds | None = None

    def watch(self, speeds: Speeds, sent: Speeds) -> None:
        """Call in every tick, with what the PLC reported and what was then sent."""
        misfits, before, self._speeds = self._misfits, self._speeds, speeds
        if before and (turning := [each for each in self._top_changes if abs(before[each[0]]) > _TURNING_MPS]):
            for ticks, misfit in misfits.items():
                misfit *= _KEPT
                for axis, top in turning:
                    change = (self._sent[ticks][axis] - before[axis]) * self._response
                    change = top if change > top else -top if change < -top else change
                    misfit += (speeds[axis] - before[axis] - change) ** 2
                misfits[ticks] = misfit
            present, best = misfits[self.ticks], min(misfits, key=misfits.__getitem__)
            if present > _LEAST_MISFIT_M2PS2 and misfits[best] < _BETTER_SHARE * present:
                self.ticks = best
        self._sent.appendleft(sent)
