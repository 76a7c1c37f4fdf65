"""Plain functions that several test files share."""

import time

_PATIENCE_S = 120


def until(condition):
    """Returns what the condition gave, once that is true."""
    deadline_s = time.monotonic() + _PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.01)
    return found


def markdown_table(rows):
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
