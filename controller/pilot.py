"""The pilot of one move. A step has no I/O, clock or thread, so the same inputs always give the same ticks."""

import math
from collections.abc import Iterator

import numpy as np

from cranepilot.controller import hoist
from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.machine import FINAL, MoveMachine
from cranepilot.controller.planners.mpc import MpcPlanner
from cranepilot.controller.planners.planner import SWAYING, MakePlanner, Plan
from cranepilot.controller.safety import gate
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Inputs, Offset, Tick
from cranepilot.controller.track import Track
from cranepilot.core.arrays import Floats
from cranepilot.core.container import HOLE_SPACING_ALONG_M, hole_centres_m
from cranepilot.hal.messages import ALL_PINS, STOPPED, Command, Job, Locks, Quality, Speeds, State, Status
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.rig import Rig

_WATCHING = (State.ACQUIRE, State.ALIGN, State.DESCEND, State.LAND, State.HOLD)
_STEERING = (State.ALIGN, State.DESCEND, State.LAND)
_SHORTEST_ROPE_M = 1.0
_FAR_END_UNSEEN_S = 1.0
_CAMERA_BLIND_S = 1.5
_HOVER_BAND_M = 0.1
# Below the first gap a drop can no longer stop short of the castings; below the second, the cones steer.
_COMMITTED_GAP_M = 0.2
_GUIDED_GAP_M = 0.08
_SEATING_S = 0.7  # from slack ropes to four pins
_ARRIVED_M = 0.02


