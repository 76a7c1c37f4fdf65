"""A recording as a table: a row for each tick, and a column for each single value in one."""

from collections.abc import Iterator
from pathlib import Path

from cranepilot.app.reports.spreadsheet import spreadsheet
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.values import Json, plain, schema
from cranepilot.controller.tick import Tick

_SHORTER = {"inputs.status.message.": "status.", "inputs.status.": "status.", "inputs.": ""}


def write_csv(recording: Recording, path: Path) -> None:
    # Only what was recorded, so that the default of a newer field does not pass for a measurement.
    with recording.reading("at its start"):
        recorded = set(_columns(recording.tick_schema))
    columns = [keys for keys in _columns(schema(Tick)) if keys in recorded and keys != ("inputs", "time_s")]
    columns.sort(key=lambda keys: keys[0] == "inputs")
    with spreadsheet(path) as write_row:
        write_row(["time_s", "utc", "events", "sightings", "lost_ticks", *map(_title, columns)])
        for index, moment in enumerate(recording):
            tick, date = moment.tick, recording.date(index)
            events, values = " | ".join(notice.text for notice in tick.events), plain(tick, lambda _: "")
            row = [tick.time_s, date.isoformat(timespec="milliseconds"), events, len(tick.sightings)]
            write_row([*row, moment.mark.lost_ticks, *(_value(values, keys) for keys in columns)])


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
