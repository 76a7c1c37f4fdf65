"""`cranepilot bench`."""

from dataclasses import asdict
from importlib import import_module
from typing import Annotated

import typer

from cranepilot.app.cli.common import Json, Models, emit, note
from cranepilot.core.errors import InputError

_USUAL = ("lockholes", "calibration", "numbers", "damage", "recording", "simulator")
_PARTS = (*_USUAL, "hud")


def bench(
    parts: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PART]...", help=f"Of {', '.join(_PARTS)} [default: all but hud, which runs `hil`]."),
    ] = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Time each part on this computer, beside a peer where there is one."""
    from cranepilot.app.wiring import can_train, inference_threads

    parts = parts or list(_USUAL)
    if unknown := [part for part in parts if part not in _PARTS]:
        raise InputError(f"bench: there is no part {unknown[0]!r}; choose from {', '.join(_PARTS)}")
    note(f"Medians on {inference_threads()} threads. This takes a minute or two, and needs the computer to itself.")
    if "lockholes" in parts and not can_train():
        note("The published-size networks are left out, as building them needs: pip install '.[train]'")
    for part in parts:
        for figure in import_module(f"cranepilot.app.bench.{part}").figures(models):
            text = f"{figure.name:<40}{figure.value:8.2f} {figure.unit}"
            if figure.peer:
                text += f"   {figure.peer}: {figure.peer_value:.0f} {figure.unit}, {figure.ratio} times ours"
            emit({key: value for key, value in asdict(figure).items() if value is not None}, text, as_json)
