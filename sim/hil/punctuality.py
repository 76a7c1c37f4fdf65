"""Whether this computer kept real time. If it did not, a bad ending says nothing about the controller."""

from cranepilot.sim.cameras import FRAME_S
from cranepilot.sim.hil.feeds import Progress

# Beyond these, the link's time-out and the pilot's wait for a sighting come within reach.
_MOST_LAG_S, _MOST_GAP_S, _MOST_MISSED_SHARE = 0.05, 0.14, 0.1


class Punctuality:
    def __init__(self, start_s: float, delay_s: float) -> None:
        self._start_s, self._now_s, self._delay_s = start_s, start_s, delay_s
        self.lag_s = 0.0  # the most by which the physics and the PLC's scan fell behind
        self._gap_s, self._sent_s = 0.0, start_s + delay_s
        self._frames = 0

    def note_step(self, due_s: float, now_s: float) -> None:
        self.lag_s, self._now_s = max(self.lag_s, now_s - due_s), now_s
        self._gap_s = max(self._gap_s, now_s - self._sent_s - FRAME_S)  # news of a frame waits for the next shot

    def note_frames(self, progress: Progress) -> None:
        if progress.exposed_s >= self._start_s:
            self._frames += progress.sent_s - progress.exposed_s < self._delay_s + FRAME_S
            self._gap_s, self._sent_s = max(self._gap_s, progress.sent_s - self._sent_s), progress.sent_s

    @property
    def missed_share(self) -> float:
        """Of the frames due: skipped, or late by a whole frame."""
        due = int((self._now_s - self._start_s) / FRAME_S) - 1
        return max(0.0, 1 - self._frames / due) if due > 0 else 0.0

    @property
    def complaint(self) -> str:
        """Empty if it kept up."""
        faults = {
            f"the yard fell {1000 * self.lag_s:.0f} ms behind": self.lag_s > _MOST_LAG_S,
            f"pictures stalled for {1000 * self._gap_s:.0f} ms": self._gap_s > _MOST_GAP_S,
            f"{self.missed_share:.0%} of the frames were missed": self.missed_share > _MOST_MISSED_SHARE,
        }
        found = ", ".join(text for text, so in faults.items() if so)
        return found and f"This computer did not keep real time: {found}. Stop other work, or use fewer cameras"
