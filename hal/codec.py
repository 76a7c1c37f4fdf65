"""Cycles on an untrusted wire: a message's frames share a counter and a CRC-32, and count whole or not at all."""

import math
import struct
import zlib
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic

from cranepilot.hal.links.link import Packet
from cranepilot.hal.plc.layout import FRAME_BYTES, Layout, Message, layout_of

TIMEOUT_S = 0.14
_CRC_BYTES = 4
_COUNTER_WRAP = 1 << 8
_CLOCK_WRAP_MS = 1 << 16
_REMEMBERED_CYCLES = 25
_LONG_SILENCE_S = 30.0  # a cycle that was held up for half the clock's wrap would pass for an early one


class Sender(Generic[Message]):
    def __init__(self, kind: type[Message]) -> None:
        self._layout: Layout[Message] = layout_of(kind)
        self._counter = 0
        self._split = struct.Struct(f"{FRAME_BYTES}s" * len(self._layout.ids)).unpack

    def pack(self, message: Message, now_s: float) -> list[Packet]:
        """One cycle. Only this advances the counter, so a frozen sender cannot look alive."""
        layout = self._layout
        self._counter = (self._counter + 1) % _COUNTER_WRAP
        seal = {"sender": layout.sender, "version": layout.version, "clock_ms": round(now_s * 1000) % _CLOCK_WRAP_MS}
        data = layout.encode(message, self._counter) + layout.write_seal(seal | {"counter": self._counter, "crc": 0})
        return list(map(Packet, layout.ids, self._split(data[:-_CRC_BYTES] + _crc(data))))


@dataclass(frozen=True)
class Received(Generic[Message]):
    message: Message
    sent_s: float  # on the receiver's clock


class Receiver(Generic[Message]):
    def __init__(self, kind: type[Message], timeout_s: float = TIMEOUT_S) -> None:
        self._layout: Layout[Message] = layout_of(kind)
        self._timeout_s = timeout_s
        self._frames = dict.fromkeys(self._layout.ids, bytes(FRAME_BYTES))
        self._seal: Mapping[str, int] | None = None
        self._lags_ms: deque[int] = deque(maxlen=_REMEMBERED_CYCLES)
        self._usual_lag_ms: int | None = None  # from before a queue began to drain
        self._admitted_s, self._doubting = math.inf, False
        self._newest: Received[Message] | None = None
        self.problem = ""  # why cycles are being turned away, for the operator

    def poll(self, packets: Iterable[Packet], now_s: float) -> Received[Message] | None:
        """Take in packets. Returns the newest cycle, or None if that was sent longer ago than the time-out."""
        accepted, frames, seal_id = None, self._frames, self._layout.ids[-1]
        for frame_id, frame in packets:
            if frame_id in frames and len(frame) == FRAME_BYTES:
                frames[frame_id] = frame
                # A frame starts with its counter, and can complete only the cycle whose seal is here.
                if frame[0] == frames[seal_id][0]:
                    data = b"".join(frames.values())
                    if _crc(data) != data[-_CRC_BYTES:]:
                        self.problem = "its CRC does not match its data"
                    elif self._admit(frames[seal_id], now_s):
                        accepted = data
        if accepted:
            try:
                self._newest = Received(self._layout.decode(accepted), now_s - self._delay_s())
            except ValueError as error:
                self._newest, self.problem = None, str(error)
        return self._fresh(now_s)

    def _fresh(self, now_s: float) -> Received[Message] | None:
        return self._newest if self._newest and now_s - self._newest.sent_s <= self._timeout_s else None

    def _admit(self, seal_data: bytes, now_s: float) -> bool:
        seal, last = self._layout.read_seal(seal_data), self._seal
        for name, wanted in (("sender", self._layout.sender), ("version", self._layout.version)):
            if seal[name] != wanted:
                self.problem = f"it speaks another protocol: its {name} is {seal[name]}, not {wanted}"
                return False
        if last:
            step = _signed(seal["counter"] - last["counter"], _COUNTER_WRAP)
            # After a time-out any other counter will do, since the sender may have restarted.
            if step == 0 or (step < 0 and self._fresh(now_s)):
                self.problem = "its counter does not advance"
                return False
        self._seal, self.problem = seal, ""
        if now_s - self._admitted_s >= _LONG_SILENCE_S:
            self._lags_ms.clear()
            self._doubting = True
        self._admitted_s = now_s
        self._remember(round(now_s * 1000) - seal["clock_ms"])
        return True

    def _remember(self, lag_ms: int) -> None:
        """A restarted clock shifts the lag once. A draining queue keeps shrinking it, and must not become the norm."""
        lags_ms = self._lags_ms
        oldest_ms = lags_ms[0] if lags_ms else lag_ms
        lags_ms.append(lag_ms)
        if lags_ms[0] == lag_ms or _signed(lags_ms[0] - lag_ms, _CLOCK_WRAP_MS) / 1000 <= self._timeout_s / 2:
            self._usual_lag_ms = None
            self._doubting = self._doubting and len(lags_ms) < _REMEMBERED_CYCLES
        elif self._usual_lag_ms is None:
            self._usual_lag_ms = oldest_ms

    def _delay_s(self) -> float:
        """How much longer the newest cycle took than the quickest recent one. The clocks need not agree."""
        if self._doubting:
            return math.inf
        newest_ms = self._lags_ms[-1]
        if self._lags_ms.count(newest_ms) == len(self._lags_ms):
            return 0.0
        lags_ms = {*self._lags_ms, self._usual_lag_ms}
        return max(_signed(newest_ms - lag_ms, _CLOCK_WRAP_MS) for lag_ms in lags_ms if lag_ms is not None) / 1000


def _crc(data: bytes) -> bytes:
    # It covers every frame's counter, so frames from different cycles never add up.
    return zlib.crc32(data[:-_CRC_BYTES]).to_bytes(_CRC_BYTES, "little")


def _signed(difference: int, wrap: int) -> int:
    return (difference + wrap // 2) % wrap - wrap // 2
