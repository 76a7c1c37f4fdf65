"""The cue for a person who drives: one thing to do at a time, asked early enough for them to react."""

import math

from cranepilot.controller.arrows import Jogs
from cranepilot.controller.cue import Cue, cue_of
from cranepilot.controller.estimator import Estimate
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.hanging import CLEAR_WITH_A_BOX_M
from cranepilot.controller.ropes import Ropes
from cranepilot.controller.senses import Senses
from cranepilot.controller.settings import TICK_S, PilotSettings
from cranepilot.controller.swing import Swings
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
# Of the tolerance: what ends `ALIGNED`, and what calls off a landing that has gone out of sight: the cones' reach.
_STAYS_ALIGNED, _STAYS_BLIND = 1.2, 1.25
_GUSTS = 2.0  # how many of the estimator's typical throws are allowed for
_FORECAST_STEP_S = 0.4
_KNOWN_AFTER_S = 1.0  # until then a new track is unsure of the swing
_SEATING_S = 0.7
_PIN_ALONE_S = 2.0  # by then a landing has pressed the others, or slackened the ropes
_LANDING = (Advice.ALIGNED, Advice.BLIND)
_TURNED_BACK_M = 0.15
_ANOTHER_BOX_M = 2.0  # the one that it rose from would have been found lower down than this
_INSTEAD = {  # under a hazard
    Advice.LOWER: Advice.WAIT,
    Advice.ALIGNED: Advice.WAIT,
    Advice.BLIND: Advice.RAISE,
    Advice.LANDED: Advice.WAIT,
    Advice.TRAVELLING: Advice.NONE,
}


