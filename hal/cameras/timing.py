"""When each frame would have arrived had nothing held it up, so that a backlog keeps its true age."""

import statistics
from collections import deque

_CLOCK_ERROR = 0.01  # how much slower than ours a camera's time stamps may run
_PERIOD_ERROR = 0.1  # the same for a period that is only estimated
_LEAST_PERIODS = 4
_BURST_GAP_S = 0.005  # no camera is this fast: such frames were queued together


class Timetable:
    """The quickest frames set the timetable, and every other frame is late against it."""

    def __init__(self) -> None:
        self._last: tuple[float, float | None] | None = None
        self._due_s = 0.0
        self._gaps_s: deque[float] = deque(maxlen=3)
        self._periods_s: deque[float] = deque(maxlen=40)
        self._catching_up = False

    def due_s(self, arrival_s: float, stamp_s: float | None) -> float:
        """`stamp_s` is the camera's own time for the frame, from any origin."""
        last, self._last = self._last, (arrival_s, stamp_s)
        if last is None:
            self._due_s = arrival_s
        elif stamp_s is not None and last[1] is not None and stamp_s > last[1]:
            self._due_s = min(arrival_s, self._due_s + (stamp_s - last[1]) * (1 + _CLOCK_ERROR))
        else:
            self._due_s = self._by_cadence(arrival_s, arrival_s - last[0])
        return self._due_s

    def _by_cadence(self, arrival_s: float, gap_s: float) -> float:
        """Without stamps, frames are taken to be a period apart until they come evenly: then no queue is left."""
        gaps_s, periods_s = self._gaps_s, self._periods_s
        gaps_s.append(gap_s)
        due_s = arrival_s
        if len(periods_s) >= _LEAST_PERIODS:
            period_s = statistics.fmean(periods_s)
            if min(gaps_s) < max(0.85 * period_s, 0.7 * max(gaps_s)):
                due_s = min(arrival_s, self._due_s + period_s * (1 + _PERIOD_ERROR))
            # A stall and the rush after it say nothing of the camera's rate.
            self._catching_up = due_s < arrival_s and (self._catching_up or gap_s > 3 * period_s)
        if gap_s > _BURST_GAP_S and not self._catching_up:
            periods_s.append(gap_s)
        return due_s
