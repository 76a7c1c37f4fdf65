"""`cranepilot scenario`."""

from pathlib import Path
from typing import Annotated

import typer

from cranepilot.app.cli.campaign import Wind
from cranepilot.app.cli.common import Json, emit
from cranepilot.core.errors import InputError


def scenario(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Left out, the names are listed.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A new file [default: NAME.toml].")] = None,
    wind: Wind = None,
    as_json: Json = False,
) -> None:
    """Write a commented copy of a built-in scenario, to edit."""
    from cranepilot.core.files import creating
    from cranepilot.sim.campaign.scenario_file import load_scenario
    from cranepilot.sim.campaign.scenario_text import commented_toml
    from cranepilot.sim.scenario import BUILT_IN

    if name is None and out is None and wind is None:
        for known in BUILT_IN:
            emit({"scenario": known}, known, as_json)
        return
    if name not in BUILT_IN:
        raise InputError(f"{name or 'NAME'}: give one of the built-in scenarios: {', '.join(BUILT_IN)}")
    out = out or Path(f"{name}.toml")
    heading = f"A copy of the scenario {name}, for `cranepilot campaign`. Paths are relative to this file."
    text = commented_toml(load_scenario(name, wind), heading)
    with creating(out):
        out.write_text(text, "utf-8")
    emit({"scenario": name, "file": str(out)}, f"Wrote {out}", as_json)
