"""A recording as a table: a row for each tick, and a column for each single value in one."""

import csv
from collections.abc import Iterator
from pathlib import Path

from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.values import Json, plain, schema
from cranepilot.controller.tick import Tick
from cranepilot.core.files import replacing

_FORMULA_STARTS = ("=", "+", "-", "@")
_SHORTER = {"inputs.status.message.": "status.", "inputs.status.": "status.", "inputs.": ""}


def write_csv(recording: Recording, path: Path) -> None:
    # Only what was recorded, so that the default of a newer field does not pass for a measurement.
    with recording.reading("at its start"):
        recorded = set(_columns(recording.tick_schema))
    columns = [keys for keys in _columns(schema(Tick)) if keys in recorded and keys != ("inputs", "time_s")]
    columns.sort(key=lambda keys: keys[0] == "inputs")
    # The byte order mark tells Excel that it is UTF-8.
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        table = csv.writer(file)
        table.writerow(["time_s", "utc", "events", "sightings", "lost_ticks", *map(_title, columns)])
        for index, moment in enumerate(recording):
            tick, date = moment.tick, recording.date(index)
            events, values = " | ".join(notice.text for notice in tick.events), plain(tick, lambda _: "")
            row = [tick.time_s, date.isoformat(timespec="milliseconds"), events, len(tick.sightings)]
            table.writerow(map(_cell, [*row, moment.mark.lost_ticks, *(_value(values, keys) for keys in columns)]))


def _columns(part: Json, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if part["type"] not in ("object", "array"):
        yield keys
    for name, inner in part.get("properties", {}).items():
        yield from _columns(inner, (*keys, name))
    for index in range(part.get("maxItems", 0)):
        yield from _columns(part["items"], (*keys, str(index)))


def _title(keys: tuple[str, ...]) -> str:
    title = ".".join(keys)
    return next((short + title.removeprefix(long) for long, short in _SHORTER.items() if title.startswith(long)), title)


def _value(values: Json, keys: tuple[str, ...]) -> Json:
    for key in keys:
        values = values and (values[int(key)] if isinstance(values, list) else values.get(key))
    return values


def _cell(value: Json) -> Json:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return int(value) if isinstance(value, bool) else value
