"""The DBC, read once: which frames carry a message, and how its fields become signals."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, get_type_hints

from cantools.database import Database, Signal
from cantools.database import Message as Frame

from cranepilot.hal.messages import Command, Status

DBC_PATH = Path(__file__).with_name("cranepilot.dbc")
FRAME_BYTES = 8
Message = TypeVar("Message", Command, Status)

_NODES = {Command: "Pilot", Status: "Plc"}
# The wire speaks millimetres and degrees: a signal's suffix, its field's, and the size of its unit in SI.
_UNITS = {"mm": ("m", 1e-3), "mmps": ("mps", 1e-3), "deg": ("rad", math.pi / 180), "degps": ("radps", math.pi / 180)}


class _Slot(NamedTuple):
    """Where a field sits when its frames are read as one little-endian integer. cantools is much slower."""

    field: str
    shift: int
    mask: int
    lowest: int  # negative for a signed one
    step: float  # in SI


class _Page(NamedTuple):
    """A message for one value of its multiplexer."""

    slots: list[_Slot]
    field_slots: list[_Slot]  # without the counters
    casts: list[tuple[str, type]]
    absent: dict[str, Any]  # the defaults of the other page's fields


@cache
def database() -> Database:
    dbc = Database()
    dbc.add_dbc_file(DBC_PATH)
    return dbc


class Layout(Generic[Message]):
    def __init__(self, kind: type[Message]) -> None:
        node = _NODES[kind]
        self._kind: type[Message] = kind
        self.ids: list[int] = sorted(frame.frame_id for frame in database().messages if node in frame.senders)
        *frames, seal = (database().get_message_by_frame_id(frame_id) for frame_id in self.ids)
        self.version: int = int(database().version or 0)
        self.sender: int = seal.get_signal_by_name("sender").conversion.choice_to_number(node)
        self._seal_slots: list[_Slot] = _slots([seal])
        # One flag in each message chooses between two meanings of a word.
        (switch,) = (signal.name for frame in frames for signal in frame.signals if signal.is_multiplexer)
        self._switch: _Slot = next(slot for slot in _slots(frames) if slot.field == switch)
        self._pages: list[_Page] = [_page(kind, _slots(frames, page)) for page in (0, 1)]
        # In a simulation, the referee and the addressee read the same bytes.
        self.decode: Callable[[bytes], Message] = lru_cache(maxsize=4)(self._decode)
        self.read_seal: Callable[[bytes], Mapping[str, int]] = lru_cache(maxsize=4)(self._read_seal)

    def encode(self, message: Message, counter: int) -> bytes:
        """The data of every frame but the seal. A value beyond its signal's range saturates."""
        values = vars(message) | {"counter": counter}
        return _packed(self._pages[values[self._switch.field]].slots, values, len(self.ids) - 1)

    def _decode(self, data: bytes) -> Message:
        """Raises ValueError for a code that this version does not know."""
        octet, bit = divmod(self._switch.shift, 8)
        page = self._pages[data[octet] >> bit & 1]
        values = _unpacked(page.field_slots, data)
        values.update(page.absent)
        for field, cast in page.casts:
            values[field] = cast(values[field])
        return self._kind.of(values)

    def write_seal(self, values: Mapping[str, int]) -> bytes:
        return _packed(self._seal_slots, values, 1)

    def _read_seal(self, data: bytes) -> Mapping[str, int]:
        return _unpacked(self._seal_slots, data)


_LAYOUTS: dict[type, Layout[Any]] = {}


def layout_of(kind: type[Message]) -> Layout[Message]:
    """The one that every sender and receiver of this kind shares."""
    if kind not in _LAYOUTS:
        _LAYOUTS[kind] = Layout(kind)
    return _LAYOUTS[kind]


def _packed(slots: Sequence[_Slot], values: Mapping[str, float], frames: int) -> bytes:
    bits = 0
    for field, shift, mask, lowest, step in slots:
        if value := values[field]:
            steps = value / step
            if not lowest <= steps <= lowest + mask:
                steps = min(max(steps, lowest), lowest + mask)
            bits |= (round(steps) & mask) << shift
    return bits.to_bytes(frames * FRAME_BYTES, "little")


def _unpacked(slots: Sequence[_Slot], data: bytes) -> dict[str, Any]:
    bits = int.from_bytes(data, "little")
    return {field: (((bits >> shift & mask) ^ -lowest) + lowest) * step for field, shift, mask, lowest, step in slots}


def _page(kind: type[Message], slots: list[_Slot]) -> _Page:
    types, present = get_type_hints(kind), {slot.field for slot in slots}
    field_slots = [slot for slot in slots if slot.field in types]
    casts = [(field, types[field]) for field, *_, step in field_slots if type(step) is not types[field]]
    return _Page(slots, field_slots, casts, {field: getattr(kind, field) for field in types if field not in present})


def _slots(frames: Sequence[Frame], page: int = 0) -> list[_Slot]:
    return [
        _slot(signal, index)
        for index, frame in enumerate(frames)
        for signal in frame.signals
        if page in (signal.multiplexer_ids or [page])
    ]


def _slot(signal: Signal, frame_index: int) -> _Slot:
    field, unit = field_of(signal.name)
    count = 1 << signal.length
    shift = 8 * FRAME_BYTES * frame_index + signal.start
    return _Slot(field, shift, count - 1, -count // 2 if signal.is_signed else 0, signal.scale * unit)


def field_of(signal: str) -> tuple[str, float]:
    stem, _, suffix = signal.rpartition("_")
    if suffix not in _UNITS:
        return signal, 1
    return f"{stem}_{_UNITS[suffix][0]}", _UNITS[suffix][1]
