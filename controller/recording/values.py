"""Any of our dataclasses as JSON and back, exactly, with a schema that keeps to what Foxglove understands.

So there is no null, and no array straight inside another. Types come from today's code, never from the file.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum, EnumType
from functools import cache
from inspect import isclass
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np

Json = Any
# Bytes are too large to repeat in every tick. These two exchange them for a reference.
Keep = Callable[[bytes], str]
Fetch = Callable[[str], bytes]

_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string"}


class _Array(NamedTuple):
    shape: tuple[int, ...]
    values: Sequence[float]


class _Field(NamedTuple):
    hint: Any
    optional: bool
    has_default: bool
    is_scalar: bool


def plain(value: Any, keep: Keep = bytes.hex) -> Json:
    kind: Any = type(value)
    if kind is float:
        return value if math.isfinite(value) else str(value)
    if kind in _SCALARS:
        return value
    if isinstance(value, Enum):
        return value.name
    if named := _fields(kind):
        # As declared: a field for a number may hold a member of an enumeration, or the other way round.
        return {
            name: plain(field.hint(part) if field.is_scalar and type(part) is not field.hint else part, keep)
            for name, field in named.items()
            if (part := getattr(value, name)) is not None
        }
    if isinstance(value, bytes):
        return keep(value) if value else ""
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, np.ndarray):
        return plain(_Array(value.shape, value.ravel().tolist()))
    if isinstance(value, Mapping):
        return {key: plain(part, keep) for key, part in value.items()}
    parts = (plain(part, keep) for part in value)
    return [{"items": part} if isinstance(part, list) else part for part in parts]


def restored(hint: Any, data: Json, fetch: Fetch = bytes.fromhex) -> Any:
    """A field that the data lacks, being newer, takes its default, or else the emptiest value of its type."""
    kind, arguments = _parts(hint)
    if kind in _SCALARS:
        return kind() if data is None else kind(data)
    if kind is Literal:
        return arguments[0] if data is None else arguments[arguments.index(data)]
    if issubclass(kind, Enum):
        return next(iter(kind)) if data is None else kind[data]
    if kind is bytes:
        return fetch(data) if data else b""
    if kind is np.ndarray:
        shape, values = restored(_Array, data)
        return np.reshape(values, shape if data else 0)
    if named := _fields(hint):
        data = data or {}
        return kind(
            **{
                name: None if field.optional and name not in data else restored(field.hint, data.get(name), fetch)
                for name, field in named.items()
                if name in data or field.optional or not field.has_default
            }
        )
    if issubclass(kind, Mapping):
        return {key: restored(arguments[1], part, fetch) for key, part in (data or {}).items()}
    hints = arguments if _is_fixed(hint) else arguments[:1] * len(data or ())
    return (tuple if kind is Sequence else kind)(
        restored(inner, part["items"] if part and _is_sequence(inner) else part, fetch)
        for inner, part in zip(hints, [None] * len(hints) if data is None else data, strict=True)
    )


def schema(hint: Any) -> Json:
    kind, arguments = _parts(hint)
    if kind is Literal:
        return schema(type(arguments[0]))
    if kind in _SCALARS or kind is bytes or issubclass(kind, Enum):
        return {"type": _SCALARS.get(kind, "string")}
    if (named := _fields(_Array if kind is np.ndarray else hint)) or issubclass(kind, Mapping):
        return {"type": "object", "properties": {name: schema(field.hint) for name, field in named.items()}}
    items = schema(arguments[0])
    wrapped = {"type": "object", "properties": {"items": items}}
    length = {"maxItems": len(arguments)} if _is_fixed(hint) else {}
    return {"type": "array", "items": wrapped if _is_sequence(arguments[0]) else items} | length


@cache
def _parts(hint: Any) -> tuple[Any, tuple[Any, ...]]:
    hint = getattr(get_origin(hint), "__value__", hint)  # numpy's names for arrays may be aliases
    return get_origin(hint) or hint, get_args(hint)


@cache
def _is_sequence(hint: Any) -> bool:
    return _parts(hint)[0] in (tuple, list, Sequence, set, frozenset)


@cache
def _is_fixed(hint: Any) -> bool:
    kind, arguments = _parts(hint)
    return kind is tuple and arguments[-1] is not Ellipsis


@cache
def _fields(hint: Any) -> dict[str, _Field]:
    """Empty unless it is a dataclass or a named tuple."""
    kind, arguments = _parts(hint)
    if is_dataclass(kind):
        given = [field for field in fields(kind) if field.init]
        defaults = {field.name: (field.default, field.default_factory) != (MISSING, MISSING) for field in given}
    elif isclass(kind) and hasattr(kind, "_field_defaults"):
        defaults = {name: name in kind._field_defaults for name in kind.__annotations__}
    else:
        return {}
    bound, named = dict(zip(getattr(kind, "__parameters__", ()), arguments, strict=False)), {}
    for name, declared in get_type_hints(kind).items():
        if name in defaults:
            choices = get_args(declared) if get_origin(declared) in (Union, UnionType) else (declared,)
            (only,) = (choice for choice in choices if choice is not NoneType)
            is_scalar = only in _SCALARS or isinstance(only, EnumType)
            named[name] = _Field(bound.get(only, only), NoneType in choices, defaults[name], is_scalar)
    return named