class Pilot:
    def __init__(self, rig: Rig, settings: PilotSettings, make_planner: MakePlanner = MpcPlanner) -> None:
        self._rig, self._settings, self._auto = rig, settings, settings.mode == "auto"
        self._planner = make_planner(settings.crane)
        self._machine = MoveMachine(settings.hold_timeout_s if self._auto else math.inf)
        self._drives = DriveHistory()
        self._track: Track | None = None
        self._plan: Plan | None = None
        self._standing: set[Event] = set()
        self._camera_seen_s: dict[str, float] = {}
        self._search_reason = ""
        self._started_s = self._taut_s = 0.0
        self._hovering_since_s = math.inf
        self._retreat_rope_m = 0.0
        self._misses = 0

    @property
    def size_ft(self) -> int | None:
        """The size of container to look for, or None while there is no point in looking."""
        return self._track.geometry.size_ft if self._track and self._machine.state in _WATCHING else None

    def predict(self, time_s: float) -> Floats | None:
        return self._track.predict(time_s) if self._track else None

    def step(self, inputs: Inputs) -> Tick:
        machine, now_s = self._machine, inputs.time_s
        status = inputs.status.message if inputs.status else None
        believed = self._sense(inputs)
        track = self._track
        estimate = track.estimate if track else None
        self._plan = self._planner.plan(estimate.sway) if estimate and self._auto else None

        before = machine.state
        if before in FINAL:
            notices = []
        elif status is None:
            waiting = before is State.IDLE or not self._auto
            notices = [Notice(Event.WAITING_FOR_PLC if waiting else Event.LINK_STALE, inputs.link_problem)]
            machine.step(notices, False, now_s)
        else:
            notices = [*self._crane_notices(status, now_s), *self._vision_notices(status, now_s)]
            machine.step(notices, self._stage_complete(status, now_s), now_s)
            if machine.state is not before:
                notices += self._enter(before, status, now_s)
        began = tuple(notice for notice in notices if notice.event not in self._standing)
        self._standing = {notice.event for notice in notices}

        quality, offset = track.quality if track else Quality.NONE, self._offset()
        command = gate(self._command(status, quality, offset), status, self._settings.crane, self._auto)
        pose = estimate.pose if estimate and offset else None
        reason = machine.cause.text if machine.cause else ""
        return Tick(inputs, machine.state, quality, offset, pose, tuple(believed), began, reason, command)

    def _sense(self, inputs: Inputs) -> list[Sighting]:
        now_s, received = inputs.time_s, inputs.status
        if received and self._usable(received.message):
            self._drives.record(received.sent_s, received.message)
            if not received.message.slack_rope:
                self._taut_s = now_s
            # The pendulum model holds only while the spreader hangs free.
            if self._track and self.size_ft and not received.message.landed_pins:
                self._search_reason = inputs.observation.reason or self._search_reason
                believed = self._track.update(inputs.observation.sightings, now_s)
                self._camera_seen_s |= {sighting.camera: now_s for sighting in believed}
                return believed
        if self._track:
            self._track.forget()
        return []

    def _usable(self, status: Status) -> bool:
        sizes_ft = [self._track.geometry.size_ft] if self._track else HOLE_SPACING_ALONG_M
        return status.size_ft in sizes_ft and status.rope_m >= _SHORTEST_ROPE_M

    def _asked(self, status: Status) -> bool:
        return not self._auto or (status.job is Job.PICK and status.consent)

    def _crane_notices(self, status: Status, now_s: float) -> Iterator[Notice]:
        settings, state, stage_s = self._settings, self._machine.state, now_s - self._machine.entered_s
        if not self._asked(status):
            yield Notice(Event.WAITING_FOR_CONSENT if state is State.IDLE else Event.CONSENT_WITHDRAWN)
        elif not self._usable(status):
            yield Notice(Event.BAD_STATUS, f"{status.size_ft} ft, {status.rope_m:.1f} m")
        elif not self._auto:
            return
        elif state is State.LOCK:
            if not _seated(status):
                yield Notice(Event.UNSEATED)
            elif stage_s > settings.lock_timeout_s:
                yield Notice(Event.LOCKS_STUCK)
        elif status.locks is not Locks.UNLOCKED:
            yield Notice(Event.NOT_READY)
        elif state is State.LAND:
            if not _seated(status) and (now_s - self._taut_s > _SEATING_S or stage_s > settings.land_timeout_s):
                yield Notice(Event.MISSED)
        elif state is not State.RETREAT and (status.landed_pins or status.slack_rope):
            yield Notice(Event.NOT_READY)
        elif state is State.RETREAT and self._misses >= settings.attempts and self._retreated(status):
            yield Notice(Event.OUT_OF_ATTEMPTS)
        elif state is not State.IDLE and now_s - self._started_s > settings.move_timeout_s:
            yield Notice(Event.OUT_OF_TIME)

    def _vision_notices(self, status: Status, now_s: float) -> Iterator[Notice]:
        settings, state, track = self._settings, self._machine.state, self._track
        if track is None or state not in _WATCHING:
            return
        if state is State.ACQUIRE:
            if self._auto and now_s - self._machine.entered_s > settings.acquire_timeout_s:
                yield Notice(Event.NO_TARGET, self._search_reason)
            yield Notice(Event.SEARCHING)
        elif (estimate := track.estimate) is None:
            if not (state is State.LAND and (status.landed_pins or status.slack_rope)):
                yield Notice(Event.VISION_STALE)
        elif state is State.LAND:
            if estimate.gap_m > _COMMITTED_GAP_M and self._forecast_mm() > settings.abort_beyond_mm:
                yield Notice(Event.DRIFTED)
        elif self._auto and track.far_end_unseen_s > _FAR_END_UNSEEN_S:
            yield Notice(Event.FAR_CORNERS_UNCERTAIN)
        elif self._auto and self._hovering() and estimate.sigma_m * 1000 > settings.drop_sigma_mm:
            yield Notice(Event.OFFSET_UNCERTAIN, f"±{estimate.sigma_m * 1000:.0f} mm")
        elif track.quality is Quality.MEASURED:
            seen_s = self._camera_seen_s
            if blind := [name for name in self._rig if now_s - seen_s.setdefault(name, now_s) > _CAMERA_BLIND_S]:
                yield Notice(Event.CAMERA_BLIND, ", ".join(blind))

    def _stage_complete(self, status: Status, now_s: float) -> bool:
        match self._machine.state:
            case State.IDLE:
                return self._asked(status)
            case State.ACQUIRE | State.HOLD:
                return bool(self._track and self._track.settled)
            case State.ALIGN:
                offset = self._offset()
                return bool(self._auto and offset and offset.corner_error_m * 1000 < self._settings.descend_within_mm)
            case State.DESCEND:
                return self._may_drop(status, now_s)
            case State.LAND:
                return _seated(status)
            case State.LOCK:
                return status.locks is Locks.LOCKED
            case _:
                return self._retreated(status)

    def _may_drop(self, status: Status, now_s: float) -> bool:
        settings, track = self._settings, self._track
        if not (track and self._hovering()):
            return False
        self._hovering_since_s = min(self._hovering_since_s, now_s)
        widened_mm = settings.drop_within_mm + settings.drop_widening_mmps * (now_s - self._hovering_since_s)
        return (
            track.quality is Quality.MEASURED
            and track.far_end_unseen_s <= settings.stale_vision_s
            and -status.hoist_mps <= settings.drop_mps
            and self._forecast_mm() <= min(widened_mm, settings.drop_widest_mm)
        )

    def _hovering(self) -> bool:
        estimate = self._track.estimate if self._track else None
        return bool(estimate and estimate.gap_m < self._settings.hover_m + _HOVER_BAND_M)

    def _retreated(self, status: Status) -> bool:
        return status.rope_m < self._retreat_rope_m + _ARRIVED_M

    def _enter(self, before: State, status: Status, now_s: float) -> list[Notice]:
        machine, settings = self._machine, self._settings
        if before is State.IDLE and machine.state is State.ACQUIRE:
            self._started_s = now_s
            self._track = Track(HoleGeometry(self._rig, status.size_ft), settings, self._drives)
        elif machine.state is State.LAND:
            self._retreat_rope_m = status.rope_m - (settings.retreat_m - settings.hover_m)
        elif machine.state is State.RETREAT:
            self._misses += machine.cause == Notice(Event.MISSED)
            self._hovering_since_s = math.inf
        return [Notice(Event.LOCKED)] if machine.state is State.DONE else []

    def _corner_error_m(self, places: Floats) -> float:
        """The worst over rows of (x, y, yaw)."""
        assert self._track
        corners = hole_centres_m(self._track.geometry.size_ft)[:, :2] @ [1, 1j]
        return float(np.abs(places[:, :2] @ [[1], [1j]] + 1j * places[:, 2:] * corners).max())

    def _forecast_mm(self) -> float:
        return 1000 * self._corner_error_m(self._plan.forecast) if self._plan else math.inf

    def _offset(self) -> Offset | None:
        if not (self._track and (estimate := self._track.estimate)):
            return None
        x_m, y_m, z_m, yaw_rad = estimate.pose[:4].tolist()
        return Offset(x_m, y_m, z_m, yaw_rad, estimate.sigma_m, self._corner_error_m(estimate.pose[None, SWAYING]))

    def _speeds(self, status: Status, offset: Offset | None) -> Speeds:
        settings, state = self._settings, self._machine.state
        if state is State.RETREAT:
            return 0.0, 0.0, hoist.climb_mps(settings, status.rope_m - self._retreat_rope_m, status.hoist_mps), 0.0
        estimate = self._track.estimate if self._track else None
        gap_m = estimate.gap_m if estimate else 0.0
        if state is State.LAND and gap_m < _GUIDED_GAP_M:
            return 0.0, 0.0, hoist.drop_mps(settings, gap_m), 0.0
        if state not in _STEERING or self._plan is None or offset is None:
            return STOPPED
        hoist_mps = 0.0
        if state is State.DESCEND:
            hoist_mps = hoist.approach_mps(settings, gap_m, offset.corner_error_m, status.hoist_mps)
        elif state is State.LAND:
            hoist_mps = hoist.drop_mps(settings, gap_m)
        gantry_mps, trolley_mps, skew_radps = self._plan.speeds.tolist()
        return gantry_mps, trolley_mps, hoist_mps, skew_radps

    def _command(self, status: Status | None, quality: Quality, offset: Offset | None) -> Command:
        state, cause = self._machine.state, self._machine.cause
        offset = offset or Offset(0, 0, 0, 0, 0, 0)
        return Command(
            *(self._speeds(status, offset) if status else STOPPED),
            drive=state not in (State.IDLE, *FINAL),
            lock=state is State.LOCK,
            state=state,
            event=cause.event if cause else 0,
            quality=quality,
            offset_x_m=offset.x_m,
            offset_y_m=offset.y_m,
            offset_z_m=offset.z_m,
            offset_yaw_rad=offset.yaw_rad,
            sigma_m=offset.sigma_m,
        )


def _seated(status: Status) -> bool:
    return status.landed_pins == ALL_PINS and status.slack_rope
