"""`cranepilot doctor`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, Json, emit, finite, note

_MARKS = {"pass": "pass", "fail": "FAIL", "unchecked": "  ? "}


def doctor(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The crane's settings.")],
    seconds: Annotated[
        float, typer.Option(min=1, max=600, metavar="S", callback=finite, help="How long to watch.")
    ] = 5,
    as_json: Json = False,
) -> None:
    """Check the cameras, the calibration, the link and this computer.

    It sends the PLC nothing. Stop `run` first. The status is 1 if a check fails.
    """
    from cranepilot.app.config import read_config
    from cranepilot.app.doctor.checks import examine

    crane, counts = read_config(config), Counter[str]()
    note(f"Watching the cameras and the link for {seconds:g} s")
    width = max(map(len, crane.rig))
    for found in examine(crane, seconds):
        counts[found.verdict] += 1
        lead = f"{_MARKS[found.verdict]}  {found.check:9}{found.subject:{width}}  "
        emit(asdict(found), lead + found.text + f"\n{'->':>{len(lead) - 1}} {found.cure}" * bool(found.cure), as_json)
    note(f"{counts['pass']} passed, {counts['fail']} failed, {counts['unchecked']} could not be checked")
    if counts["fail"]:
        raise typer.Exit(ANSWER_IS_NO)
