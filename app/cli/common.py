"""Options, output and exit statuses that commands share."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

ANSWER_IS_NO, BAD_INPUT, INTERRUPTED = 1, 2, 130
_LOG_EVERY_S = 30

Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines instead of text.")]
Models = Annotated[Path | None, typer.Option(metavar="DIR", help="Use the networks that `train` wrote there.")]
Facing = Annotated[
    Literal["left", "right", "front", "rear"] | None,
    typer.Option(help="The spreader's side or end that is furthest from the operator."),
]
HudPort = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The HUD's port; 0 takes a free one.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Serve the HUD without opening it.")]
Record = Annotated[Path | None, typer.Option(metavar="FILE", help="Record it all in this MCAP file, for `replay`.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31, metavar="N", help="The same seed gives the same result.")]
Label = Annotated[str | None, typer.Option(metavar="NAME", help="The class to use, where labels have several.")]
RIG_HELP = "A rig file, or corners, diagonal, stereo, end-mono or end-stereo."


def finite(seconds: float | None) -> float | None:
    if seconds is not None and not math.isfinite(seconds):
        raise typer.BadParameter("give a number of seconds")
    return seconds


def emit(row: Mapping[str, object], text: str, as_json: bool) -> None:
    print(json.dumps(row, allow_nan=False) if as_json else text, flush=True)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def complain(error: Exception) -> None:
    note(f"cranepilot: {error}")


def unreadable(image: Path, error: Exception, as_json: bool) -> None:
    """One bad image among many keeps its row, and the rest go on."""
    complain(error)
    if as_json:
        emit({"image": str(image), "error": str(error)}, "", as_json)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Yields `report(done, remark)`: a bar on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        logged_s = time.monotonic()

        def log(done: int, remark: str) -> None:
            nonlocal logged_s
            if time.monotonic() - logged_s > _LOG_EVERY_S:
                logged_s = time.monotonic()
                note(f"{title}: {done} of {total} {remark}".strip())

        yield log
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done, remark: bar.update(task, completed=done, description=f"{title} {remark}")
