"""The messages that Foxglove's panels draw, which it knows by their schemas' names."""

from base64 import b64encode
from collections.abc import Iterable
from typing import NamedTuple

from cranepilot.controller.events import Action
from cranepilot.controller.recording.values import Json, plain, schema
from cranepilot.core.arrays import Floats

IMAGE, LOG, ANNOTATIONS = "foxglove.CompressedImage", "foxglove.Log", "foxglove.ImageAnnotations"
_LEVELS = {Action.INFORM: 2, Action.HOLD: 3, Action.RETREAT: 3, Action.FAULT: 4}
_LINE_LOOP = 2


class _Time(NamedTuple):
    sec: int
    nsec: int


class _Image(NamedTuple):
    timestamp: _Time
    frame_id: str
    data: str
    format: str


class _Log(NamedTuple):
    timestamp: _Time
    level: int
    message: str
    name: str
    file: str = ""
    line: int = 0


class _Point(NamedTuple):
    x: float
    y: float


class _Colour(NamedTuple):
    r: float = 0.0
    g: float = 0.0
    b: float = 0.0
    a: float = 0.0


class _Points(NamedTuple):
    timestamp: _Time
    points: list[_Point]
    type: int = _LINE_LOOP
    outline_color: _Colour = _Colour(0.2, 1.0, 0.4, 1.0)
    outline_colors: tuple[_Colour, ...] = ()
    fill_color: _Colour = _Colour()
    thickness: float = 1.0


class _Unused(NamedTuple):
    timestamp: _Time


class _Annotations(NamedTuple):
    points: list[_Points]
    circles: tuple[_Unused, ...] = ()
    texts: tuple[_Unused, ...] = ()


SCHEMAS = {IMAGE: schema(_Image), LOG: schema(_Log), ANNOTATIONS: schema(_Annotations)}
SCHEMAS[IMAGE]["properties"]["data"]["contentEncoding"] = "base64"


def image(time_ns: int, name: str, packed: bytes) -> Json:
    kind = "png" if packed.startswith(b"\x89PNG") else "jpeg"
    return plain(_Image(_time(time_ns), name, b64encode(packed).decode(), kind))


def log(time_ns: int, action: Action, name: str, text: str) -> Json:
    return plain(_Log(_time(time_ns), _LEVELS[action], text, name))


def outlines(time_ns: int, loops_px: Iterable[Floats]) -> Json:
    loops = [_Points(_time(time_ns), [_Point(*point) for point in loop.round(1).tolist()]) for loop in loops_px]
    return plain(_Annotations(loops))


def _time(time_ns: int) -> _Time:
    return _Time(*divmod(time_ns, 10**9))
