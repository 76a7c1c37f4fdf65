"""Decoded cycles for a person: a live table on a terminal, and a line for each change in a log."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.columns import Columns
from rich.console import Group
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from cranepilot.app.commissioning import Heard

_CELL_WIDTH = 32
_LOG_EVERY_S = 0.5


@contextmanager
def traffic_view() -> Iterator[Callable[[float, Sequence[Heard]], None]]:
    """Yields `show(elapsed_s, sides)`."""
    if sys.stdout.isatty():
        with Live(refresh_per_second=5) as live:
            yield lambda _, sides: live.update(Group(*map(_panel, sides)))
        return
    logged: dict[str, tuple[float, str]] = {}

    def log(elapsed_s: float, sides: Sequence[Heard]) -> None:
        for heard in sides:
            values = " ".join(f"{name}={value}" for name, value in (heard.values or {}).items())
            line = "; ".join(filter(None, (values, heard.problem)))
            logged_s, last = logged.get(heard.source, (-_LOG_EVERY_S, ""))
            if line != last and elapsed_s - logged_s >= _LOG_EVERY_S:
                logged[heard.source] = elapsed_s, line
                print(f"{elapsed_s:7.2f} s  {heard.source}: {line}", flush=True)

    yield log


def _panel(heard: Heard) -> Panel:
    cells = [f"{name}{value:>{_CELL_WIDTH - len(name)}}" for name, value in (heard.values or {}).items()]
    table = Columns(cells, padding=(0, 4), column_first=True)
    state = f"alive, {heard.age_ms:.0f} ms old" if heard.values else "silent"
    title = f"From the {'PLC' if heard.source == 'plc' else 'pilot'}: {state}"
    return Panel(Group(table, Text(heard.problem)), title=title, border_style="green" if heard.values else "red")
