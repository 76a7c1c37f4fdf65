"""The PLC of a real-time move, with what the operator's display shows of the pilot."""

import math
from collections.abc import Callable, Sequence

from cranepilot.hal.codec import Receiver
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import Command
from cranepilot.sim.plc import Io, Plc


class Cabinet:
    """A `Plc`. The one inside runs on the wall clock, so it can talk to the pilot before and between moves."""

    def __init__(self, make_plc: Callable[[], Plc], timeout_s: float) -> None:
        self._make_plc, self._plc, self._commands = make_plc, make_plc(), Receiver(Command, timeout_s)
        self.timeout_s = timeout_s
        self.origin_s = 0.0  # the wall clock at the yard's time zero
        self.heard: Command | None = None
        self._heard_s = self._unheard_s = self._now_s = -math.inf

    @property
    def heard_for_s(self) -> float:
        return self._now_s - self._unheard_s

    @property
    def silent_for_s(self) -> float:
        return self._now_s - self._heard_s

    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        if io.restarted:
            self._plc = self._make_plc()
        yard_s = io.time_s
        io.time_s = self._now_s = self.origin_s + yard_s
        received = self._commands.poll(messages, self._now_s)
        self.heard = received.message if received else None
        if received:
            self._heard_s = self._now_s
        if not received or self._unheard_s == -math.inf:
            self._unheard_s = self._now_s
        said = self._plc.scan(io, messages)
        io.time_s = yard_s
        return said
