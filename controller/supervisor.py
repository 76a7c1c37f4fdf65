"""The rules of a move: which events are standing, and when a stage is complete."""

import math
from collections.abc import Iterator

from cranepilot.controller.events import FOR_THE_OPERATOR, RESPONSES, Action, Event, Notice
from cranepilot.controller.hoist import last_call_m
from cranepilot.controller.identity import Identity
from cranepilot.controller.machine import FINAL, MoveMachine
from cranepilot.controller.planners.planner import Plan, corner_error_m
from cranepilot.controller.senses import IN_TRANSIT, WATCHING, Senses
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.task import Task
from cranepilot.controller.tick import Inputs
from cranepilot.controller.track import Track
from cranepilot.hal.codec import TIMEOUT_S
from cranepilot.hal.messages import Job, Locks, Quality, State, Status

_FAR_END_UNSEEN_S = 1.0
_HOVER_BAND_M = 0.1
_STAYS_OPEN_MM = 1.5  # so that noise does not make the hoist chatter
_SEATING_S = 0.7  # from slack ropes to four pins
_ARRIVED_M = 0.02
_LONGEST_RETREAT_S = 15.0
_GAP_SIGMA_M = 0.025  # the most doubt about a carried box's height above the target
_SWAY_SILENT_S = 0.3
_CALM_S = 0.5
# Of the gap to the next box in line. The sway sensor's bias hides a small lean, so the gusts count too.
_LEAN_SHARE, _GUST_SHARE = 0.6, 0.014
_TOLD_TO_PLC = (Event.READING_NUMBER, *FOR_THE_OPERATOR, Event.CARRYING, Event.TELESCOPING)
_NOTHING_THERE = ("no lockholes", "fewer than two")  # how a search's reason begins unless it has rejected a box
_ENDINGS = {Job.PICK: Event.LOCKED, Job.LIFT: Event.LIFTED, Job.STACK: Event.RELEASED, Job.CARRY: Event.RELEASED}


