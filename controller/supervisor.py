"""The rules of a move: which events are standing, and when a stage is complete."""

import math
from collections.abc import Iterator

from cranepilot.controller import doubts
from cranepilot.controller.drop import DropGate, is_hovering
from cranepilot.controller.events import FOR_THE_OPERATOR, RESPONSES, Action, Event, Notice
from cranepilot.controller.hazards import hazard
from cranepilot.controller.hoist import last_call_m
from cranepilot.controller.identity import Identity
from cranepilot.controller.machine import FINAL, MoveMachine
from cranepilot.controller.planners.planner import Plan, corner_error_m
from cranepilot.controller.senses import WATCHING, Senses
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.task import Task
from cranepilot.controller.tick import Inputs
from cranepilot.controller.track import Track
from cranepilot.hal.codec import TIMEOUT_S
from cranepilot.hal.messages import Job, Locks, State, Status

_SEATING_S = 0.7  # from slack ropes to four pins
_ARRIVED_M = 0.02
_LONGEST_RETREAT_S = 15.0
_TOLD_TO_PLC = (Event.READING_NUMBER, *FOR_THE_OPERATOR, Event.CARRYING, Event.TELESCOPING)
_ENDINGS = {Job.PICK: Event.LOCKED, Job.LIFT: Event.LIFTED, Job.STACK: Event.RELEASED, Job.CARRY: Event.RELEASED}


