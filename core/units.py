"""The units that end settings' names, and those that people give instead."""

import math
import re
from typing import NamedTuple


class Unit(NamedTuple):
    words: str
    quantity: str
    size: float  # in SI units


# Of each quantity, the likelier mistakes come first.
UNITS = {
    "mm": Unit("millimetres", "length", 1e-3),
    "m": Unit("metres", "length", 1),
    "cm": Unit("centimetres", "length", 1e-2),
    "ms": Unit("milliseconds", "time", 1e-3),
    "s": Unit("seconds", "time", 1),
    "sec": Unit("seconds", "time", 1),
    "min": Unit("minutes", "time", 60),
    "deg": Unit("degrees", "angle", math.pi / 180),
    "rad": Unit("radians", "angle", 1),
    "kg": Unit("kilograms", "mass", 1),
    "t": Unit("tonnes", "mass", 1e3),
    "mps": Unit("m/s", "speed", 1),
    "mpmin": Unit("m/min", "speed", 1 / 60),
    "mmps": Unit("mm/s", "speed", 1e-3),
    "kmph": Unit("km/h", "speed", 1 / 3.6),
    "mps2": Unit("m/s²", "acceleration", 1),
    "mmps2": Unit("mm/s²", "acceleration", 1e-3),
    "degps": Unit("°/s", "turning speed", math.pi / 180),
    "radps": Unit("rad/s", "turning speed", 1),
    "hz": Unit("hertz", "rate", 1),
    "fps": Unit("frames a second", "rate", 1),
    "share": Unit("shares of 1", "share", 1),
    "percent": Unit("per cent", "share", 0.01),
    "mb": Unit("megabytes", "data", 1e6),
    "gb": Unit("gigabytes", "data", 1e9),
}
_WITH_UNIT = re.compile(r"\s*([-+]?\d{1,12}(?:\.\d{1,12})?)\s*([^\d\s.,]\S{0,6})\s*")
_SIGNS = str.maketrans({"/": "p", "°": "deg", "²": "2", "%": "percent"})


def unit_of(key: str) -> Unit | None:
    stem, _, ending = key.rpartition("_")
    return UNITS.get(ending.lower()) if stem else None


def converted(number: float, given: Unit, wanted: Unit) -> float | None:
    return number * given.size / wanted.size if given.quantity == wanted.quantity else None


def from_text(text: str, wanted: Unit) -> float | None:
    """Such as `80 ms` or `45 m/min`."""
    found = _WITH_UNIT.fullmatch(text)
    given = UNITS.get(found[2].lower().translate(_SIGNS)) if found else None
    return converted(float(found[1]), given, wanted) if found and given else None
