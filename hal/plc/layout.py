"""The DBC, read once: which frames carry a message, and how its fields become signals."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar, cast, get_type_hints

from cantools.database import Database
from cantools.database import Message as Frame

from cranepilot.hal.messages import Command, Status

DBC_PATH = Path(__file__).with_name("cranepilot.dbc")
Message = TypeVar("Message", Command, Status)

_NODES = {Command: "Pilot", Status: "Plc"}
# The wire speaks millimetres and degrees: a signal's suffix, its field's, and the size of its unit in SI.
_UNITS = {"mm": ("m", 1e-3), "mmps": ("mps", 1e-3), "deg": ("rad", math.pi / 180), "degps": ("radps", math.pi / 180)}

# Its name, its field's name, its unit in SI, and its lowest and highest values.
_Signal = tuple[str, str, float, Any, Any]


@cache
def database() -> Database:
    dbc = Database()
    dbc.add_dbc_file(DBC_PATH)
    return dbc


class Layout(Generic[Message]):
    def __init__(self, kind: type[Message]) -> None:
        node = _NODES[kind]
        self._kind: type[Message] = kind
        self._types: dict[str, Any] = get_type_hints(kind)
        self.ids: list[int] = sorted(frame.frame_id for frame in database().messages if node in frame.senders)
        self.frames: list[Frame] = [database().get_message_by_frame_id(frame_id) for frame_id in self.ids[:-1]]
        self.seal: Frame = database().get_message_by_frame_id(self.ids[-1])
        self.version: int = int(database().version or 0)
        self.sender: int = self.seal.get_signal_by_name("sender").conversion.choice_to_number(node)
        self._signals: list[_Signal] = _signals(self.frames)

    def encode(self, message: Message, counter: int) -> list[bytes]:
        """The data of every frame but the seal. A value beyond its signal's range saturates."""
        values = {"counter": counter} | {
            name: min(max(getattr(message, field) / unit, lowest), highest)
            for name, field, unit, lowest, highest in self._signals
        }
        return [frame.encode(values, strict=False) for frame in self.frames]

    def decode(self, data: Sequence[bytes]) -> Message:
        """Raises ValueError for a code that this version does not know."""
        values: dict[str, Any] = {}
        for frame, content in zip(self.frames, data, strict=True):
            values |= frame.decode_simple(content, decode_choices=False)
        return self._kind(**{field: self._types[field](values[name] * unit) for name, field, unit, *_ in self._signals})

    def read_seal(self, data: bytes) -> dict[str, int]:
        return cast(dict[str, int], self.seal.decode_simple(data, decode_choices=False))


def _signals(frames: Sequence[Frame]) -> list[_Signal]:
    payload = [signal for frame in frames for signal in frame.signals if signal.name != "counter"]
    return [(signal.name, *_field(signal.name), signal.minimum, signal.maximum) for signal in payload]


def _field(signal: str) -> tuple[str, float]:
    stem, _, suffix = signal.rpartition("_")
    if suffix not in _UNITS:
        return signal, 1
    return f"{stem}_{_UNITS[suffix][0]}", _UNITS[suffix][1]
