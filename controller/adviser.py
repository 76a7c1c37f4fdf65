"""The cue for a person who drives: one thing to do at a time, asked early enough for them to react."""

import math

from cranepilot.controller.cue import Cue, cue_of
from cranepilot.controller.estimator import Estimate
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.jog import Jog
from cranepilot.controller.senses import Senses
from cranepilot.controller.settings import TICK_S, PilotSettings
from cranepilot.controller.swing import SwingObserver, Swings
from cranepilot.controller.tick import Inputs
from cranepilot.core.container import half_spacings_m
from cranepilot.hal.messages import ALL_PINS, Advice, Locks, Quality, State, Status

# Coming down ends at this gap, and a landing starts from no more than this above it.
_HOVER_M, _HOVER_BAND_M = 0.5, 0.35
_TIPS_M = 0.11  # below this the cones are in
_NEARLY_HIDDEN_M = 0.03
_FASTEST_LOWERING_MPS, _STILL_MPS, _RISING_MPS, _TRAVELLING_MPS = 0.3, 0.02, 0.1, 0.5
# How far the worst corner may swing from its hole for the spreader to start coming down, and to keep coming.
_LOWER_WITHIN_M, _LOWERING_WITHIN_M = 0.15, 0.3
# Of the tolerance: what ends `ALIGNED`, what calls off a landing that has gone out of sight, and each axis's part.
_STAYS_ALIGNED, _STAYS_BLIND = 1.2, 1.5
_CLOSE_ENOUGH_SHARES = (0.4, 0.4, 0.25)
_GUSTS = 2.0  # how many of the estimator's typical throws are allowed for
_FORECAST_STEP_S = 0.4
_KNOWN_AFTER_S = 1.0  # until then a new track is unsure of the swing
_SEATING_S = 0.7
_TURNED_BACK_M = 0.15
_ANOTHER_BOX_M = 2.0  # the one that it rose from would have been found lower down than this


