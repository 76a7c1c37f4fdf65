"""Real time for the loop, with its ticks drawn into step with the cameras, so that a new frame does not wait."""

from collections.abc import Callable

from cranepilot.controller.settings import TICK_S
from cranepilot.hal.clock import Clock

_POLL_S = 0.001
_MOST_PULL_S = 0.001  # of each tick's due time, which with the jumps keeps the rate within 4% of its own
_EARLY_S, _LATE_S = 0.6 * TICK_S, 0.4 * TICK_S
# Ticks that have fallen a frame behind would take seconds to be pulled back, so now and then one may jump ahead.
_MOST_JUMPS, _TICKS_PER_JUMP = 3.0, 50


class PacedClock:
    """A `Clock` that keeps its own timetable, and wakes up to half a tick early or late to meet the frames."""

    def __init__(self, clock: Clock, frames_ready: Callable[[], bool]) -> None:
        self._clock, self._frames_ready = clock, frames_ready
        self._due_s = self.woke_s = clock.now_s()
        self._jumps = _MOST_JUMPS

    def now_s(self) -> float:
        return self._clock.now_s()

    def wait_until(self, time_s: float) -> None:
        clock = self._clock
        self._due_s = due_s = max(self._due_s + TICK_S, clock.now_s())
        self._jumps = min(self._jumps + 1 / _TICKS_PER_JUMP, _MOST_JUMPS)
        if self._jumps < 1:
            clock.wait_until(due_s - _EARLY_S)
        while not self._frames_ready() and clock.now_s() < due_s + _LATE_S:
            clock.wait_until(clock.now_s() + _POLL_S)
        self.woke_s = clock.now_s()
        if self._jumps >= 1 and self.woke_s < due_s - _EARLY_S:
            self._due_s, self._jumps = self.woke_s, self._jumps - 1
        else:
            self._due_s += min(max(self.woke_s - due_s, -_MOST_PULL_S), _MOST_PULL_S)
