"""A link over any python-can interface."""

from collections.abc import Sequence
from contextlib import suppress

import can

from cranepilot.hal.links.link import Packet

# A babbling node must not keep the loop from its tick.
_MOST_FRAMES_PER_RECEIVE = 2000


class CanLink:
    """The caller opens and closes the bus. A bus error is silence, which both sides' time-outs turn into a stop."""

    def __init__(self, bus: can.BusABC) -> None:
        self._bus = bus

    def send(self, packets: Sequence[Packet]) -> None:
        with suppress(can.CanError):
            for packet in packets:
                self._bus.send(can.Message(arbitration_id=packet.id, data=packet.data, is_extended_id=False), timeout=0)

    def receive(self) -> list[Packet]:
        packets = []
        with suppress(can.CanError):
            for _ in range(_MOST_FRAMES_PER_RECEIVE):
                if (frame := self._bus.recv(timeout=0)) is None:
                    break
                if not (frame.is_error_frame or frame.is_remote_frame or frame.is_extended_id):
                    packets.append(Packet(frame.arbitration_id, bytes(frame.data)))
        return packets
