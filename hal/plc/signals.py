"""The DBC as a PLC's engineer sees it: each signal's place in the frames, in a cycle's bytes and in the registers."""

import csv
import io
from collections.abc import Sequence
from typing import NamedTuple

from cantools.database import Signal

from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.link import Packet
from cranepilot.hal.plc.layout import FRAME_BYTES, database

_REGISTER_BITS = 16


class Placed(NamedTuple):
    signal: Signal
    frame: str
    frame_id: int
    bit: int  # from the start of the cycle

    @property
    def is_value(self) -> bool:
        """Part of the message, and not of its counter or its seal."""
        return self.signal.name != "counter" and not self.frame.endswith("Seal")

    @property
    def octets(self) -> range:
        return range(self.bit // 8, (self.bit + self.signal.length + 7) // 8)

    @property
    def meaning(self) -> str:
        codes = ", ".join(f"{code} {name}" for code, name in (self.signal.choices or {}).items())
        meaning = self.signal.comment or codes
        return f"Only while {self.switch} is {self.page}. {meaning}".strip() if self.switch else meaning

    @property
    def switch(self) -> str | None:
        """The flag on which it depends whether these bits hold this signal or another."""
        return self.signal.multiplexer_signal

    @property
    def page(self) -> int:
        """That flag's value when they hold this one."""
        return (self.signal.multiplexer_ids or [0])[0]


def placed(block: Block) -> list[Placed]:
    frames = map(database().get_message_by_frame_id, block.ids)
    return [
        Placed(signal, frame.name, frame.frame_id, 8 * FRAME_BYTES * row + signal.start)
        for row, frame in enumerate(frames)
        for signal in frame.signals
    ]


def wire_values(block: Block, packets: Sequence[Packet]) -> dict[str, float | str]:
    """A cycle's message under the DBC's names, in its units and with its names for codes."""
    data = dict(packets)
    frames = map(database().get_message_by_frame_id, block.ids[:-1])
    decoded = {name: value for frame in frames for name, value in frame.decode_simple(data[frame.frame_id]).items()}
    del decoded["counter"]
    return {name: round(value, 3) if isinstance(value, int | float) else str(value) for name, value in decoded.items()}


def map_rows(block: Block) -> list[dict[str, str]]:
    rows = []
    for place in placed(block):
        signal, (register, bit) = place.signal, divmod(place.bit, _REGISTER_BITS)
        rows.append(
            {
                "Signal": signal.name,
                "CAN id": f"0x{place.frame_id:03X}",
                "Frame bits": _span(signal.start, signal.length),
                "Register": _span(block.registers[register], -(-signal.length // _REGISTER_BITS)),
                "Register bits": _span(bit, signal.length) if signal.length < _REGISTER_BITS else "all",
                "Step": f"{signal.scale:g} {signal.unit or ''}".strip(),
                "Signed": "yes" if signal.is_signed else "no",
                "Meaning": place.meaning,
            }
        )
    return rows


def map_csv(command: Block, status: Block) -> str:
    rows = [{"From": name} | row for name, block in (("pilot", command), ("PLC", status)) for row in map_rows(block)]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _span(first: int, count: int) -> str:
    # Not a hyphen, which a spreadsheet would read as a date.
    return str(first) if count == 1 else f"{first}..{first + count - 1}"
