"""A PLC in which a person drives, through the crane's interlocks, while an advisory pilot looks on."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import Command, Status
from cranepilot.sim.plc import Io, obey


class Levers(NamedTuple):
    """Each is a notch from -2 to 2, with the sign of its drive's speed."""

    gantry: int = 0
    trolley: int = 0
    hoist: int = 0
    skew: int = 0
    lock: bool = False  # held until the twistlocks have turned


# Each lever's speed at rest and in its two notches.
NOTCHES = ((0.0, 0.03, 0.15), (0.0, 0.03, 0.15), (0.0, 0.2, 0.5), (0.0, math.radians(0.12), math.radians(0.5)))


class Hands:
    """A `Plc`. `levers` is asked in each scan. Without `reports`, the pilot hears only the spreader's size."""

    def __init__(self, levers: Callable[[], Levers], reports: bool = True) -> None:
        self._levers, self._reports = levers, reports
        self._sender, self._receiver = Sender(Status), Receiver(Command)
        self.lamps = Command()  # what the pilot last sent; blank while the link is stale

    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        received = self._receiver.poll(messages, io.time_s)
        self.lamps = received.message if received else Command()
        *notches, lock = self._levers()
        speeds = (math.copysign(speeds[abs(notch)], notch) for speeds, notch in zip(NOTCHES, notches, strict=True))
        gantry, trolley, hoist, skew = speeds
        wanted = Command(gantry, trolley, hoist, skew, drive=True, lock=bool(lock))
        obey(Command() if io.inputs.emergency_stop else wanted, io.inputs, io)
        return self._sender.pack(io.inputs if self._reports else Status(size_ft=io.inputs.size_ft), io.time_s)
