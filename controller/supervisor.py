"""The rules of a move: which events are standing, and when a stage is complete."""

import math
from collections.abc import Iterator

from cranepilot.controller.events import Event, Notice
from cranepilot.controller.machine import FINAL, MoveMachine
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Inputs
from cranepilot.controller.track import Track
from cranepilot.core.container import HOLE_SPACING_ALONG_M
from cranepilot.hal.messages import Job, Locks, Quality, State, Status

WATCHING = (State.ACQUIRE, State.ALIGN, State.DESCEND, State.LAND, State.HOLD)
_SHORTEST_ROPE_M = 1.0
_FAR_END_UNSEEN_S = 1.0
_HOVER_BAND_M = 0.1
_COMMITTED_GAP_M = 0.22  # below this, a drop can no longer stop short of the castings
_SEATING_S = 0.7  # from slack ropes to four pins
_ARRIVED_M = 0.02


def usable(status: Status, track: Track | None) -> bool:
    """A move keeps the size that it began with."""
    sizes_ft = [track.geometry.size_ft] if track else HOLE_SPACING_ALONG_M
    return status.size_ft in sizes_ft and status.rope_m >= _SHORTEST_ROPE_M


class Supervisor:
    def __init__(self, settings: PilotSettings) -> None:
        self._settings, self._auto = settings, settings.mode == "auto"
        self.machine = MoveMachine(settings.hold_timeout_s if self._auto else math.inf)
        self.retreat_rope_m = 0.0
        self._standing: set[Event] = set()
        self._now_s = self._started_s = self._taut_s = self._pressed_s = 0.0
        self._hovering_since_s = math.inf
        self._misses = 0

    def step(self, inputs: Inputs, track: Track | None, forecast_mm: float) -> tuple[Notice, ...]:
        """Move the machine on, given the corner error forecast for a drop. Returns the events that began."""
        machine, before, self._now_s = self.machine, self.machine.state, inputs.time_s
        if before in FINAL:
            return ()
        if inputs.status is None:
            waiting = before is State.IDLE or not self._auto
            notices = [Notice(Event.WAITING_FOR_PLC if waiting else Event.LINK_STALE, inputs.link_problem)]
            machine.step(notices, False, inputs.time_s)
        else:
            status = inputs.status.message
            if not status.slack_rope:
                self._taut_s = inputs.time_s
            if status.landed_pins:
                self._pressed_s = inputs.time_s
            notices = list(self._crane_notices(status, track))
            if track and before in WATCHING:
                notices += self._vision_notices(status, track, forecast_mm)
            complete = self._stage_complete(status, track, forecast_mm) if track else self._asked(status)
            machine.step(notices, complete, inputs.time_s)
            if machine.state is not before:
                notices += self._enter(before, status)
        began = tuple(notice for notice in notices if notice.event not in self._standing)
        self._standing = {notice.event for notice in notices}
        return began

    @property
    def _stage_s(self) -> float:
        return self._now_s - self.machine.entered_s

    def _asked(self, status: Status) -> bool:
        return not self._auto or (status.job is Job.PICK and status.consent)

    def _crane_notices(self, status: Status, track: Track | None) -> Iterator[Notice]:
        settings, state = self._settings, self.machine.state
        touching = status.landed_pins or status.slack_rope
        if not self._asked(status):
            yield Notice(Event.WAITING_FOR_CONSENT if state is State.IDLE else Event.CONSENT_WITHDRAWN)
        elif not usable(status, track):
            yield Notice(Event.BAD_STATUS, f"{status.size_ft} ft, {status.rope_m:.1f} m")
        elif not self._auto:
            return
        elif state is State.LOCK:
            if not status.seated:
                yield Notice(Event.UNSEATED)
            elif self._stage_s > settings.lock_timeout_s:
                yield Notice(Event.LOCKS_STUCK)
        elif status.locks is not Locks.UNLOCKED or (touching and state not in (State.LAND, State.RETREAT)):
            yield Notice(Event.NOT_READY)
        elif state is State.LAND:
            overdue = self._now_s - self._taut_s > _SEATING_S or self._stage_s > settings.land_timeout_s
            if overdue and not status.seated:
                yield Notice(Event.MISSED)
        elif state is State.RETREAT and self._misses >= settings.attempts and self._retreated(status):
            yield Notice(Event.OUT_OF_ATTEMPTS)
        elif state is not State.IDLE and self._now_s - self._started_s > settings.move_timeout_s:
            yield Notice(Event.OUT_OF_TIME)

    def _vision_notices(self, status: Status, track: Track, forecast_mm: float) -> Iterator[Notice]:
        settings, state, estimate = self._settings, self.machine.state, track.estimate
        if state is State.ACQUIRE:
            yield Notice(Event.SEARCHING)
            if self._auto and not estimate and self._stage_s > settings.acquire_timeout_s:
                yield Notice(Event.NO_TARGET, track.search_reason)
        elif state is State.LAND and track.hidden and estimate is None:
            # The prediction has run out. Holding here would leave the cones resting on the castings.
            if self._now_s - self._pressed_s > _SEATING_S:
                yield Notice(Event.MISSED)
        elif estimate is None:
            yield Notice(Event.VISION_STALE, track.search_reason)
        elif state is State.LAND:
            if estimate.gap_m > _COMMITTED_GAP_M and forecast_mm > settings.abort_beyond_mm:
                yield Notice(Event.DRIFTED)
        elif self._auto and track.far_end_unseen_s > _FAR_END_UNSEEN_S:
            yield Notice(Event.FAR_CORNERS_UNCERTAIN)
        elif self._auto and self._hovering(track) and estimate.offset.sigma_m * 1000 > settings.drop_sigma_mm:
            yield Notice(Event.OFFSET_UNCERTAIN, f"±{estimate.offset.sigma_m * 1000:.0f} mm")
        elif track.blind_cameras:
            yield Notice(Event.CAMERA_BLIND, ", ".join(track.blind_cameras))

    def _stage_complete(self, status: Status, track: Track, forecast_mm: float) -> bool:
        match self.machine.state:
            case State.ACQUIRE | State.HOLD:
                return track.settled
            case State.ALIGN:
                error_mm = track.estimate.offset.corner_error_m * 1000 if track.estimate else math.inf
                return self._auto and error_mm < self._settings.descend_within_mm
            case State.DESCEND:
                return self._hovering(track) and self._may_drop(status, track, forecast_mm)
            case State.LAND:
                return status.seated
            case State.LOCK:
                return status.locks is Locks.LOCKED
            case _:
                return self._retreated(status)

    def _may_drop(self, status: Status, track: Track, forecast_mm: float) -> bool:
        settings = self._settings
        self._hovering_since_s = min(self._hovering_since_s, self._now_s)
        widened_mm = settings.drop_within_mm + settings.drop_widening_mmps * (self._now_s - self._hovering_since_s)
        return (
            track.quality is Quality.MEASURED
            and track.far_end_unseen_s <= settings.stale_vision_s
            and -status.hoist_mps <= settings.drop_mps
            and forecast_mm <= min(widened_mm, settings.drop_widest_mm)
        )

    def _hovering(self, track: Track) -> bool:
        return track.estimate is not None and track.estimate.gap_m < self._settings.hover_m + _HOVER_BAND_M

    def _retreated(self, status: Status) -> bool:
        return status.rope_m < self.retreat_rope_m + _ARRIVED_M

    def _enter(self, before: State, status: Status) -> Iterator[Notice]:
        state = self.machine.state
        if before is State.IDLE:
            self._started_s = self._now_s
        elif state is State.LAND:
            self.retreat_rope_m = status.rope_m - (self._settings.retreat_m - self._settings.hover_m)
        elif state is State.RETREAT:
            self._misses += self.machine.cause == Notice(Event.MISSED)
            self._hovering_since_s = math.inf
        elif state is State.DONE:
            yield Notice(Event.LOCKED)
