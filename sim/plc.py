"""The virtual PLC. It holds the interlocks, knows nothing of PyBullet, and hears only what arrives on the bus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Protocol

from cranepilot.hal.codec import TIMEOUT_S, Receiver, Sender
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import STOPPED, Command, Locks, Speeds, Status

SCAN_S = 0.02
_NOTHING = Command()


@dataclass
class Io:
    """The process image: a scan reads the time, the inputs and `restarted`, and writes the others."""

    time_s: float
    inputs: Status  # the crane's sensors, with the job and consent from the operator's desk
    speeds: Speeds = STOPPED
    turn_locks: bool = False
    open_locks: bool = False
    restarted: bool = False  # the first scan after a restart, as opposed to the start of the simulation


class Plc(Protocol):
    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        """Take what has arrived since the last scan, set the outputs, and return what to send."""


class Interlock(Enum):
    NO_CONSENT = "motion without consent"
    TRAVEL = "travel while landed"
    LOWER = "lowering on slack ropes"
    HOIST = "hoisting with the twistlocks neither locked nor unlocked"
    LOCK = "turning the twistlocks without four landed pins and slack ropes"
    OVERLOAD = "hoisting on an overload"
    TWIN = "lifting two 20 ft boxes as one"


_STOP_THE_HOIST = {Interlock.LOWER, Interlock.HOIST, Interlock.OVERLOAD, Interlock.TWIN}


def forbidden(command: Command, status: Status) -> set[Interlock]:
    """The interlocks that a command runs into."""
    broken: set[Interlock] = set()
    if not command.drive:
        return broken
    turning = command.lock or command.unlock
    if not status.consent and (any(command.speeds) or turning):
        broken.add(Interlock.NO_CONSENT)
    if status.landed_pins and (command.gantry_mps or command.trolley_mps or command.skew_radps):
        broken.add(Interlock.TRAVEL)
    if status.slack_rope and command.hoist_mps < 0:
        broken.add(Interlock.LOWER)
    if turning and not status.seated:
        broken.add(Interlock.LOCK)
    if command.hoist_mps > 0:
        if status.locks is Locks.NEITHER:
            broken.add(Interlock.HOIST)
        if status.overload:
            broken.add(Interlock.OVERLOAD)
        if status.twin_boxes and status.locks is Locks.LOCKED:
            broken.add(Interlock.TWIN)
    return broken


def obey(command: Command, status: Status, io: Io) -> None:
    """Set the outputs to as much of a command as the interlocks allow."""
    broken = forbidden(command, status)
    gantry, trolley, _, skew = STOPPED if broken and Interlock.TRAVEL in broken else command.speeds
    io.speeds = gantry, trolley, 0.0 if broken & _STOP_THE_HOIST else command.hoist_mps, skew
    io.turn_locks = command.lock and Interlock.LOCK not in broken
    io.open_locks = command.unlock and Interlock.LOCK not in broken


class VirtualPlc:
    def __init__(self, timeout_s: float = TIMEOUT_S) -> None:
        self._sender, self._receiver = Sender(Status), Receiver(Command, timeout_s)
        self._driven = self._tripped = False

    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        received = self._receiver.poll(messages, io.time_s)
        # Each of these ends consent until the operator lets go and gives it again.
        trips = io.restarted or io.inputs.taken_over or (self._driven and received is None)
        self._tripped = io.inputs.consent and (self._tripped or trips)
        status = replace(io.inputs, consent=False) if self._tripped else io.inputs
        command = received.message if received and not received.message.test_pattern else Command()
        self._driven = command.drive and status.consent
        obey(command if self._driven else _NOTHING, status, io)
        return self._sender.pack(status, io.time_s)
