"""What the Modbus server and client share: pymodbus's framing on a stream, and cycles as registers."""

import logging
import struct
import time
from collections.abc import Sequence

from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusIOException
from pymodbus.framer.base import FramerRTU, FramerSocket
from pymodbus.pdu import ModbusPdu, PDUexception

from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.streams import Stream

EXCEPTION_BIT = 0x80  # of a function code
NOISE = "bytes arrive but no Modbus frames; check baud, parity and echo, or the transport"

# pymodbus would print a line for every byte of noise. The link's `problem` says it once.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


def to_registers(block: bytes) -> list[int]:
    """Each pair of bytes is one register, so a 16-bit signal is a register's value and a longer one starts low."""
    return list(struct.unpack(f"<{len(block) // 2}H", block))


class Changes:
    """Registers keep their values when their writer dies, so a cycle counts only once they are seen to change."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self.registers: Sequence[int] = ()

    def packets(self, registers: Sequence[int]) -> list[Packet]:
        before, self.registers = self.registers, registers
        if not before or registers == before or not any(registers):
            return []
        return self._block.split(struct.pack(f"<{len(registers)}H", *registers))


class Channel:
    """Modbus messages on one stream: RTU if there is a gap to keep between frames, and otherwise TCP."""

    def __init__(self, stream: Stream, serving: bool, rtu_gap_s: float | None = None) -> None:
        self.stream, self._gap_s = stream, rtu_gap_s
        self.framer = (FramerSocket if rtu_gap_s is None else FramerRTU)(serving, None)
        self.garbled = False  # the last read threw bytes away
        self._partial = b""

    def write(self, message: ModbusPdu) -> None:
        if self._gap_s:
            time.sleep(self._gap_s)
        self.stream.write(self.framer.buildFrame(message))

    def read(self, wait_s: float) -> list[ModbusPdu]:
        data, messages = self.stream.read(wait_s), []
        self.garbled = False
        if not data:
            # Silence ends an RTU frame. Noise that looks like the start of a long one would swallow good ones.
            if wait_s and self._gap_s is not None:
                self.garbled, self._partial = bool(self._partial), b""
            return []
        data = self._partial + data
        while data:
            try:
                used, message = self.framer.handleFrame(data, 0, 0)
            except ModbusIOException as error:
                used, message = error.used_len or len(data), self._unreadable(error)
            except (struct.error, IndexError):
                used, message = len(data), None
            if not used:
                break
            data = data[used:]
            if message:
                messages.append(message)
            else:
                self.garbled = True
        self.garbled |= len(data) > self.framer.MAX_SIZE
        self._partial = data[-self.framer.MAX_SIZE :]
        return messages

    def _unreadable(self, error: ModbusIOException) -> ModbusPdu | None:
        """A whole TCP request of an unknown function or a wrong length is owed a refusal. On RTU it may be an echo."""
        if not (self.framer.is_request and self._gap_s is None):
            return None
        return PDUexception(error.dev_id, error.fcode, ExcCodes.ILLEGAL_VALUE, transaction_id=error.transaction_id)
