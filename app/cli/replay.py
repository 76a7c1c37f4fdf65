"""`cranepilot replay`."""

from pathlib import Path
from typing import Annotated

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, Json, Models, emit, note, progress
from cranepilot.core.errors import InputError


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording.")],
    check: Annotated[
        bool, typer.Option("--check", help="Run today's vision and controller on it, and report what differs.")
    ] = False,
    models: Models = None,
    controller: Annotated[
        str | None, typer.Option(metavar="mpc|baseline|MODULE:FACTORY", help="Check this planner [default: its own].")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check this crane.toml's [pilot] [default: its own settings].")
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a row for each tick.")] = None,
    as_json: Json = False,
) -> None:
    """Show, export or check a recording."""
    from cranepilot.app.replaying import checked, summary
    from cranepilot.app.reports.ticks import write_csv
    from cranepilot.controller.recording.reader import Recording
    from cranepilot.core.files import check_writable
    from cranepilot.core.settings import read_toml
    from cranepilot.vision.lockholes.networks import Networks

    if (models or controller or config) and not check:
        raise InputError("--models, --controller and --config say what to check; add --check")
    if csv and csv.suffix.lower() != ".csv":
        raise InputError(f"{csv}: --csv should end in .csv")
    settings = None
    if config:
        from cranepilot.app.config import CraneFile

        settings = read_toml(CraneFile, config).pilot
    with Recording(file) as recording:
        if csv:
            check_writable([csv], [path for path in (file, config) if path])
            write_csv(recording, csv)
            note(f"The ticks are in {csv}")
        if check:
            with progress("Ticks", len(recording)) as advance:
                row, text = checked(recording, Networks(models), controller, settings, lambda done: advance(done, ""))
        else:
            row, text = summary(recording)
    emit(row, text, as_json)
    raise typer.Exit(ANSWER_IS_NO if row["differences"] else 0)
