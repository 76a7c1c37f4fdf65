"""When a move is over, and why. After a fault the pilot may be down, or back in idle with nothing to say."""

import math

from cranepilot.controller.machine import FINAL
from cranepilot.controller.tick import Tick
from cranepilot.hal.messages import State

OUT_OF_TOLERANCE = "The pilot took the move for done, but the box is out of tolerance"
OUT_OF_TIME = "Ran out of time"
OUT_OF_ATTEMPTS = "No attempt seated the spreader"
SILENT = "The controller stopped answering"


class Ending:
    def __init__(self) -> None:
        self.state: State | None = None  # done or fault, unless another move has begun since
        self.since_s: float | None = None  # when the crane came to rest with no move under way
        self._reason, self._person_ended_s = "", math.inf

    def note(self, tick: Tick | None, at_rest: bool, now_s: float, faulted: bool, restarted: bool) -> None:
        """`tick` is None while the controller is down."""
        waiting = faulted and (tick is None or tick.state is State.IDLE)
        if tick and not waiting:
            self.state, self._reason = tick.state if tick.state in FINAL else None, tick.reason
        elif self.state is None:
            self._reason = self._idle_reason(tick, restarted)
        if not (at_rest and (self.state or waiting)):
            self.since_s = None
        elif self.since_s is None:
            self.since_s = now_s

    def note_person(self, done: bool, out_of_attempts: bool, now_s: float) -> None:
        """An advisory pilot never ends a move, so the referee does. Call it after `note`."""
        if done or out_of_attempts:
            self._person_ended_s = min(self._person_ended_s, now_s)
            self.since_s, self._reason = self._person_ended_s, OUT_OF_ATTEMPTS

    @property
    def reason(self) -> str:
        """For a move that the referee does not find done."""
        if self.state is State.DONE:
            return OUT_OF_TOLERANCE
        return self._reason or OUT_OF_TIME

    def _idle_reason(self, tick: Tick | None, restarted: bool) -> str:
        if tick is None:
            return SILENT
        if restarted:
            return "The controller restarted. Let go and ask again"
        return tick.events[-1].text if tick.events else self._reason
