"""Links over any python-can interface."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import can

from cranepilot.hal.flood import Allowance
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.slcan import SlcanBus
from cranepilot.hal.links.wire import Wire

MOST_FRAMES_PER_S = 10_000  # a full 1 Mbit/s bus carries 9,009 frames of 8 bytes
_LONGEST_RECEIVE_S = 0.01  # some drivers wait whatever the time-out, and so never run empty on a live bus
# In the identifier of SocketCAN's error frames. Its `bus.state` never tells.
_LOST_ARBITRATION, _BUS_OFF, _RESTARTED = 0x02, 0x40, 0x100
_CHECK = "check the cable, its terminators and the bit rate"
_OFF = f"the adapter is bus-off; {_CHECK}, and set restart-ms with `ip link`"
_QUIET = logging.NullHandler()


class CanWire(Wire):
    """It passes on our own kind of cycle too, which a monitor wants to see, but no other node's frames."""

    def __init__(
        self,
        bus: can.BusABC,
        ours: Collection[int],
        theirs: Collection[int],
        socketcan: bool = False,
        allowance: Allowance | None = None,
    ) -> None:
        self._bus, self._theirs, self._socketcan, self._allowance = bus, theirs, socketcan, allowance
        self._ids, self._seal_id = {*ours, *theirs}, max(theirs)
        self._off = False  # which is reported only once

    def send(self, packets: Sequence[Packet]) -> None:
        if isinstance(self._bus, SlcanBus):
            self._bus.send_together(list(map(_frame, packets)))
            return
        # A full queue is left alone: `flush_tx_buffer` waits for ever on IXXAT, and sends a frame of its own on Vector.
        for packet in packets:
            try:
                self._bus.send(_frame(packet), timeout=0)
            except can.CanError as error:  # a lost adapter fails in `receive` too
                cure = "check the cable, the bit rate and that another node is on"
                self.complain(_OFF if self._off else f"cannot send ({error}); {cure}")

    def receive(self, wait_s: float) -> list[Packet]:
        packets: list[Packet] = []
        frame, until_s = self._bus.recv(wait_s), time.monotonic() + _LONGEST_RECEIVE_S
        while frame is not None:
            if self._allowance:
                self._allowance.spend()
            if frame.is_error_frame:
                self._note_error(frame.arbitration_id)
            elif _is_plain(frame) and frame.arbitration_id in self._ids:
                packets.append(Packet(frame.arbitration_id, bytes(frame.data)))
                self._off &= frame.arbitration_id not in self._theirs
            if (wait_s and frame.arbitration_id == self._seal_id) or time.monotonic() > until_s:
                break
            frame = self._bus.recv(0)
        if isinstance(self._bus, SlcanBus) and self._bus.was_refused():
            self.complain(f"the adapter refuses to send; {_CHECK}")
        return packets

    def close(self) -> None:
        self._bus.shutdown()

    def is_from_peer(self, packet: Packet) -> bool:
        """`is_rx` cannot tell: gs_usb clears it on its echoes, and SocketCAN on all that this computer sends."""
        return packet.id in self._theirs

    def silence(self, peer: str) -> str:
        return _OFF if self._off else super().silence(peer)

    def _note_error(self, classes: int) -> None:
        if self._socketcan:
            self._off = bool(classes & _BUS_OFF) or (self._off and not classes & _RESTARTED)
            if not classes & ~(_LOST_ARBITRATION | _RESTARTED):
                return
        self.complain(_OFF if self._off else f"the adapter reports bus errors; {_CHECK}")


def open_can(
    interface: str, channel: str, options: Mapping[str, Any], ours: Collection[int], theirs: Collection[int]
) -> CanWire:
    # python-can logs a second, misleading message for each bus that fails to open.
    logging.getLogger("can").addHandler(_QUIET)
    if interface == "slcan":
        bus: can.BusABC = SlcanBus(channel, **options)
    else:
        bus = can.Bus(int(channel) if channel.isdecimal() else channel, interface, ignore_config=True, **options)
    if socketcan := interface == "socketcan":  # the kernel then spares us the rest of a shared bus
        bus.set_filters([{"can_id": id_, "can_mask": 0x7FF, "extended": False} for id_ in (*ours, *theirs)])
    return CanWire(bus, ours, theirs, socketcan, Allowance(MOST_FRAMES_PER_S, "frames"))


def _frame(packet: Packet) -> can.Message:
    return can.Message(arbitration_id=packet.id, data=packet.data, is_extended_id=False)


def _is_plain(frame: can.Message) -> bool:
    return not (frame.is_error_frame or frame.is_remote_frame or frame.is_extended_id)
