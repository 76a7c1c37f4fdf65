"""What `cranepilot run` tells of its ticks: a row for each event, change of state and change in the hardware."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from queue import Full, Queue
from typing import Self

from cranepilot.controller.inspection import Inspection, Verdict
from cranepilot.controller.tick import Tick
from cranepilot.hal.messages import State

Row = dict[str, object]

_MOST_WAITING = 10_000
_DRAIN_S = 2.0


class Journal:
    """Rows are written on another thread while it is entered as a context, so a stuck reader never delays a tick."""

    def __init__(self, write: Callable[[Row], None]) -> None:
        self._write, self._state = write, State.IDLE
        self._problems: dict[str, str] = {}
        self._inspected: tuple[float, Verdict] | None = None
        self._rows: Queue[Row | None] = Queue(_MOST_WAITING)
        self._writer = threading.Thread(target=self._keep_writing, name="journal", daemon=True)

    def __enter__(self) -> Self:
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._put(None)
        self._writer.join(_DRAIN_S)

    def say(self, event: str, text: str, **more: object) -> None:
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._put({"time": time, "state": self._state.name.lower(), "event": event, "text": text, **more})

    def note(self, tick: Tick, problems: Mapping[str, str]) -> None:
        """`problems` holds each part of the hardware, with what is wrong with it or nothing."""
        for part, problem in problems.items():
            if problem != self._problems.get(part):
                self.say("hardware", f"{part}: {problem or 'working'}", part=part, working=not problem)
        self._problems = dict(problems)
        before, self._state = self._state, tick.state
        if tick.state is not before:
            text = f"From {before.name.lower()} to {tick.state.name.lower()}"
            follows = not tick.reason or any(notice.text == tick.reason for notice in tick.events)
            self.say("state", text if follows else f"{text}: {tick.reason}", reason=tick.reason)
        for notice in tick.events:
            self.say(notice.event.name.lower(), notice.text)
        self._note_inspection(tick.inspection)

    def _note_inspection(self, found: Inspection | None) -> None:
        """A row for each photograph that is kept, and for each verdict."""
        before, self._inspected = self._inspected, (found.time_s, found.verdict) if found else None
        if found and self._inspected != before and (found.photo_jpeg or found.verdict is not Verdict.PENDING):
            verdict, labels = found.verdict.name.lower(), ", ".join(each.label for each in found.damage)
            asked = f"; expected {found.expected}: {verdict}" if found.expected else ""
            state = f"suspected damage: {labels}" if labels else "damage not ruled out"
            self.say(
                "inspection",
                f"Number {found.number or 'not read'}{asked}; {state if found.photo_jpeg else 'no photograph'}",
                number=found.number,
                unconfirmed=found.unconfirmed,
                expected=found.expected,
                verdict=verdict,
                damage=[asdict(each) for each in found.damage] if found.photo_jpeg else None,
            )

    def _put(self, row: Row | None) -> None:
        with suppress(Full):
            self._rows.put_nowait(row)

    def _keep_writing(self) -> None:
        with suppress(OSError):  # the crane goes on without its log
            for row in iter(self._rows.get, None):
                self._write(row)
