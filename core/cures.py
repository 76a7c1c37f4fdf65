"""What to do about a mistake in a settings file. No cure quotes a text value, which could hold a password."""

import operator
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from cranepilot.core.units import UNITS, converted, from_text, unit_of

Place = tuple[str, ...]

_PLAIN = {
    "missing": "missing; add it",
    "model_type": "should hold keys and values",
    "tuple_type": "should be a list; put it in [ ]",
    "bool_parsing": "should be true or false",
    "string_type": "should be text; put it in quotes",
    "string_too_short": "empty; give it a value",
    "finite_number": "should be a number; give a finite one",
    "int_from_float": "should be a whole number",
}
_BOUNDS = {
    "le": ("at most", operator.le),
    "lt": ("below", operator.lt),
    "ge": ("at least", operator.ge),
    "gt": ("above", operator.gt),
}
_KEY_AND_VALUE = re.compile(r"\s*([\w.-]{1,60})\s*=\s*(.*)")
_SLIPS = {
    r"[“”„‘’]": 'use straight quotes, "like this"',  # noqa: RUF001
    r'^".*\\': "in a path, write / for each \\",
    r"^[-+]?\d+,\d+$": "write a decimal point, and no separator for thousands",
    r"^[-+]?\.\d": "write a 0 before the decimal point",
    r"^(True|TRUE|False|FALSE|yes|no|on|off)$": "write true or false",
    r"^[-+]?[\d.]+ *[a-zA-Z°%]": "write the number alone, as the key's name gives the unit",
    r"^$": "give it a value, or remove the line",
    r"^(?![\"'\[{]|[-+\d.]+$|true$|false$)": "put text in quotes",
}


def cure_for(problem: ErrorDetails, model: type[BaseModel]) -> str:
    kind, given, context = problem["type"], problem["input"], problem.get("ctx", {})
    *place, key = [part for part in problem["loc"] if isinstance(part, str)] or [""]
    if kind == "extra_forbidden":
        return f"unknown key; {_unknown_key(key, given, tuple(place), dict(_tables(model)))}"
    if kind == "float_parsing" and (unit := unit_of(key)):
        number = from_text(str(given), unit)
        example = "" if number is None else f": {number:g}"
        return f"should be a number of {unit.words}; write it with no unit or quotes{example}"
    if kind == "literal_error":
        near = _nearest(str(given), re.findall(r"'([^']*)'", context["expected"]))
        return f"should be {context['expected']}" + (f"; did you mean {near!r}?" if near else "")
    if kind == "list_type" and isinstance(given, dict):
        return f"should be a list of tables; head each with [[{key}]]"
    if kind == "missing" and isinstance(problem["loc"][-1], int):
        return "missing; the list is too short"
    for name in _BOUNDS.keys() & context.keys():
        return _out_of_bounds(key, given, name, context[name])
    return _PLAIN.get(kind, problem["msg"].removeprefix("Value error, "))


def syntax_cure(text: str, error: str) -> str:
    """The key on the line that a TOML parser complains of, and the likely slip; empty if there is none."""
    number = re.search(r"at line (\d+)", error)
    lines = text.split("\n")
    found = _KEY_AND_VALUE.match(lines[int(number[1]) - 1 if number else -1])
    if not found:
        return ""
    if "\N{NO-BREAK SPACE}" in found[0]:
        return f"; {found[1]}: its line has a no-break space, so type its spaces again"
    if "overwrite" in error:
        return f"; {found[1]}: it is given twice in one table, so remove one"
    value = found[2].partition(" #")[0].strip()
    slips = (cure for pattern, cure in _SLIPS.items() if re.search(pattern, value))
    return f"; {found[1]}: {next(slips, 'check its quotes, brackets and commas')}"


def _unknown_key(key: str, given: object, place: Place, tables: dict[Place, list[str]]) -> str:
    keys = tables.get(place, [])
    for known in keys:
        if (unit := unit_of(known)) and (stem := known.rpartition("_")[0]) in (key, key.rpartition("_")[0]):
            their_unit = unit_of(key) if key != stem else None
            number = converted(given, their_unit, unit) if their_unit and isinstance(given, int | float) else None
            if number is None:
                return f"did you mean {known}, in {unit.words}?"
            return f"it is given in {unit.words}, so write {known} = {number:g}"
    if homes := [home for home, names in tables.items() if key in names]:
        return f"move it under [{'.'.join(homes[0])}]" if homes[0] else "move it to the top, above the first table"
    near = _nearest(key, keys)
    return f"did you mean {near}?" if near else "check its spelling or remove it"


def _out_of_bounds(key: str, given: object, bound: str, limit: float) -> str:
    words, holds = _BOUNDS[bound]
    cure = f"should be {words} {limit:.10g}"
    if not (unit := unit_of(key)):
        return cure
    cure += f" {unit.words}"
    if isinstance(given, int | float) and given > 0 and limit > 0:
        for other in UNITS.values():
            if (number := converted(given, other, unit)) is not None and holds(number, limit):
                return f"{cure}; if {given:g} is in {other.words}, write {number:.4g}"
    return cure


def _nearest(word: str, known: Iterable[str]) -> str:
    return next(iter(get_close_matches(word[:60].lower(), list(known), 1)), "")


def _tables(annotation: object, place: Place = ()) -> Iterator[tuple[Place, list[str]]]:
    """Each table that a model holds, with its keys."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield place, list(annotation.model_fields)
        for name, field in annotation.model_fields.items():
            yield from _tables(field.annotation, (*place, name))
    for inner in get_args(annotation):
        yield from _tables(inner, place)