class Adviser:
    def __init__(self, settings: PilotSettings, size_ft: int) -> None:
        self._settings, self._size_ft, cue = settings, size_ft, settings.cue
        self._half_m = half_spacings_m(size_ft)
        self._late_s = cue.reaction_s + settings.crane.command_delay_s + settings.crane.drive_lag_s + TICK_S
        self._tolerance_m = cue.along_mm / 1000, cue.across_mm / 1000
        self._jogs, self._found_s = self._new_jogs(), -math.inf
        self._observers: tuple[SwingObserver, SwingObserver] | None = None
        self._advice = Advice.NONE
        self._seen_s = self._taut_s = -math.inf
        self._left_to_m: float | None = None  # the highest gap since it rose from a box, until it turns to one again
        self._spreader_reports = False  # whether the PLC tells of the twistlocks, and so of the landed pins
        self.withheld: Notice | None = None  # why there will be no `ALIGNED` however well the person drives

    def step(self, senses: Senses, status: Status | None, state: State, inputs: Inputs, unread_floor_m: float) -> Cue:
        """Until an expected number is settled, it brings the spreader no lower than `unread_floor_m`."""
        estimate, now_s = senses.track.estimate if state is State.ALIGN else None, inputs.time_s
        if senses.track.found_s != self._found_s:  # so that each move replays alone
            self._jogs, self._found_s = self._new_jogs(), senses.track.found_s
        swings, obeyed = self._swings(senses.track.estimate, status, now_s)
        self.withheld = None
        if status is None or state is State.FAULT:
            advice = Advice.NONE
        elif contact := self._in_contact(status, now_s):
            advice = contact
        elif estimate is None:
            advice = self._unseen(senses, status, state, now_s)
            if advice is Advice.TRAVELLING and inputs.camera_problem:
                advice = Advice.NONE  # a container may well be near
        else:
            self._seen_s = now_s
            advice = self._seen(senses, estimate, swings, max(senses.room.floor_m, unread_floor_m))
            if unread_floor_m and advice is Advice.BLIND:
                advice = Advice.RAISE
        drive_speeds = estimate.sway.drive_speeds.tolist() if estimate and estimate.sway else (0.0, 0.0, 0.0)
        for axis, jog in enumerate(self._jogs):
            jog.step(obeyed[axis] if obeyed and advice is Advice.MOVE else None, drive_speeds[axis], now_s)
        x, y, yaw = (jog.arrow for jog in self._jogs)
        if advice is Advice.MOVE and not (x or y or yaw):
            advice = Advice.WAIT
        elif any(jog.catching for jog in self._jogs):
            advice = Advice.CATCH
        self._advice = advice
        return cue_of(advice, swings, (x, y, yaw))

    def _new_jogs(self) -> list[Jog]:
        cue, (along_m, across_m) = self._settings.cue, self._tolerance_m
        notches = [(cue.creep_mps, cue.move_mps)] * 2 + [(math.radians(cue.creep_degps), math.radians(cue.move_degps))]
        tolerances = along_m, across_m, across_m / self._half_m[0]
        return [
            Jog(*speeds, share * tolerance, self._late_s)
            for speeds, share, tolerance in zip(notches, _CLOSE_ENOUGH_SHARES, tolerances, strict=True)
        ]

    def _swings(self, estimate: Estimate | None, status: Status | None, now_s: float) -> tuple[Swings, Swings]:
        """As the sensors show them, and as they are if the arrows have been obeyed. Both are empty if unknown."""
        if estimate is None or status is None:
            self._observers = None
            return (), ()
        if swings := estimate.swings:
            return swings, swings
        offset, rope_m = estimate.offset.planar, status.rope_m or max(self._settings.cue.rope_m - estimate.gap_m, 1.0)
        radps = self._settings.crane.sway_radps(rope_m, self._size_ft)
        plain, obedient = self._observers = self._observers or (
            SwingObserver(offset, now_s),
            SwingObserver(offset, now_s),
        )
        return plain.update(offset, radps, now_s), obedient.update(
            offset, radps, now_s, [jog.speed for jog in self._jogs]
        )

    def _in_contact(self, status: Status, now_s: float) -> Advice:
        self._spreader_reports |= status.locks is not Locks.NEITHER
        if not status.slack_rope:
            self._taut_s = now_s
        locked = status.locks is Locks.LOCKED
        if locked or status.landed_pins == ALL_PINS:
            self._left_to_m = 0.0
            return Advice.CARRYING if locked and not status.seated else Advice.LANDED
        if now_s - self._taut_s > _SEATING_S:
            return Advice.RAISE
        return Advice.NONE

    def _unseen(self, senses: Senses, status: Status, state: State, now_s: float) -> Advice:
        track = senses.track
        if state is State.HOLD:
            return Advice.NONE
        if not (track.near or track.hidden):
            self._left_to_m = None
        if self._left_to_m is not None or not (track.near or track.hidden or track.estimate):
            return Advice.TRAVELLING
        if not track.hidden:
            return Advice.WAIT if track.estimate else Advice.NONE
        if self._advice not in (Advice.ALIGNED, Advice.BLIND, Advice.RAISE):
            return Advice.NONE
        unseen_s, lowering = now_s - self._seen_s, status.hoist_mps < -_STILL_MPS
        if self._advice is not Advice.RAISE and (unseen_s < self._settings.predict_for_s or lowering):
            return Advice.BLIND
        # With no word from the pins, the spreader may well have landed.
        lapsed = not self._spreader_reports and unseen_s >= self._settings.predict_for_s
        return Advice.NONE if lapsed else Advice.RAISE

    def _seen(self, senses: Senses, estimate: Estimate, swings: Swings, floor_m: float) -> Advice:
        """`MOVE` leaves it to the arrows."""
        settings, gap_m, before = self._settings, estimate.gap_m, self._advice
        if self._leaving(gap_m) or (swings and math.hypot(swings[0].rate, swings[1].rate) > _TRAVELLING_MPS):
            return Advice.TRAVELLING
        if gap_m < senses.room.floor_m - _TURNED_BACK_M or (before is Advice.RAISE and gap_m < settings.hover_m):
            return Advice.RAISE
        if gap_m < settings.hidden_below_m + _NEARLY_HIDDEN_M:
            # Without the drives' feedback, a prediction is too rough to call off a landing by.
            past_judging = gap_m < _TIPS_M or not (estimate.sway or senses.track.quality is Quality.MEASURED)
            if before is Advice.BLIND and past_judging:
                return Advice.BLIND
            return Advice.BLIND if self._misfit(estimate, swings) < _STAYS_BLIND else Advice.RAISE
        if not swings or self._seen_s - senses.track.found_s < _KNOWN_AFTER_S:
            return Advice.WAIT
        idle, sinking_mps = not any(jog.busy for jog in self._jogs), senses.track.sinking_mps(self._seen_s)
        stops_at_m = gap_m - sinking_mps * (self._late_s + abs(sinking_mps) / settings.crane.hoist_mps2 / 2)
        if stops_at_m > max(floor_m, _HOVER_M) + (0 if before is Advice.LOWER else _HOVER_BAND_M):
            x_m, y_m, yaw_rad = (abs(swing.settle) + abs(swing.phasor) for swing in swings)
            within_m = _LOWERING_WITHIN_M if before is Advice.LOWER else _LOWER_WITHIN_M
            near = math.hypot(*self._at_corner_m(x_m, y_m, yaw_rad)) < within_m
            return Advice.LOWER if near and not any(jog.arrow for jog in self._jogs) else Advice.MOVE
        if senses.room.too_tight:
            self.withheld = Notice(Event.NO_ROOM)
        elif estimate.offset.sigma_m > self._tolerance_m[1] / 2:
            self.withheld = Notice(Event.OFFSET_UNCERTAIN, f"±{estimate.offset.sigma_m * 1000:.0f} mm")
        if self.withheld or floor_m:
            return Advice.MOVE
        if before is Advice.ALIGNED:
            return Advice.ALIGNED if self._misfit(estimate, swings) < _STAYS_ALIGNED else Advice.MOVE
        ready = idle and -_RISING_MPS < sinking_mps < _FASTEST_LOWERING_MPS
        return Advice.ALIGNED if ready and self._misfit(estimate, swings) < 1 else Advice.MOVE

    def _leaving(self, gap_m: float) -> bool:
        """The box that it has just risen from is perfectly aligned, and the last that anyone wants to land on."""
        if self._left_to_m == 0 and gap_m > _ANOTHER_BOX_M:
            self._left_to_m = None
        if self._left_to_m is not None:
            self._left_to_m = max(self._left_to_m, gap_m) if gap_m > self._left_to_m - _TURNED_BACK_M else None
        return self._left_to_m is not None

    def _misfit(self, estimate: Estimate, swings: Swings) -> float:
        """The worst corner's share of the tolerance, from now until a landing would bring the cones to the holes."""
        offset = estimate.offset
        landing_s = max(0.0, estimate.gap_m - _TIPS_M) / self._settings.cue.lower_mps
        if self._advice not in (Advice.ALIGNED, Advice.BLIND):
            landing_s += self._late_s
        steps = math.ceil(landing_s / _FORECAST_STEP_S) if swings else 0
        ahead = [[swing.after(step * _FORECAST_STEP_S).offset for swing in swings] for step in range(1, steps + 1)]
        corners_m = [self._at_corner_m(*place) for place in (offset.planar, *ahead)]
        along_m, across_m = self._tolerance_m
        doubt_m = math.hypot(offset.sigma_m, _GUSTS * estimate.gust_m if estimate.sway else 0.0)
        return max(math.hypot(x_m / along_m, y_m / across_m) for x_m, y_m in corners_m) + doubt_m / across_m

    def _at_corner_m(self, x_m: float, y_m: float, yaw_rad: float) -> tuple[float, float]:
        """The most that any corner is off, along and across."""
        return abs(x_m) + abs(yaw_rad) * self._half_m[1], abs(y_m) + abs(yaw_rad) * self._half_m[0]
