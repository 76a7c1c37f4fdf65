"""`cranepilot run`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from cranepilot.app.cli.common import Json, emit


def run(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The crane's settings.")], as_json: Json = False
) -> None:
    """Send live offsets to a crane's PLC, until SIGTERM or Ctrl-C.

    It drives the crane only if the settings say mode = "auto".
    """
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))

    from cranepilot.app.config import read_config
    from cranepilot.app.journal import Journal
    from cranepilot.app.running import run_crane

    crane = read_config(config)
    with Journal(lambda row: emit(row, "{time}  {state:8} {text}".format_map(row), as_json)) as journal:
        run_crane(crane, journal, lambda: bool(signals))
