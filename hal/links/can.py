"""Links over any python-can interface."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import can

from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.slcan import SlcanBus
from cranepilot.hal.links.wire import Wire

# A babbling node must not keep the loop from its tick.
_MOST_FRAMES_PER_RECEIVE = 2000
_BUS_OFF = 0x40  # in the identifier of SocketCAN's error frames; its `bus.state` never tells
_QUIET = logging.NullHandler()


class CanWire(Wire):
    def __init__(self, bus: can.BusABC, socketcan: bool = False) -> None:
        self._bus, self._socketcan = bus, socketcan

    def send(self, packets: Sequence[Packet]) -> None:
        frames = [can.Message(arbitration_id=id_, data=data, is_extended_id=False) for id_, data in packets]
        if isinstance(self._bus, SlcanBus):
            self._bus.send_together(frames)
            return
        try:
            for frame in frames:
                self._bus.send(frame, timeout=0)
        except can.CanOperationError as error:
            # A full queue is no reason to stop listening. A lost adapter fails in `receive` too.
            self.complain(f"cannot send ({error}); check the cable, the bit rate and that another node is on")
            with suppress(NotImplementedError):
                self._bus.flush_tx_buffer()

    def receive(self, wait_s: float) -> list[Packet]:
        packets = []
        for count in range(_MOST_FRAMES_PER_RECEIVE):
            if (frame := self._bus.recv(timeout=0 if count else wait_s)) is None:
                break
            if frame.is_error_frame:
                off = self._socketcan and frame.arbitration_id & _BUS_OFF
                trouble = "the adapter is bus-off" if off else "the adapter reports bus errors"
                self.complain(f"{trouble}; check the cable, its terminators and the bit rate")
            elif not (frame.is_remote_frame or frame.is_extended_id):
                packets.append(Packet(frame.arbitration_id, bytes(frame.data)))
        return packets

    def close(self) -> None:
        self._bus.shutdown()


def open_can(interface: str, channel: str, bitrate: int, options: Mapping[str, Any]) -> CanWire:
    # python-can logs a second, misleading message for each bus that fails to open.
    logging.getLogger("can").addHandler(_QUIET)
    arguments = {"bitrate": bitrate, **options}
    if interface == "slcan":
        return CanWire(SlcanBus(channel, **arguments))
    bus = can.Bus(int(channel) if channel.isdecimal() else channel, interface, ignore_config=True, **arguments)
    return CanWire(bus, socketcan=interface == "socketcan")


class CanLink:
    """A link with no threads, over a bus that the caller opens and closes. A bus error is silence."""

    def __init__(self, bus: can.BusABC) -> None:
        self._wire = CanWire(bus)

    def send(self, packets: Sequence[Packet]) -> None:
        with suppress(can.CanError):
            self._wire.send(packets)

    def receive(self) -> list[Packet]:
        try:
            return self._wire.receive(0)
        except can.CanError:
            return []
