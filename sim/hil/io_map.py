"""The yard's sensors and drives as plain Modbus registers: one for each signal, under the DBC's names and steps."""

from collections.abc import Mapping, Sequence
from typing import get_type_hints

from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.modbus import to_registers
from cranepilot.hal.messages import Command, Status
from cranepilot.hal.plc.layout import field_of
from cranepilot.hal.plc.signals import Placed, placed

IO_PORT = 5020
_OUTPUTS = ("gantry_mmps", "trolley_mmps", "hoist_mmps", "skew_degps", "lock", "unlock", "state", "event")
_STATUS_TYPES = get_type_hints(Status)


class RegisterRun:
    """Signals in consecutive registers. One of 32 bits takes two, with its low word first."""

    def __init__(self, signals: Sequence[Placed], first: int) -> None:
        self.spans: list[tuple[Placed, range]] = []
        stop = first
        for place in signals:
            self.spans.append((place, range(stop, stop := stop + -(-place.signal.length // 16))))
        self.registers = range(first, stop)

    def pack(self, fields: Mapping[str, float]) -> list[int]:
        """From fields in SI units. A value beyond its registers saturates."""
        data = b""
        for (signal, *_), span in self.spans:
            (field, unit), count = field_of(signal.name), 1 << 16 * len(span)
            lowest = -count // 2 if signal.is_signed else 0
            steps = min(max(round(fields[field] / (unit * signal.scale)), lowest), lowest + count - 1)
            data += steps.to_bytes(2 * len(span), "little", signed=signal.is_signed)
        return to_registers(data)

    def unpack(self, registers: Sequence[int]) -> dict[str, float]:
        fields = {}
        for (signal, *_), span in self.spans:
            data = b"".join(registers[number - self.registers.start].to_bytes(2, "little") for number in span)
            field, unit = field_of(signal.name)
            fields[field] = int.from_bytes(data, "little", signed=signal.is_signed) * unit * signal.scale
        return fields


def status_of(fields: Mapping[str, float]) -> Status:
    return Status(**{name: _STATUS_TYPES[name](value) for name, value in fields.items()})


_COMMAND_SIGNALS = {place.signal.name: place for place in placed(Block(Command))}
# The expected container number is the PLC's to name, and comes from no sensor.
INPUTS = RegisterRun([at for at in placed(Block(Status)) if at.is_value and "number_" not in at.signal.name], 0)
OUTPUTS = RegisterRun([_COMMAND_SIGNALS[name] for name in _OUTPUTS], 100)
