"""Bytes over a serial port or a TCP connection, with no long wait and no queue in which they could grow old."""

import select
import socket
import struct
import time
from typing import Protocol, Self

import serial

from cranepilot.hal.flood import Allowance

MOST_BYTES_PER_S = 100_000  # more than 921,600 baud carries
_CHUNK_BYTES = 2048  # less than a terminal holds, so a full one shows a queue
_LONGEST_QUEUE_S = 0.05
_CONNECT_S = 1.0
_BITS_PER_BYTE = 10


class Stream(Protocol):
    def read(self, wait_s: float) -> bytes:
        """Empty only after `wait_s` of silence."""

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


def open_port(device: str, baud: int, parity: str, stop_bits: int) -> serial.Serial:
    return serial.Serial(device, baud, parity=parity[0].upper(), stopbits=stop_bits, exclusive=True)


class SerialLine:
    def __init__(self, port: serial.Serial, echo: bool = False, most_bytes_per_s: int = MOST_BYTES_PER_S) -> None:
        self._port, self._echo, self._allowance = port, echo, Allowance(most_bytes_per_s, "bytes")
        self._echo_bytes = 0  # still to come back
        port.timeout, port.write_timeout = 0, _LONGEST_QUEUE_S

    def read(self, wait_s: float) -> bytes:
        while select.select([self._port], [], [], wait_s)[0]:
            try:
                data: bytes = self._port.read(_CHUNK_BYTES)
            except serial.SerialException:
                raise ConnectionError("the adapter was unplugged, or another program reads it") from None
            self._allowance.spend(len(data), behind=len(data) == _CHUNK_BYTES)
            skipped = min(self._echo_bytes, len(data))
            self._echo_bytes -= skipped
            if data := data[skipped:]:
                return data
        if wait_s:
            self._echo_bytes = 0
        return b""

    def write(self, data: bytes) -> None:
        if self._queued_s() > _LONGEST_QUEUE_S:
            return  # a slow line skips cycles
        self._echo_bytes += self._echo * len(data)
        try:
            self._port.write(data)
        except serial.SerialTimeoutException:
            self._port.reset_output_buffer()

    def close(self) -> None:
        try:
            # The kernel would wait half a minute for a stalled line to drain.
            if queued_s := self._queued_s():
                time.sleep(min(queued_s, _LONGEST_QUEUE_S))
                self._port.reset_output_buffer()
        finally:
            self._port.close()

    def _queued_s(self) -> float:
        return float(self._port.out_waiting * _BITS_PER_BYTE / self._port.baudrate)


class TcpStream:
    def __init__(self, connection: socket.socket, allowance: Allowance) -> None:
        self._socket, self._allowance = connection, allowance
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # Closing drops what is unsent, which the kernel would otherwise deliver whenever the cable comes back.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", True, 0))

    @classmethod
    def connect(cls, address: tuple[str, int]) -> Self:
        return cls(socket.create_connection(address, _CONNECT_S), Allowance(MOST_BYTES_PER_S, "bytes"))

    def fileno(self) -> int:
        return self._socket.fileno()

    def read(self, wait_s: float) -> bytes:
        if not select.select([self], [], [], wait_s)[0]:
            return b""
        if data := self._socket.recv(_CHUNK_BYTES):
            self._allowance.spend(len(data), behind=len(data) == _CHUNK_BYTES)
            return data
        raise ConnectionError("the other side closed the connection")

    def write(self, data: bytes) -> None:
        try:
            self._socket.sendall(data)
        except BlockingIOError:
            raise ConnectionError("the other side has stopped reading") from None

    def close(self) -> None:
        self._socket.close()