class Adviser:
    def __init__(self, settings: PilotSettings, size_ft: int) -> None:
        self._settings, self._size_ft, cue = settings, size_ft, settings.cue
        self._half_m = half_spacings_m(size_ft)
        self._late_s = cue.reaction_s + settings.crane.command_delay_s + settings.crane.drive_lag_s + TICK_S
        self._tolerance_m = cue.along_mm / 1000, cue.across_mm / 1000
        self._jogs, self._found_s = self._new_jogs(), -math.inf
        self._ropes: Ropes | None = None
        self._advice = Advice.NONE
        self._seen_s = self._taut_s = -math.inf
        self._pin_alone_s = math.inf  # since when
        self._left_to_m: float | None = None  # the highest gap since it rose from a box, until it turns to one again
        self.caution: Notice | None = None  # why the cue holds back, however well the person drives

    def step(self, senses: Senses, status: Status | None, state: State, inputs: Inputs, unread_floor_m: float) -> Cue:
        """Until an expected number is settled, it brings the spreader no lower than `unread_floor_m`."""
        estimate, now_s = senses.track.estimate if state is State.ALIGN else None, inputs.time_s
        if senses.track.found_s != self._found_s:  # so that each move replays alone
            self._jogs, self._found_s = self._new_jogs(), senses.track.found_s
        swings, obeyed = self._swings(senses.track.estimate, status, now_s)
        self.caution = None
        if status is None or state is State.FAULT:
            advice = Advice.NONE
        else:
            if contact := self._in_contact(status, now_s):
                advice = contact
            elif estimate is None:
                advice = self._unseen(senses, status, state, now_s)
                if advice is Advice.TRAVELLING and inputs.camera_problem:
                    advice = Advice.NONE  # a container may well be near
            else:
                self._seen_s = now_s
                advice = self._seen(senses, estimate, swings, max(senses.room.floor_m, unread_floor_m))
            advice = self._heeding_hazards(advice, status, now_s)
        jogs = self._jogs
        jogs.step(estimate, swings, obeyed if advice is Advice.MOVE else (), now_s)
        if advice is Advice.MOVE:
            self.caution = self._about_the_arrows()
            advice = Advice.CATCH if jogs.catching else Advice.MOVE if any(jogs.arrows) else Advice.WAIT
        self._advice = advice
        return cue_of(advice, swings, jogs.arrows)

    def _new_jogs(self) -> Jogs:
        return Jogs(self._settings.cue, self._half_m[0], self._late_s)

    def _swings(self, estimate: Estimate | None, status: Status | None, now_s: float) -> tuple[Swings, Swings]:
        """As the sensors show them, and as they are if the arrows have been obeyed. Both are empty if unknown."""
        if estimate is None or status is None:
            self._ropes = None
            return (), ()
        if swings := estimate.swings:
            return swings, swings
        self._ropes = self._ropes or Ropes(self._settings, self._size_ft, estimate.offset.planar, now_s)
        return self._ropes.update(estimate, status.rope_m, now_s, self._jogs.speeds)

    def _heeding_hazards(self, advice: Advice, status: Status, now_s: float) -> Advice:
        """What the PLC warns of stops no drive here, but nothing then asks for a landing."""
        alone = 0 < status.landed_pins < ALL_PINS and not status.slack_rope and status.locks is not Locks.LOCKED
        self._pin_alone_s = min(self._pin_alone_s, now_s) if alone else math.inf
        if status.emergency_stop:
            self.caution = Notice(Event.EMERGENCY_STOP)
            return Advice.NONE
        if status.overload:
            self.caution = Notice(Event.OVERLOAD)
        elif status.twin_boxes and advice is not Advice.TRAVELLING:
            self.caution = Notice(Event.TWIN_BOXES)
        elif now_s - self._pin_alone_s > _PIN_ALONE_S:
            self.caution = Notice(Event.PIN_PRESSED)
        else:
            return advice
        return _INSTEAD.get(advice, advice)

    def _about_the_arrows(self) -> Notice | None:
        """A graver caution stands."""
        if self.caution and self.caution.action:
            return self.caution
        if self._jogs.feed_the_swing:
            return Notice(Event.SWING_GROWS)
        drives = self._jogs.futile_drives
        return self.caution or (Notice(Event.ARROW_FUTILE, "; ".join(drives)) if drives else None)

    def _in_contact(self, status: Status, now_s: float) -> Advice:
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
            if senses.hanging.may_hide_holes and not track.estimate:
                self.caution = Notice(Event.MAY_CARRY)
            return Advice.WAIT if track.estimate else Advice.NONE
        if self._advice not in (Advice.ALIGNED, Advice.BLIND, Advice.RAISE):
            return Advice.NONE
        unseen_s, lowering = now_s - self._seen_s, status.hoist_mps < -_STILL_MPS
        if self._advice is not Advice.RAISE and (unseen_s < self._settings.predict_for_s or lowering):
            return Advice.BLIND
        # With no word from the pins, the spreader may well have landed.
        lapsed = not senses.hanging.told and unseen_s >= self._settings.predict_for_s
        return Advice.NONE if lapsed else Advice.RAISE

    def _seen(self, senses: Senses, estimate: Estimate, swings: Swings, floor_m: float) -> Advice:
        """`MOVE` leaves it to the arrows."""
        settings, gap_m, before = self._settings, estimate.gap_m, self._advice
        if self._leaving(gap_m) or (swings and math.hypot(swings[0].rate, swings[1].rate) > _TRAVELLING_MPS):
            return Advice.TRAVELLING
        if gap_m < senses.room.floor_m - _TURNED_BACK_M or (before is Advice.RAISE and gap_m < settings.hover_m):
            return Advice.RAISE
        if gap_m < settings.hidden_below_m + _NEARLY_HIDDEN_M:
            return self._going_blind(senses, estimate, swings, floor_m)
        if not swings or self._seen_s - senses.track.found_s < _KNOWN_AFTER_S:
            return Advice.WAIT
        idle, sinking_mps = not self._jogs.busy, senses.track.sinking_mps(self._seen_s)
        stops_at_m = gap_m - sinking_mps * (self._late_s + abs(sinking_mps) / settings.crane.hoist_mps2 / 2)
        spare_m = stops_at_m - (0 if before is Advice.LOWER else _HOVER_BAND_M)
        if spare_m > max(floor_m, _HOVER_M):
            if senses.hanging.possible and spare_m < CLEAR_WITH_A_BOX_M:
                self.caution = Notice(Event.MAY_CARRY)
                return Advice.MOVE
            x_m, y_m, yaw_rad = (abs(swing.settle) + abs(swing.phasor) for swing in swings)
            within_m = _LOWERING_WITHIN_M if before is Advice.LOWER else _LOWER_WITHIN_M
            near = math.hypot(*self._at_corner_m(x_m, y_m, yaw_rad)) < within_m
            return Advice.LOWER if near and not self._jogs.asking else Advice.MOVE
        self.caution = self._withheld(senses, estimate)
        if self.caution or floor_m:
            return Advice.MOVE
        if before is Advice.ALIGNED:
            return Advice.ALIGNED if self._misfit(estimate, swings) < _STAYS_ALIGNED else Advice.MOVE
        ready = idle and -_RISING_MPS < sinking_mps < _FASTEST_LOWERING_MPS
        return Advice.ALIGNED if ready and self._misfit(estimate, swings) < 1 else Advice.MOVE

    def _going_blind(self, senses: Senses, estimate: Estimate, swings: Swings, floor_m: float) -> Advice:
        if floor_m:
            return Advice.RAISE
        if self._advice not in _LANDING:
            self.caution = self._withheld(senses, estimate)
            return Advice.BLIND if swings and not self.caution and self._misfit(estimate, swings) < 1 else Advice.RAISE
        # Without the drives' feedback, a prediction is too rough to call off a landing by.
        past_judging = estimate.gap_m < _TIPS_M or not (estimate.sway or senses.track.quality is Quality.MEASURED)
        if self._advice is Advice.BLIND and past_judging:
            return Advice.BLIND
        return Advice.BLIND if self._misfit(estimate, swings) < _STAYS_BLIND else Advice.RAISE

    def _withheld(self, senses: Senses, estimate: Estimate) -> Notice | None:
        """Why no landing may begin."""
        if senses.room.too_tight:
            return Notice(Event.NO_ROOM)
        if estimate.offset.sigma_m > self._tolerance_m[1] / 2:
            return Notice(Event.OFFSET_UNCERTAIN, f"±{estimate.offset.sigma_m * 1000:.0f} mm")
        return None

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
        if self._advice not in _LANDING:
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
