"""Times the stop after a fault, and watches that it holds. It sees only the PLC's inputs and outputs."""

from cranepilot.hal.messages import Command, State
from cranepilot.sim.plc import Io

# By the part that has the fault, at the default time-outs.
STOP_LIMITS_MS = {"link": 200, "controller": 200, "operator": 200, "camera": 300}


class StopWatch:
    def __init__(self) -> None:
        self.stop_ms: int | None = None  # from the fault's start until the outputs fell for the first stop
        self.halted = False  # the move was broken off, and the operator has not let go since
        self.moved_again = False  # while halted
        self._under_way = self._let_go = False
        self._quiet_since_s: float | None = None

    def watch(self, io: Io, command: Command | None, fault_s: float | None, plc_down: bool) -> None:
        """Call after every scan. `command` is None when the link is stale, and `fault_s` until a fault begins."""
        if any(io.speeds) or io.turn_locks or io.open_locks:
            self._quiet_since_s, self._under_way, self._let_go = None, True, False
            self.moved_again |= self.halted
            return
        if self._quiet_since_s is None:
            self._quiet_since_s = io.time_s
        driving, inputs = command is not None and command.drive, io.inputs
        if command and (driving or command.state is State.DONE):
            self._under_way = driving
        if fault_s is None or not self._under_way:
            return
        # Outputs also pass through zero in a healthy move, so only these make a stop.
        broken_off = plc_down or not (driving and inputs.consent) or inputs.taken_over
        if self.stop_ms is None and (broken_off or (command and command.state is State.HOLD)):
            self.stop_ms = max(0, round(1000 * (self._quiet_since_s - fault_s)))
        self._let_go |= not inputs.consent
        self.halted = (self.halted or broken_off) and not self._let_go
