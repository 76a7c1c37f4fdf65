"""The serial link: each cycle is one COBS frame between zero bytes. The seal's CRC-32 is its checksum."""

from collections.abc import Sequence

from cobs import cobs

from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.streams import Stream
from cranepilot.hal.links.wire import Wire

_DELIMITER = b"\0"
_LONGEST_FRAME_BYTES = 255
_NOISE = "bytes arrive but no frames; check baud, parity and the COBS framing"


def framed(block: bytes) -> bytes:
    # The first delimiter keeps noise on the idle line out of the frame.
    return _DELIMITER + bytes(cobs.encode(block)) + _DELIMITER


class SerialWire(Wire):
    def __init__(self, stream: Stream, ours: Block, theirs: Block) -> None:
        self._stream, self._ours, self._theirs = stream, ours, theirs
        self._partial = b""

    def send(self, packets: Sequence[Packet]) -> None:
        if blocks := self._ours.join(packets):
            self._stream.write(b"".join(map(framed, blocks)))

    def receive(self, wait_s: float) -> list[Packet]:
        *frames, self._partial = (self._partial + self._stream.read(wait_s)).split(_DELIMITER)
        if len(self._partial) > _LONGEST_FRAME_BYTES:
            self._partial = b""
            self.complain(_NOISE)
        return [packet for frame in frames if frame for packet in self._unframed(frame)]

    def close(self) -> None:
        self._stream.close()

    def _unframed(self, frame: bytes) -> list[Packet]:
        try:
            block = cobs.decode(frame)
        except cobs.DecodeError:
            self.complain(_NOISE)
            return []
        if len(block) != self._theirs.size:
            self.complain(f"a cycle has {len(block)} bytes, not {self._theirs.size}; check the protocol version")
            return []
        return self._theirs.split(block)
