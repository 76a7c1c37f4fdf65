"""`cranepilot bench`."""

from dataclasses import asdict
from importlib import import_module
from typing import Annotated

import typer

from cranepilot.app.cli.common import Json, Models, emit, note
from cranepilot.core.errors import InputError

_USUAL = ("lockholes", "calibration", "numbers", "damage", "tanker", "recording", "simulator")
_PARTS = (*_USUAL, "commands", "hud")


def bench(
    parts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PART]...", help=f"Of {', '.join(_PARTS)} [default: all but hud, which runs `hil`]."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Just the commands whose line begins so. Repeatable.")
    ] = None,
    large: Annotated[bool, typer.Option("--large", help="Time the commands on large inputs too.")] = False,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Time each part and each command on this computer, beside a peer where there is one."""
    from cranepilot.app.bench.lines import LINES
    from cranepilot.app.threads import inference_threads
    from cranepilot.app.wiring import can_train

    parts = parts or (["commands"] if only or large else [*_USUAL] if models else [*_USUAL, "commands"])
    if unknown := [part for part in parts if part not in _PARTS]:
        raise InputError(f"bench: there is no part {unknown[0]!r}; choose from {', '.join(_PARTS)}")
    if models if "commands" in parts else only or large:
        raise InputError("bench: --only and --large are for the part `commands`, and --models is for the others")
    if unknown := [text for text in only or () if not any(line.name.startswith(text) for line in LINES)]:
        raise InputError(f"--only: no line begins {unknown[0]!r}; they are {' | '.join(line.name for line in LINES)}")
    lines = [line for line in LINES if line.name.startswith(tuple(only or [""]))]
    note(f"On {inference_threads()} threads. This takes some minutes, and needs the computer to itself.")
    if not can_train():
        lines = [line for line in lines if not line.name.startswith("train")]
        note("`train` and the published-size networks are left out, as they need: pip install '.[train]'")
    for part in parts:
        timed = import_module(f"cranepilot.app.bench.{part}")
        for figure in timed.figures(lines, large) if part == "commands" else timed.figures(models):
            emit({key: value for key, value in asdict(figure).items() if value is not None}, str(figure), as_json)
