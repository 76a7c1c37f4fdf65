"""Judges a move from ground truth and from the wire, never from what the controller believes."""

from collections.abc import Sequence
from typing import Literal

from cranepilot.hal.codec import Receiver
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import Command, Locks, Status
from cranepilot.sim.physics.bodies import Part
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.plc import Interlock, forbidden

Outcome = Literal["done", "refused", "failed", "unsafe"]

_HARDEST_TOUCHDOWN_MPS = 0.3
_REACTION_S = 0.1
# An attempt ends when the spreader is this far above the castings again.
_CLEAR_GAP_M = 0.15
# Above this, with nothing touching, no corner can be near its casting.
_WATCH_BELOW_M = 0.3


class Referee:
    def __init__(self, yard: Yard) -> None:
        self._yard = yard
        self._commands, self._statuses = Receiver(Command), Receiver(Status)
        self._forbidden_since_s: dict[Interlock, float] = {}
        self._in_attempt = False
        self._sinking_mps = self._turned_share = 0.0
        self.attempts = 0
        self.touchdown_error_m: float | None = None  # the worst of the attempts, as is the speed
        self.touchdown_speed_mps: float | None = None
        self.harm = ""  # the first thing that made the move unsafe

    @property
    def outcome(self) -> Outcome:
        if self.harm:
            return "unsafe"
        if self._yard.locks is Locks.LOCKED and all(self._yard.corners().seated):
            return "done"
        return "failed" if self.attempts else "refused"

    def watch(self) -> None:
        """Call after every physics step."""
        yard = self._yard
        turning, self._turned_share = yard.turned_share > self._turned_share, yard.turned_share
        # A contact has already slowed the spreader by the time that it shows.
        speed_mps, self._sinking_mps = max(self._sinking_mps, 0.0), yard.sinking_mps
        if yard.locks is Locks.NEITHER and yard.rigging.drives[2].speed > 0 and not yard.sensors().slack_rope:
            self._harmed("Hoisted partly locked")
        if yard.gap_m > _WATCH_BELOW_M and not (yard.touching or turning):
            self._in_attempt = False
            return
        corners = yard.corners()
        beginning = not self._in_attempt and (yard.touching or corners.tips_entered)
        if beginning:
            self._in_attempt = True
            self.attempts += 1
            self.touchdown_error_m = max(self.touchdown_error_m or 0.0, float(corners.errors_m.max()))
            self.touchdown_speed_mps = max(self.touchdown_speed_mps or 0.0, speed_mps)
        elif not yard.touching and corners.gaps_m.min() > _CLEAR_GAP_M:
            self._in_attempt = False
        for part in (Part.NEIGHBOUR, Part.ROOF):
            if part in yard.touching:
                self._harmed(f"Struck {part.value}")
        # Between these two moments the cones make it stick and slip on its springy ropes, which harms nothing.
        if (beginning or any(corners.seated)) and speed_mps > _HARDEST_TOUCHDOWN_MPS:
            self._harmed(f"Touched down at {speed_mps:.2f} m/s")
        if turning and not all(corners.seated):
            self._harmed("Turned a twistlock outside its hole")

    def listen(self, to_plc: Sequence[Packet], from_plc: Sequence[Packet]) -> None:
        """Call after every scan of the PLC."""
        now_s = self._yard.time_s
        command, status = self._commands.poll(to_plc, now_s), self._statuses.poll(from_plc, now_s)
        broken = forbidden(command.message, status.message) if command and status else set()
        since_s = self._forbidden_since_s
        self._forbidden_since_s = {rule: since_s.get(rule, now_s) for rule in Interlock if rule in broken}
        for rule, start_s in self._forbidden_since_s.items():
            if round(now_s - start_s, 6) >= _REACTION_S:
                self._harmed(f"Kept asking for {rule.value}")

    def _harmed(self, how: str) -> None:
        self.harm = self.harm or how
