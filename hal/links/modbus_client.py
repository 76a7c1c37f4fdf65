"""The Modbus client: it writes each of our cycles once, as soon as the line is free, and polls for the other side's."""

import threading
import time
from collections import deque
from collections.abc import Sequence

from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.pdu.data_message import PDUreadHoldingRegisters, PDUwriteMultipleRegisters

from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.modbus import EXCEPTION_BIT, NOISE, Changes, Channel, to_registers
from cranepilot.hal.links.wire import Wire

_GIVE_UP_S = 1.0  # a pulled Ethernet cable raises no error, so a connection this quiet is opened anew
_CODES = {code.value: code.name.lower().replace("_", " ") for code in ExcCodes}
_CODES[0x0A] = "gateway path unavailable"  # which pymodbus misspells


class Client(Wire):
    def __init__(
        self, channel: Channel, ours: Block, theirs: Block, unit_id: int, poll_s: float, timeout_s: float
    ) -> None:
        self._channel, self._ours, self._theirs, self._unit_id = channel, ours, theirs, unit_id
        self._poll_s, self._answer_s = poll_s, timeout_s / 2
        self._changes = Changes(theirs)
        self._unsent: deque[bytes] = deque(maxlen=1)
        self._posted = threading.Event()
        self._transaction = 0
        self._just_wrote = False
        self._due_s = self._answered_s = time.monotonic()

    def send(self, packets: Sequence[Packet]) -> None:
        self._unsent.extend(self._ours.join(packets))
        self._posted.set()

    def receive(self, wait_s: float) -> list[Packet]:
        """At most one request. Writes go first, but never twice running while a read is due."""
        if not wait_s:
            return []  # nothing queues up here unasked
        self._posted.clear()
        if not self._unsent:
            self._posted.wait(min(wait_s, self._due_s - time.monotonic()))
        due = time.monotonic() >= self._due_s
        self._just_wrote = bool(self._unsent) and not (due and self._just_wrote)
        if self._just_wrote:
            self._write()
        return self._read() if due and not self._just_wrote else []

    def close(self) -> None:
        try:
            if self._unsent:
                self._write()
        finally:
            self._channel.stream.close()

    def _write(self) -> None:
        registers, address = to_registers(self._unsent.popleft()), self._ours.registers.start
        self._ask(PDUwriteMultipleRegisters(True, self._unit_id, address=address, registers=registers), "write")

    def _read(self) -> list[Packet]:
        self._due_s, span = time.monotonic() + self._poll_s, self._theirs.registers
        answer = self._ask(PDUreadHoldingRegisters(True, self._unit_id, address=span.start, count=len(span)), "read")
        return self._changes.packets(answer.registers) if answer else []

    def _ask(self, request: ModbusPdu, verb: str) -> ModbusPdu | None:
        channel, garbled = self._channel, False
        channel.read(0)  # a late answer to an earlier request
        request.transaction_id = self._transaction = channel.framer.next_transaction_id(self._transaction)
        channel.write(request)
        deadline_s = time.monotonic() + self._answer_s
        while (left_s := deadline_s - time.monotonic()) > 0:
            for answer in channel.read(left_s):
                if _subject(answer) != _subject(request):
                    continue
                self._answered_s = time.monotonic()
                if isinstance(answer, PDUexception):
                    reason = _CODES.get(answer.exception_code, f"code {answer.exception_code}")
                    self.complain(
                        f"the server refused to {verb} {request.count} registers from {request.address}: {reason}"
                    )
                    return None
                if answer.count == request.count:
                    return answer
            garbled |= channel.garbled
        trouble = NOISE if garbled else f"unit {self._unit_id} does not answer; check the cable and unit_id"
        if time.monotonic() - self._answered_s > _GIVE_UP_S + self._answer_s:
            raise TimeoutError(trouble)
        self.complain(trouble)
        return None


def _subject(message: ModbusPdu) -> tuple[int, int, int]:
    """What an answer shares with its request. RTU has no transaction, so only the function shows up a late one."""
    return message.dev_id, message.transaction_id, message.function_code & ~EXCEPTION_BIT
