"""The stages of a move and the ways between them. Nothing leaves `done` or `fault`: a new move gets a new machine."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from transitions import Machine

from cranepilot.controller.events import FOR_THE_OPERATOR, Action, Notice
from cranepilot.hal.messages import Job, State

FINAL = (State.DONE, State.FAULT)
_LANDING = (State.ACQUIRE, State.ALIGN, State.DESCEND, State.LAND)
_STAGES = {
    Job.PICK: (State.IDLE, *_LANDING, State.LOCK, State.DONE),
    Job.LIFT: (State.IDLE, *_LANDING, State.LOCK, State.TRIAL, State.HOIST, State.DONE),
    Job.STACK: (State.IDLE, *_LANDING, State.UNLOCK, State.DONE),
    Job.CARRY: (State.IDLE, State.HOIST, State.TRAVEL, *_LANDING, State.UNLOCK, State.DONE),
}
# A job's name is the trigger that leads on through its stages.
_TRANSITIONS: list[Any] = [
    *([job.name.lower(), *step] for job, stages in _STAGES.items() for step in pairwise(stages)),
    *([job.name.lower(), [State.HOLD, State.RETREAT], State.ACQUIRE] for job in _STAGES),
    ["hold", [State.ALIGN, State.DESCEND, State.LAND], State.HOLD],
    ["search", [State.ALIGN, State.HOLD], State.ACQUIRE],
    ["retreat", State.LAND, State.RETREAT],
    ["fault", [state for state in State if state not in FINAL], State.FAULT],
]


class MoveMachine:
    state: State

    def __init__(self, hold_timeout_s: float, override_timeout_s: float = math.inf) -> None:
        self._machine = Machine(self, State, State.IDLE, _TRANSITIONS, auto_transitions=False)
        self._hold_timeout_s, self._override_timeout_s = hold_timeout_s, override_timeout_s
        self.entered_s = 0.0
        self.cause: Notice | None = None  # why it is in hold, retreat or fault

    def step(self, notices: Sequence[Notice], stage_complete: bool, now_s: float, job: Job = Job.PICK) -> None:
        """Make at most one transition: for the worst notice if there is one, or else onwards."""
        worst = max((notice for notice in notices if notice.action), key=lambda notice: notice.action, default=None)
        if worst is None:
            if stage_complete:
                self._fire(job.name.lower(), None, now_s)
        elif self.state is State.HOLD and worst.action is Action.HOLD:
            self._keep_holding(worst, now_s)
        else:
            self._fire(worst.action.name.lower(), worst, now_s)

    def look_again(self, now_s: float) -> None:
        """Look for a target again, after losing it for a reason that is no trouble."""
        self._fire("search", None, now_s)

    def _keep_holding(self, worst: Notice, now_s: float) -> None:
        deciding, was_deciding = (
            notice is not None and notice.event in FOR_THE_OPERATOR for notice in (worst, self.cause)
        )
        if deciding != was_deciding:
            self.entered_s = now_s
        if deciding or was_deciding:
            self.cause = worst
        if now_s - self.entered_s > (self._override_timeout_s if deciding else self._hold_timeout_s):
            self._fire("fault", worst, now_s)

    def _fire(self, trigger: str, cause: Notice | None, now_s: float) -> None:
        if trigger in self._machine.get_triggers(self.state.name):
            self._machine.dispatch(trigger)
            self.entered_s, self.cause = now_s, cause