class Supervisor:
    def __init__(self, settings: PilotSettings) -> None:
        self._settings, self._auto = settings, settings.mode == "auto"
        self.machine = MoveMachine(settings.hold_timeout_s if self._auto else math.inf, settings.override_timeout_s)
        self.identity = Identity(settings)
        self.task: Task | None = None  # from when the move begins
        self.retreat_rope_m = 0.0
        self._drop = DropGate(settings)
        self._standing: list[Notice] = []
        self._now_s = self._started_s = self._taut_s = self._pressed_s = self._slack_rope_m = 0.0
        self._trying_since_s = math.inf
        self._misses = 0

    def step(self, inputs: Inputs, senses: Senses | None, plan: Plan | None) -> tuple[Notice, ...]:
        """Move the machine on. Returns the events that began."""
        pause_s = inputs.time_s - self._now_s
        stall = f"this controller stood still for {pause_s:.1f} s" if self.task and pause_s > TIMEOUT_S else ""
        self._now_s = inputs.time_s
        if self.machine.state in FINAL:
            return ()
        self.identity.update(inputs, senses.track if senses else None)
        if inputs.status:
            notices = self._step_on_status(inputs.status.message, senses, plan, inputs.camera_problem, stall)
        else:
            notices = self._step_in_silence(stall or inputs.link_problem)
        if not self._auto and (number := self.identity.notice):
            notices.insert(0, number)  # the person locks, so there is nothing to hold
        known, self._standing = {notice.event for notice in self._standing}, notices
        return tuple(notice for notice in notices if notice.event not in known)

    @property
    def notices(self) -> tuple[Notice, ...]:
        """The cause of a hold, a retreat or a fault, and then what else is worth knowing."""
        cause = self.machine.cause
        if self.machine.state is State.FAULT and cause:
            return (cause,)
        told = None if self._auto else self.identity.notice
        standing = tuple(notice for notice in self._standing if notice.action is Action.INFORM or notice == told)
        return (cause, *standing) if cause else standing

    @property
    def event_code(self) -> int:
        """For the PLC: the cause of a stop or, in advisory mode, why it should not lock or has no offset."""
        if cause := self.machine.cause:
            return cause.event
        return next((each.event for each in self._standing if each.event in _TOLD_TO_PLC), 0) if not self._auto else 0

    @property
    def giving_up(self) -> bool:
        """It has waited too long for a lull, and climbs clear before it stops steering."""
        return self._auto and self._now_s - self._trying_since_s > self._settings.patience_s

    @property
    def sinking(self) -> bool:
        return self._drop.open

    @property
    def _stage_s(self) -> float:
        return self._now_s - self.machine.entered_s

    def _step_in_silence(self, why: str) -> list[Notice]:
        waiting = self.machine.state is State.IDLE or not self._auto
        notices = [Notice(Event.WAITING_FOR_PLC if waiting else Event.LINK_STALE, why)]
        self.machine.step(notices, False, self._now_s)
        if self.machine.state is State.ALIGN:
            self.machine.look_again(self._now_s)
        return notices

    def _step_on_status(
        self, status: Status, senses: Senses | None, plan: Plan | None, camera_problem: str, stall: str
    ) -> list[Notice]:
        machine, before, now_s = self.machine, self.machine.state, self._now_s
        task = self.task or Task.asked(status, self._settings)
        if status.slack_rope:
            self._slack_rope_m = status.rope_m
        else:
            self._taut_s = now_s
        if status.landed_pins:
            self._pressed_s = now_s
        forecast_mm = 1000 * corner_error_m(task.size_ft, plan.forecast) if plan else math.inf

        notices = list(self._crane_notices(task, status, stall))
        if senses and self._auto:
            if found := hazard(self._settings, before, status, senses, self.giving_up, now_s):
                notices.append(found)
            notices += self._number_notices()
        elif senses and doubts.sight_not_expected(status, senses, camera_problem):
            machine.look_again(now_s)
        if task.has_no_advice(status):
            notices.append(Notice(Event.CARRYING))
        elif senses and before in WATCHING:
            notices += self._vision_notices(senses.track, forecast_mm, camera_problem)

        if senses and machine.state is State.DESCEND:
            if self._free_to_drop(senses):
                self._drop.judge(status, senses.track, forecast_mm, plan is None or plan.waits_for_lull, now_s)
            else:
                self._drop.open = False
        complete = self._stage_complete(status, senses) if senses else self._asked(task, status)
        machine.step(notices, complete, now_s, task.job)
        if machine.state is not before:
            notices += self._enter(before, task, status, senses.room.clear_m if senses else 0.0)
        return notices

    def _asked(self, task: Task, status: Status) -> bool:
        if not self._auto:
            return status.size_ft != 0
        return status.job is task.job is not Job.NONE and status.consent and not status.taken_over

    def _crane_notices(self, task: Task, status: Status, stall: str) -> Iterator[Notice]:
        settings, state = self._settings, self.machine.state
        touching = status.landed_pins or status.slack_rope
        locks = Locks.LOCKED if task.stacking or state in (State.TRIAL, State.HOIST) else Locks.UNLOCKED
        if not self._asked(task, status):
            if not self._auto:
                yield Notice(Event.TELESCOPING)
            elif state is not State.IDLE:
                yield Notice(_taken_over(status) or Event.CONSENT_WITHDRAWN, stall)
            else:
                yield Notice(Event.WAITING_FOR_CONSENT, RESPONSES[cause].what if (cause := _taken_over(status)) else "")
        elif misfit := task.misfit(status):
            yield Notice(Event.BAD_STATUS, misfit)
        elif not self._auto:
            return
        elif state in (State.LOCK, State.UNLOCK):
            if not status.seated:
                yield Notice(Event.UNSEATED)
            elif self._stage_s > settings.lock_timeout_s:
                yield Notice(Event.LOCKS_STUCK)
        elif status.locks is not locks or (touching and state not in (State.LAND, State.RETREAT, State.TRIAL)):
            touch = "a landed pin is pressed" if status.landed_pins else "the ropes are slack"
            yield Notice(Event.NOT_READY, touch if status.locks is locks else f"it should be {locks.name.lower()}")
        elif state is State.LAND:
            overdue = self._now_s - self._taut_s > _SEATING_S or self._stage_s > settings.land_timeout_s
            if overdue and not status.seated:
                yield Notice(Event.MISSED)
        elif state is State.RETREAT and not self._retreated(status) and self._stage_s < _LONGEST_RETREAT_S:
            return  # however late it is, the spreader comes off the castings first
        elif state is State.RETREAT and self._misses >= settings.attempts:
            yield Notice(Event.OUT_OF_ATTEMPTS)
        elif state is not State.IDLE and self._now_s - self._started_s > settings.move_timeout_s:
            yield Notice(Event.OUT_OF_TIME)

    def _number_notices(self) -> Iterator[Notice]:
        """The number is settled from high up, where it can be read and where a hold harms nothing."""
        state, notice = self.machine.state, self.identity.notice
        if notice and state is State.LAND:
            yield Notice(Event.NUMBER_CHANGED)
        elif notice and state in (State.ALIGN, State.DESCEND, State.HOLD):
            if notice.action is Action.HOLD:  # waiting for a person spends none of the time that the landing has
                self._started_s = self._trying_since_s = self._now_s
            yield notice

    def _vision_notices(self, track: Track, forecast_mm: float, camera_problem: str) -> Iterator[Notice]:
        settings, state = self._settings, self.machine.state
        notices: list[Notice] = []
        if state is State.ACQUIRE:
            notices += doubts.while_searching(settings, track, camera_problem, self._stage_s)
        # The drives must not start if a failed camera would stop them a tick later.
        if state is not State.ACQUIRE or (self._auto and camera_problem and track.settled):
            seating = self._now_s - self._pressed_s <= _SEATING_S
            notices += doubts.while_tracking(settings, state, track, camera_problem, forecast_mm, seating)
        for notice in notices:
            # A hold ends by itself, which must not follow a camera's failure.
            failed = self._auto and camera_problem and notice.action is Action.HOLD
            yield Notice(Event.CAMERAS_LOST, camera_problem) if failed else notice

    def _free_to_drop(self, senses: Senses) -> bool:
        gauged = senses.gauge.ready or not senses.close_set
        held_up = senses.room.floor_m or self.giving_up
        return is_hovering(self._settings, senses.track) and gauged and not held_up and self.identity.allows_locking

    def _stage_complete(self, status: Status, senses: Senses) -> bool:
        track = senses.track
        match self.machine.state:
            case State.ACQUIRE | State.HOLD:
                return track.settled
            case State.ALIGN:
                error_mm = track.estimate.offset.corner_error_m * 1000 if track.estimate else math.inf
                return self._auto and error_mm < self._settings.descend_within_mm
            case State.DESCEND:
                below_m = last_call_m(self._settings, track.load is not None)
                return self.sinking and track.estimate is not None and track.estimate.gap_m < below_m
            case State.LAND:
                return status.seated
            case State.LOCK:
                return status.locks is Locks.LOCKED
            case State.UNLOCK:
                return status.locks is Locks.UNLOCKED
            case State.TRIAL:
                return self._slack_rope_m - status.rope_m > self._settings.trial_m
            case State.HOIST:
                return status.rope_m < status.clear_rope_m + _ARRIVED_M
            case State.TRAVEL:
                return senses.transit is not None and senses.transit.arrived
            case _:
                return self._retreated(status)

    def _retreated(self, status: Status) -> bool:
        return status.rope_m < self.retreat_rope_m + _ARRIVED_M

    def _enter(self, before: State, task: Task, status: Status, clear_m: float) -> Iterator[Notice]:
        state = self.machine.state
        self._drop.open = False
        if before is State.IDLE:
            self.task, self._settings, self._started_s = task, task.settings, self._now_s
            self._drop = DropGate(self._settings)
        elif state is State.ALIGN:
            self._trying_since_s = min(self._trying_since_s, self._now_s)
        elif state is State.LAND:
            self._trying_since_s = math.inf
            self.retreat_rope_m = status.rope_m - (
                max(self._settings.retreat_m, clear_m) - last_call_m(self._settings, task.stacking)
            )
        elif state is State.RETREAT:
            self._misses += 1
            self._drop = DropGate(self._settings)
        elif state is State.DONE:
            yield Notice(_ENDINGS[task.job])


def _taken_over(status: Status) -> Event | None:
    if status.emergency_stop:
        return Event.EMERGENCY_STOP
    if status.joystick_override:
        return Event.JOYSTICK_OVERRIDE
    return Event.OWN_ANTI_SWAY if status.own_anti_sway else None
