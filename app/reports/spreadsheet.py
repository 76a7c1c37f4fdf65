"""CSV that a spreadsheet opens as it was written."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cranepilot.core.files import replacing

# Where the list separator is a semicolon or a tab, a cell can also start in the middle of a text.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""")


@contextmanager
def spreadsheet(path: Path) -> Iterator[Callable[[Iterable[object]], object]]:
    """Yields a function that writes a row."""
    # The byte order mark tells Excel that it is UTF-8.
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        table = csv.writer(file)
        yield lambda row: table.writerow(map(_cell, row))


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return int(value) if isinstance(value, bool) else value
