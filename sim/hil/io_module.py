"""The yard as a remote I/O module on Modbus TCP, so that a real PLC can take the virtual one's place."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

from pymodbus.constants import ExcCodes

from cranepilot.controller.machine import FINAL
from cranepilot.hal.codec import Sender
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.live import LiveLink
from cranepilot.hal.links.modbus_server import RefusedError, TcpServer
from cranepilot.hal.messages import Command, State, Status
from cranepilot.sim.hil.io_map import INPUTS, OUTPUTS
from cranepilot.sim.plc import Io


class IoRegisters:
    """A `RegisterMap`. Each run is swapped whole, so no request mixes two scans."""

    def __init__(self, timeout_s: float) -> None:
        self.inputs, self._timeout_s = [0] * len(INPUTS.registers), timeout_s
        self._written = -math.inf, [0] * len(OUTPUTS.registers)

    @property
    def outputs(self) -> list[int]:
        """All zero once the PLC has stopped writing."""
        written_s, values = self._written
        return values if time.monotonic() - written_s <= self._timeout_s else [0] * len(values)

    def publish(self, packets: Sequence[Packet]) -> None:
        raise TypeError("an I/O module carries no cycles")

    def read(self, address: int, count: int) -> list[int]:
        for span, values in ((INPUTS.registers, self.inputs), (OUTPUTS.registers, self.outputs)):
            if address in span and address + count <= span.stop:
                return values[address - span.start :][:count]
        raise RefusedError(ExcCodes.ILLEGAL_ADDRESS, f"refused to read {count} registers from {address}")

    def write(self, address: int, values: Sequence[int]) -> list[Packet]:
        # Otherwise a write to one output would keep a forgotten other alive.
        if range(address, address + len(values)) != (span := OUTPUTS.registers):
            cure = f"write {len(span)} from {span.start} in one request"
            raise RefusedError(ExcCodes.ILLEGAL_ADDRESS, f"refused to write {len(values)} from {address}; {cure}")
        self._written = time.monotonic(), list(values)
        return []


class IoModule:
    """Both the `Plc` and its `Link`. It retells the outputs as commands, so the referee judges the outside PLC."""

    def __init__(self, registers: IoRegisters, server: LiveLink) -> None:
        self._registers, self._server = registers, server
        self._commands, self._statuses = Sender(Command), Sender(Status)
        self._outputs = Command()

    @property
    def problem(self) -> str:
        return self._server.problem

    def receive(self) -> list[Packet]:
        fields = OUTPUTS.unpack(self._registers.outputs)
        code, lock, unlock, event = (int(fields.pop(name)) for name in ("state", "lock", "unlock", "event"))
        state = next((state for state in State if state == code), None)
        gantry, trolley, hoist, skew = fields.values()
        drive = state not in (State.IDLE, *FINAL) or any((*fields.values(), lock, unlock))
        self._outputs = Command(
            gantry, trolley, hoist, skew, drive, bool(lock), bool(unlock), state or State.IDLE, event
        )
        return self._commands.pack(self._outputs, time.monotonic()) if state else []

    def send(self, packets: Sequence[Packet]) -> None:
        """The outside PLC sends its own status."""

    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        self._registers.inputs = INPUTS.pack(vars(io.inputs))
        io.speeds, io.turn_locks, io.open_locks = self._outputs.speeds, self._outputs.lock, self._outputs.unlock
        return self._statuses.pack(io.inputs, io.time_s)


@contextmanager
def serve_io(address: tuple[str, int], plc_address: str, timeout_s: float) -> Iterator[IoModule]:
    registers, name = IoRegisters(timeout_s), "the yard's I/O on {}:{}".format(*address)
    with closing(
        LiveLink(partial(TcpServer, address, plc_address, registers), name, "the PLC", timeout_s, 0)
    ) as server:
        yield IoModule(registers, server)
