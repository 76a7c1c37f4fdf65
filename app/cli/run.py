"""`cranepilot run`."""

from pathlib import Path
from typing import Annotated

import typer

from cranepilot.app.cli.common import Json, Record, emit
from cranepilot.app.cli.stopping import deferred_stop


def run(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The crane's settings.")],
    record: Record = None,
    no_record: Annotated[bool, typer.Option("--no-record", help="Keep no recording of each move.")] = False,
    as_json: Json = False,
) -> None:
    """Send live offsets to a crane's PLC, until SIGTERM or Ctrl-C.

    It drives the crane only if the settings say mode = "auto".
    """
    with deferred_stop() as should_stop:
        from cranepilot.app.config import read_config
        from cranepilot.app.journal import Journal
        from cranepilot.app.placeholders import refuse_example_crane
        from cranepilot.app.running import run_crane
        from cranepilot.controller.recording.places import OneFile

        crane = read_config(config)
        refuse_example_crane(config, crane.settings)
        place = OneFile(record) if record else None if no_record else crane.settings.recording.place(crane.folder)
        with Journal(lambda row: emit(row, "{time}  {state:8} {text}".format_map(row), as_json)) as journal:
            run_crane(crane, journal, should_stop, place)