class Supervisor:
    def __init__(self, settings: PilotSettings) -> None:
        self._settings, self._auto = settings, settings.mode == "auto"
        self.machine = MoveMachine(settings.hold_timeout_s if self._auto else math.inf, settings.override_timeout_s)
        self.identity = Identity(settings)
        self.task: Task | None = None  # from when the move begins
        self.retreat_rope_m = 0.0
        self.sinking = False  # whether the drop gate is open; down to the last call, it can close again
        self._standing: list[Notice] = []
        self._now_s = self._started_s = self._taut_s = self._pressed_s = self._slack_rope_m = 0.0
        self._hovering_since_s = self._trying_since_s = math.inf
        self._misses = 0

    def step(self, inputs: Inputs, senses: Senses | None, plan: Plan | None) -> tuple[Notice, ...]:
        """Move the machine on. Returns the events that began."""
        pause_s = inputs.time_s - self._now_s
        stall = f"this controller stood still for {pause_s:.1f} s" if self.task and pause_s > TIMEOUT_S else ""
        machine, before, self._now_s = self.machine, self.machine.state, inputs.time_s
        if before in FINAL:
            return ()
        self.identity.update(inputs, senses.track if senses else None)
        if inputs.status is None:
            waiting = before is State.IDLE or not self._auto
            notices = [Notice(Event.WAITING_FOR_PLC if waiting else Event.LINK_STALE, stall or inputs.link_problem)]
            machine.step(notices, False, inputs.time_s)
            if machine.state is State.ALIGN:
                machine.look_again(inputs.time_s)
        else:
            status = inputs.status.message
            task = self.task or Task.asked(status, self._settings)
            if status.slack_rope:
                self._slack_rope_m = status.rope_m
            else:
                self._taut_s = inputs.time_s
            if status.landed_pins:
                self._pressed_s = inputs.time_s
            forecast_mm = 1000 * corner_error_m(task.size_ft, plan.forecast) if plan else math.inf
            notices = list(self._crane_notices(task, status, stall))
            if senses and self._auto:
                notices += self._hazard_notices(status, senses)
                notices += self._number_notices()
            if senses and not self._auto and _sight_not_expected(status, senses, inputs.camera_problem):
                machine.look_again(inputs.time_s)
            if task.has_no_advice(status):
                notices.append(Notice(Event.CARRYING))
            elif senses and before in WATCHING:
                seen = self._vision_notices(senses.track, forecast_mm, inputs.camera_problem)
                notices += [self._hardened(notice, inputs.camera_problem) for notice in seen]
            complete = self._asked(task, status)
            if senses:
                complete = self._stage_complete(status, senses, forecast_mm, plan is None or plan.waits_for_lull)
            machine.step(notices, complete, inputs.time_s, task.job)
            if machine.state is not before:
                notices += self._enter(before, task, status, senses.room.clear_m if senses else 0.0)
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
    def _stage_s(self) -> float:
        return self._now_s - self.machine.entered_s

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

    def _hazard_notices(self, status: Status, senses: Senses) -> Iterator[Notice]:
        state = self.machine.state
        needs_sway = state in IN_TRANSIT or (senses.track.load and state in WATCHING)
        if status.overload:
            yield Notice(Event.OVERLOAD, f"{status.load_kg / 1000:.0f} t")
        elif status.twin_boxes:
            yield Notice(Event.TWIN_BOXES)
        elif (
            (load := senses.track.load)
            and status.landed_pins
            and status.load_kg > self._settings.crane.spreader_kg + load.mass_kg / 2
        ):
            # Taken for a touchdown, it would end the steering and release the box unchecked.
            yield Notice(Event.NOT_READY, "a landed pin is pressed while the box hangs")
        elif senses.room.too_tight:
            yield Notice(Event.NO_ROOM)
        elif (
            self.giving_up
            and (estimate := senses.track.estimate)
            and estimate.gap_m > senses.room.clear_m - _HOVER_BAND_M
        ):
            yield Notice(Event.TOO_WINDY)
        elif needs_sway and (not status.sway_valid or senses.sway_silent_s(self._now_s) > _SWAY_SILENT_S):
            yield Notice(Event.SWAY_LOST)
        elif state is State.TRIAL and status.slack_rope and self._would_swing(status, senses):
            yield Notice(Event.WOULD_SWING)

    def _number_notices(self) -> Iterator[Notice]:
        """The number is settled from high up, where it can be read and where a hold harms nothing."""
        state, notice = self.machine.state, self.identity.notice
        if notice and state is State.LAND:
            yield Notice(Event.NUMBER_CHANGED)
        elif notice and state in (State.ALIGN, State.DESCEND, State.HOLD):
            if notice.action is Action.HOLD:  # waiting for a person spends none of the time that the landing has
                self._started_s = self._trying_since_s = self._now_s
            yield notice

    def _would_swing(self, status: Status, senses: Senses) -> bool:
        """A box catches several times the wind that the spreader did, and swings out as it leaves its seat."""
        gap_m = status.neighbour_gap_m or math.inf
        leaning = 1000 * max(abs(status.sway_x_m), abs(status.sway_y_m)) > self._settings.lift_within_mm
        gusty = senses.close_set and bool(senses.gauge.gusts_m[0] > _GUST_SHARE * gap_m)
        return leaning or gusty or gap_m < self._settings.lift_gap_m or abs(status.sway_x_m) > _LEAN_SHARE * gap_m

    def _vision_notices(self, track: Track, forecast_mm: float, camera_problem: str) -> Iterator[Notice]:
        settings, state, estimate = self._settings, self.machine.state, track.estimate
        why = camera_problem or track.search_reason
        # An end that drops out of sight may be a passing glare, unless a lost camera can be the cause.
        far_end_limit_s = settings.stale_vision_s if camera_problem or track.has_lone_camera else _FAR_END_UNSEEN_S
        if state is State.ACQUIRE:
            if self._auto or not track.hidden:
                helps = not (self._auto or track.search_reason.startswith(_NOTHING_THERE))
                yield Notice(Event.SEARCHING, track.search_reason if helps else "")
            if camera_problem and not self._auto:
                yield Notice(Event.CAMERA_BLIND, camera_problem)
            if self._auto and not estimate and self._stage_s > settings.acquire_timeout_s:
                yield Notice(Event.NO_TARGET, why)
        elif state is State.LAND and track.hidden and estimate is None:
            # The prediction has run out. Holding here would leave the cones resting on the castings.
            if self._now_s - self._pressed_s > _SEATING_S:
                yield Notice(Event.MISSED)
        elif estimate is None:
            yield Notice(Event.OUT_OF_TIME if track.load and track.hidden else Event.VISION_STALE, why)
        elif state is State.LAND:
            # No cone guides a box, so only the estimate can tell that it stands askew.
            if track.set_down and (off_mm := estimate.offset.corner_error_m * 1000) > settings.release_within_mm:
                yield Notice(Event.MISSED, f"{off_mm:.0f} mm off")
            elif track.load and not track.set_down and forecast_mm > settings.abort_beyond_mm:
                yield Notice(Event.DRIFTED)
        elif self._auto and not (track.load or track.hidden) and track.far_end_unseen_s > far_end_limit_s:
            yield Notice(Event.FAR_CORNERS_UNCERTAIN)
        elif self._auto and self._too_uncertain(track):
            yield Notice(Event.OFFSET_UNCERTAIN, f"±{estimate.offset.sigma_m * 1000:.0f} mm")
        elif track.blind_cameras:
            yield Notice(Event.CAMERA_BLIND, camera_problem or ", ".join(track.blind_cameras))

    def _hardened(self, notice: Notice, camera_problem: str) -> Notice:
        """A hold ends by itself, which must not follow a camera's failure."""
        failed = self._auto and camera_problem and notice.action is Action.HOLD
        return Notice(Event.CAMERAS_LOST, camera_problem) if failed else notice

    def _too_uncertain(self, track: Track) -> bool:
        """Judged where the cameras have done all that they can."""
        if track.estimate is None or not (track.hidden if track.load else self._hovering(track) and not track.hidden):
            return False
        doubts_height = track.load is not None and track.estimate.gap_sigma_m > _GAP_SIGMA_M
        return doubts_height or track.estimate.offset.sigma_m * 1000 > self._settings.drop_sigma_mm

    def _stage_complete(self, status: Status, senses: Senses, forecast_mm: float, waits_for_lull: bool) -> bool:
        track = senses.track
        match self.machine.state:
            case State.ACQUIRE | State.HOLD:
                return track.settled
            case State.ALIGN:
                error_mm = track.estimate.offset.corner_error_m * 1000 if track.estimate else math.inf
                return self._auto and error_mm < self._settings.descend_within_mm
            case State.DESCEND:
                gauged = senses.gauge.ready or not senses.close_set
                free = self._hovering(track) and gauged and not senses.room.floor_m and not self.giving_up
                self.sinking = (
                    free and self.identity.allows_locking and self._may_drop(status, track, forecast_mm, waits_for_lull)
                )
                return (
                    self.sinking
                    and track.estimate is not None
                    and track.estimate.gap_m < last_call_m(self._settings, track.load is not None)
                )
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

    def _may_drop(self, status: Status, track: Track, forecast_mm: float, waits_for_lull: bool) -> bool:
        settings, gate_mm = self._settings, self._settings.abort_beyond_mm
        self._hovering_since_s = min(self._hovering_since_s, self._now_s)
        if waits_for_lull:
            widened_mm = settings.drop_within_mm + settings.drop_widening_mmps * (self._now_s - self._hovering_since_s)
            gate_mm = min(widened_mm, settings.drop_widest_mm)
            if self.sinking:
                gate_mm += _STAYS_OPEN_MM
        if track.load and track.estimate and track.estimate.sway:
            # The sway sensor is slow to show a gust, so a box that is passing through is not trusted to stop on cue.
            drift_m = corner_error_m(track.geometry.size_ft, _CALM_S * track.estimate.sway.rate[None])
            forecast_mm = max(forecast_mm, 1000 * drift_m)
            if 1000 * track.estimate.gust_m > settings.stack.gust_within_mm:
                return False
        in_sight = (
            track.quality is Quality.MEASURED or self.sinking
        ) and track.far_end_unseen_s <= settings.stale_vision_s
        return (
            (in_sight or track.behind_load)
            and (self.sinking or -status.hoist_mps <= settings.drop_mps)
            and forecast_mm <= gate_mm
        )

    def _hovering(self, track: Track) -> bool:
        return track.estimate is not None and track.estimate.gap_m < self._settings.hover_m + _HOVER_BAND_M

    def _retreated(self, status: Status) -> bool:
        return status.rope_m < self.retreat_rope_m + _ARRIVED_M

    def _enter(self, before: State, task: Task, status: Status, clear_m: float) -> Iterator[Notice]:
        state = self.machine.state
        self.sinking = False
        if before is State.IDLE:
            self.task, self._settings, self._started_s = task, task.settings, self._now_s
        elif state is State.ALIGN:
            self._trying_since_s = min(self._trying_since_s, self._now_s)
        elif state is State.LAND:
            self._trying_since_s = math.inf
            self.retreat_rope_m = status.rope_m - (
                max(self._settings.retreat_m, clear_m) - last_call_m(self._settings, task.stacking)
            )
        elif state is State.RETREAT:
            self._misses += 1
            self._hovering_since_s = math.inf
        elif state is State.DONE:
            yield Notice(_ENDINGS[task.job])


def _sight_not_expected(status: Status, senses: Senses, camera_problem: str) -> bool:
    """A person lands, carries and travels at will, and none of it is the cameras' fault."""
    if status.landed_pins or status.locks is Locks.LOCKED:
        return True
    track, in_view = senses.track, senses.track.in_view and not senses.hanging.may_hide_holes
    return track.estimate is None and (track.hidden or not (in_view or camera_problem))


def _taken_over(status: Status) -> Event | None:
    if status.emergency_stop:
        return Event.EMERGENCY_STOP
    if status.joystick_override:
        return Event.JOYSTICK_OVERRIDE
    return Event.OWN_ANTI_SWAY if status.own_anti_sway else None
