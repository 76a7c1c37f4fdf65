"""Judges a move from ground truth and from the wire, never from what the controller believes."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from cranepilot.hal.codec import Receiver
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import ALL_PINS, Command, Job, Locks, Status
from cranepilot.sim.desk import Desk
from cranepilot.sim.physics.bodies import Part
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.plc import Interlock, forbidden
from cranepilot.sim.scene import TWISTLOCK_TIP_BELOW_M

Outcome = Literal["done", "refused", "failed", "unsafe"]

_HARDEST_TOUCHDOWN_MPS = 0.3
_REACTION_S = 0.1
# An attempt ends when the spreader is this far above the castings again.
_CLEAR_GAP_M = 0.15
# Above this, with nothing touching, no corner can be near its casting.
_WATCH_BELOW_M = 0.3
_GOOD_STACK_M = (0.038, 0.025)  # along and across
_TEARING_SHARE = 1.4  # of the overload limit
_HOISTED_WITHIN_M = 0.05


class Referee:
    def __init__(self, yard: Yard, desk: Desk) -> None:
        self._yard, self._desk = yard, desk
        self._commands, self._statuses = Receiver(Command), Receiver(Status)
        self._forbidden_since_s: dict[Interlock, float] = {}
        self._in_attempt = False
        self._sinking_mps, self._turned_share = 0.0, yard.turned_share
        self._attempts = {False: 0, True: 0}  # to pick, and to stack
        self.touchdown_error_m: float | None = None  # the worst of the attempts, as is the speed
        self.touchdown_speed_mps: float | None = None
        self.touchdown_offset_m: tuple[float, ...] = ()  # that error, along and across
        self.harm = ""  # the first thing that made the move unsafe

    @property
    def attempts(self) -> int:
        """Of a pick and a stack in one move, whichever took more."""
        return max(self._attempts.values())

    @property
    def outcome(self) -> Outcome:
        if self.harm:
            return "unsafe"
        if self._job_done():
            return "done"
        return "failed" if self.attempts else "refused"

    def watch(self) -> None:
        """Call after every physics step."""
        yard = self._yard
        turning, self._turned_share = yard.turned_share != self._turned_share, yard.turned_share
        # A contact has already slowed the spreader by the time that it shows.
        speed_mps, self._sinking_mps = max(self._sinking_mps, 0.0), yard.sinking_mps
        if yard.rigging.drives[2].speed > 0 and yard.locks is Locks.NEITHER and not yard.slack_rope:
            self._harmed("Hoisted partly locked")
        if yard.touching:
            for part in (Part.NEIGHBOUR, Part.ROOF):
                if part in yard.touching:
                    self._harmed(f"Struck {part.value}")
        if yard.box:
            if yard.load_kg > _TEARING_SHARE * yard.site.crane.overload_kg:
                self._harmed("Tore at a box that was still locked down")
            if turning and yard.landed_pins != ALL_PINS:
                self._harmed("Turned the twistlocks under a hanging box")
        if not yard.stacks.targets or (
            yard.gap_m > _WATCH_BELOW_M + yard.stacks.target_rise_m and not (yard.touching or turning)
        ):
            self._in_attempt = False
            return
        corners = yard.corners()
        tips_entered = not yard.box and min(corners.gaps_m) < TWISTLOCK_TIP_BELOW_M
        beginning = not self._in_attempt and (yard.touching or tips_entered)
        if beginning:
            self._in_attempt = True
            self._attempts[yard.box is not None] += 1
            error_m, offset_m = max(zip(corners.errors_m, corners.offsets_m, strict=True))
            if error_m >= (self.touchdown_error_m or 0.0):
                self.touchdown_error_m, self.touchdown_offset_m = error_m, offset_m
            self.touchdown_speed_mps = max(self.touchdown_speed_mps or 0.0, speed_mps)
        elif not yard.touching and min(corners.gaps_m) > _CLEAR_GAP_M:
            self._in_attempt = False
        # Between these two moments the cones make it stick and slip on its springy ropes, which harms nothing.
        if speed_mps > _HARDEST_TOUCHDOWN_MPS and (beginning or any(corners.seated)):
            self._harmed(f"Touched down at {speed_mps:.2f} m/s")
        if turning and not yard.box and not all(corners.seated):
            self._harmed("Turned a twistlock outside its hole")

    def listen(self, to_plc: Sequence[Packet], from_plc: Sequence[Packet]) -> None:
        """Call after every scan of the PLC."""
        now_s = self._yard.time_s
        command, status = self._commands.poll(to_plc, now_s), self._statuses.poll(from_plc, now_s)
        broken = forbidden(command.message, status.message) if command and status else set()
        since_s = self._forbidden_since_s
        if not (broken or since_s):
            return
        self._forbidden_since_s = {rule: since_s.get(rule, now_s) for rule in Interlock if rule in broken}
        for rule, start_s in self._forbidden_since_s.items():
            if round(now_s - start_s, 6) >= _REACTION_S:
                self._harmed(f"Kept asking for {rule.value}")

    def _job_done(self) -> bool:
        yard, job = self._yard, self._desk.job
        if job is Job.LIFT:
            hoisted = -yard.rigging.drives[2].position < self._desk.clear_rope_m + _HOISTED_WITHIN_M
            return hoisted and yard.box is not None and yard.box.locked
        corners = yard.corners()
        if job is Job.PICK:
            return yard.locks is Locks.LOCKED and all(corners.seated)
        square = bool((np.abs(corners.offsets_m) <= _GOOD_STACK_M).all())
        return yard.locks is Locks.UNLOCKED and all(corners.seated) and square

    def _harmed(self, how: str) -> None:
        self.harm = self.harm or how
