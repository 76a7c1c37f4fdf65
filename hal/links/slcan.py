"""python-can's slcan interface, made to survive line noise and to move a cycle in one system call, not hundreds."""

import re
from collections import deque
from collections.abc import Sequence
from typing import Any

import can
from can.interfaces.slcan import slcanBus

from cranepilot.hal.links.streams import SerialLine, Stream

# A standard frame with 8 bytes, and perhaps the adapter's time stamp. Cut lines and acknowledgements do not match.
_FRAME = re.compile(rb"t[0-7][0-9A-Fa-f]{2}8[0-9A-Fa-f]{16}(?:[0-9A-Fa-f]{4})?\r")
_LONGEST_LINE_BYTES = 26
_MOST_BYTES_PER_S = 300_000  # a full 1 Mbit/s bus, with time stamps
_REFUSAL = b"\a"


class SlcanBus(slcanBus):
    def __init__(self, channel: str, **options: Any) -> None:
        self._unsent: list[str] | None = None
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self._sent = self._refused = False
        # Only adapters that reset when opened need a pause, and the usual 2 s would follow every replugging.
        super().__init__(channel, **{"sleep_after_open": 0, **options})
        self.stream: Stream = SerialLine(self.serialPortOrig, most_bytes_per_s=_MOST_BYTES_PER_S)

    def send_together(self, frames: Sequence[can.Message]) -> None:
        lines: list[str] = []
        self._unsent = lines
        try:
            for frame in frames:
                self.send(frame, self.serialPortOrig.write_timeout)
        finally:
            self._unsent = None
        self.stream.write("".join(lines).encode())
        self._sent = True

    def was_refused(self) -> bool:
        """Whether the adapter has turned a frame down since the last call, as it does when its queue is full."""
        refused, self._refused = self._refused, False
        return refused

    def shutdown(self) -> None:
        try:
            super().shutdown()
        finally:
            self.serialPortOrig.close()  # which an unplugged adapter would skip

    def _write(self, string: str) -> None:
        if self._unsent is None:
            # python-can takes no lock, so a second program would close the first one's channel.
            if not self.serialPortOrig.exclusive:
                self.serialPortOrig.exclusive = True
            super()._write(string)
        else:
            self._unsent.append(f"{string}\r")

    def _read(self, timeout: float | None) -> str | None:
        if not self._lines:
            data = self.stream.read(timeout or 0)
            self._refused |= self._sent and _REFUSAL in data  # it refuses some of the opening commands too
            ended, end, rest = (self._partial + data).rpartition(b"\r")
            self._lines.extend(_FRAME.findall(ended + end))
            self._partial = rest[-_LONGEST_LINE_BYTES:]
        return self._lines.popleft().decode() if self._lines else None
