"""The Modbus server: the other side reads our cycle from one run of registers and writes its own to another."""

import math
import select
import socket
import time
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu
from pymodbus.pdu.data_message import PDUreadWriteMultipleRegisters

from cranepilot.hal.flood import Allowance
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.modbus import EXCEPTION_BIT, NOISE, Changes, Channel, to_registers
from cranepilot.hal.links.streams import MOST_BYTES_PER_S, TcpStream
from cranepilot.hal.links.wire import Wire

_READS, _WRITES = (3, 4, 23), (16, 23)  # function codes
_MOST_CONNECTIONS = 8
_CONNECTION_BYTES = 100  # what opening one counts as
_DEAF_S = 0.01  # to new connections after a stranger's, so that those cost little and cannot close the PLC's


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

    def _serve(self, channel: Channel, requests: Sequence[ModbusPdu]) -> list[Packet]:
        packets = []
        for request in requests:
            if self._unit_id not in (None, request.dev_id):
                self.complain(f"requests are for unit {request.dev_id}, but unit_id is {self._unit_id}")
                continue
            try:
                packets += self._turn_into_answer(request)
                channel.write(request)
            except RefusedError as refusal:
                self.complain(str(refusal))
                channel.write(request.respondExp(refusal.code))
        if channel.garbled:
            self.complain(NOISE)
        return packets

    def _turn_into_answer(self, request: ModbusPdu) -> list[Packet]:
        function, packets = request.function_code & ~EXCEPTION_BIT, []
        if function not in _READS + _WRITES:
            raise RefusedError(ExcCodes.ILLEGAL_FUNCTION, f"refused function {function}; use 3, 4, 16 or 23")
        if request.isError():  # which is what pymodbus makes of a malformed one
            raise RefusedError(ExcCodes.ILLEGAL_VALUE, f"refused function {function}, as its counts do not add up")
        read = partial(self._registers.read, request.address, request.count)
        if isinstance(request, PDUreadWriteMultipleRegisters):
            read()  # it writes before it reads, but must do neither if one is refused
            packets = self._registers.write(request.write_address, request.registers)
        elif function in _WRITES:
            packets = self._registers.write(request.address, request.registers)
        request.is_request, request.registers = False, read() if function in _READS else request.registers
        return packets


class RtuServer(_Server):
    def __init__(self, channel: Channel, registers: RegisterMap, unit_id: int) -> None:
        super().__init__(registers, unit_id)
        self._channel = channel

    def receive(self, wait_s: float) -> list[Packet]:
        # A client that has asked again no longer waits for the earlier answers, which would collide with its requests.
        return self._serve(self._channel, self._channel.read(wait_s)[-1:])

    def close(self) -> None:
        self._channel.stream.close()


class TcpServer(_Server):
    def __init__(self, address: tuple[str, int], peer_address: str, registers: RegisterMap) -> None:
        super().__init__(registers, None)
        self._peer_address = peer_address
        self._channels: dict[TcpStream, Channel] = {}  # the longest unused first
        self._allowance, self._deaf_until_s = Allowance(MOST_BYTES_PER_S, "bytes"), 0.0
        self._listener = socket.create_server(address)
        self._listener.setblocking(False)

    def silence(self, peer: str) -> str:
        return super().silence(peer) if self._channels else f"{peer} has not connected from {self._peer_address}"

    def receive(self, wait_s: float) -> list[Packet]:
        watched: list[socket.socket | TcpStream] = [*self._channels]
        if time.monotonic() >= self._deaf_until_s:
            watched.append(self._listener)
        ready = select.select(watched, [], [], wait_s)[0]
        packets = []
        for stream in [stream for stream in self._channels if stream in ready]:
            self._channels[stream] = channel = self._channels.pop(stream)
            try:
                packets += self._serve(channel, channel.read(0))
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
        stream = TcpStream(connection, self._allowance)
        if address != self._peer_address:
            stream.close()
            self.complain(f"turned {address} away, since only {self._peer_address} may connect")
            self._deaf_until_s = time.monotonic() + _DEAF_S
            return
        self._channels[stream] = Channel(stream, serving=True)
        self._allowance.spend(_CONNECTION_BYTES)
        # A PLC that restarts leaves its old connection open, and must not be locked out by it.
        if len(self._channels) > _MOST_CONNECTIONS:
            self._drop(next(iter(self._channels)))

    def _drop(self, stream: TcpStream) -> None:
        del self._channels[stream]
        stream.close()
