"""The Modbus server: the other side reads our cycle from one run of registers and writes its own to another."""

import math
import select
import socket
import time
from collections.abc import Sequence
from typing import Protocol

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu
from pymodbus.pdu.data_message import PDUreadWriteMultipleRegisters

from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.modbus import NOISE, Changes, Channel, to_registers
from cranepilot.hal.links.streams import TcpStream
from cranepilot.hal.links.wire import Wire

_READS, _WRITES = (3, 4, 23), (16, 23)  # function codes
_MOST_CONNECTIONS = 8


class RefusedError(Exception):
    def __init__(self, code: ExcCodes, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class RegisterMap(Protocol):
    """What a server offers. `read` and `write` may raise `RefusedError`."""

    def publish(self, packets: Sequence[Packet]) -> None: ...

    def read(self, address: int, count: int) -> list[int]: ...

    def write(self, address: int, values: Sequence[int]) -> list[Packet]: ...


class Registers:
    def __init__(self, ours: Block, theirs: Block, timeout_s: float) -> None:
        self._ours, self._theirs, self._timeout_s = ours, theirs, timeout_s
        self._changes = Changes(theirs)
        self._published: tuple[float, Sequence[int]] = (-math.inf, ())  # swapped whole, so no read mixes cycles

    def publish(self, packets: Sequence[Packet]) -> None:
        if blocks := self._ours.join(packets):
            self._published = time.monotonic(), to_registers(blocks[-1])

    def read(self, address: int, count: int) -> list[int]:
        published_s, ours = self._published
        if time.monotonic() - published_s > self._timeout_s:
            ours = ()  # a frozen controller's last words must not stay on offer
        for span, values in ((self._ours.registers, ours), (self._theirs.registers, self._changes.registers)):
            if address in span and address + count <= span.stop:
                return list(values[address - span.start :][:count]) or [0] * count
        raise _misplaced("read", address, count, self._ours)

    def write(self, address: int, values: Sequence[int]) -> list[Packet]:
        if range(address, address + len(values)) != self._theirs.registers:
            raise _misplaced("write", address, len(values), self._theirs)
        return self._changes.packets(values)


def _misplaced(verb: str, address: int, count: int, block: Block) -> RefusedError:
    wanted = f"{verb} {len(block.registers)} from {block.registers.start} in one request"
    return RefusedError(ExcCodes.ILLEGAL_ADDRESS, f"refused to {verb} {count} registers from {address}; {wanted}")


class _Server(Wire):
    def __init__(self, registers: RegisterMap, unit_id: int | None) -> None:
        self._registers, self._unit_id = registers, unit_id

    def send(self, packets: Sequence[Packet]) -> None:
        self._registers.publish(packets)

    def _serve(self, channel: Channel, wait_s: float) -> list[Packet]:
        packets = []
        for request in channel.read(wait_s):
            if self._unit_id not in (None, request.dev_id):
                self.complain(f"requests are for unit {request.dev_id}, but unit_id is {self._unit_id}")
                continue
            try:
                if not request.isError():  # pymodbus turns a malformed request into its refusal
                    packets += self._turn_into_answer(request)
                channel.write(request)
            except RefusedError as refusal:
                self.complain(str(refusal))
                channel.write(request.respondExp(refusal.code))
        if channel.garbled:
            self.complain(NOISE)
        return packets

    def _turn_into_answer(self, request: ModbusPdu) -> list[Packet]:
        function, packets = request.function_code, []
        if function not in _READS + _WRITES:
            raise RefusedError(ExcCodes.ILLEGAL_FUNCTION, f"refused function {function}; use 3, 4, 16 or 23")
        answer = self._registers.read(request.address, request.count) if function in _READS else request.registers
        if function in _WRITES:
            address = request.write_address if isinstance(request, PDUreadWriteMultipleRegisters) else request.address
            packets = self._registers.write(address, request.registers)
        request.is_request, request.registers = False, answer
        return packets


class RtuServer(_Server):
    def __init__(self, channel: Channel, registers: RegisterMap, unit_id: int) -> None:
        super().__init__(registers, unit_id)
        self._channel = channel

    def receive(self, wait_s: float) -> list[Packet]:
        return self._serve(self._channel, wait_s)

    def close(self) -> None:
        self._channel.stream.close()


class TcpServer(_Server):
    def __init__(self, address: tuple[str, int], peer_address: str, registers: RegisterMap) -> None:
        super().__init__(registers, None)
        self._peer_address = peer_address
        self._channels: dict[TcpStream, Channel] = {}
        self._listener = socket.create_server(address)
        self._listener.setblocking(False)

    def silence(self, peer: str) -> str:
        return super().silence(peer) if self._channels else f"{peer} has not connected from {self._peer_address}"

    def receive(self, wait_s: float) -> list[Packet]:
        watched: list[socket.socket | TcpStream] = [self._listener, *self._channels]
        ready = select.select(watched, [], [], wait_s)[0]
        packets = []
        for stream in [stream for stream in self._channels if stream in ready]:
            try:
                packets += self._serve(self._channels[stream], 0)
            except OSError:
                self._drop(stream)
        if self._listener in ready:
            self._accept()
        return packets

    def close(self) -> None:
        self._listener.close()
        for stream in list(self._channels):
            self._drop(stream)

    def _accept(self) -> None:
        try:
            connection, (address, _) = self._listener.accept()
        except (BlockingIOError, ConnectionError):  # it gave up meanwhile
            return
        stream = TcpStream(connection)
        if address != self._peer_address:
            stream.close()
            self.complain(f"turned {address} away, since only {self._peer_address} may connect")
            return
        self._channels[stream] = Channel(stream, serving=True)
        # A PLC that restarts leaves its old connection open, and must not be locked out by it.
        if len(self._channels) > _MOST_CONNECTIONS:
            self._drop(next(iter(self._channels)))

    def _drop(self, stream: TcpStream) -> None:
        del self._channels[stream]
        stream.close()
