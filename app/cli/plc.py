"""`cranepilot plc`."""

from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, Json, emit, finite, note
from cranepilot.core.errors import InputError

plc = typer.Typer(help="Commission the link to a PLC.", no_args_is_help=True, rich_markup_mode=None)


_CONFIG = typer.Option(metavar="FILE", help="The crane's settings. Only the [link] table is read.")
Seconds = Annotated[
    float | None, typer.Option(min=0.1, metavar="S", callback=finite, help="Stop after this long, not at Ctrl-C.")
]


@plc.command()
def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("plc"),
    config: Annotated[Path | None, _CONFIG] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that differ.")] = False,
    as_json: Json = False,
) -> None:
    """Write the Structured Text, the DBC and the register map."""
    from cranepilot.app import commissioning

    for path in commissioning.export(out, commissioning.read_link(config) if config else None, force):
        emit({"file": str(path)}, f"Wrote {path}", as_json)


@plc.command()
def monitor(
    config: Annotated[Path, _CONFIG],
    side: Annotated[Literal["pilot", "plc"], typer.Option(help="The end of the link to stand at.")] = "pilot",
    seconds: Seconds = None,
    as_json: Json = False,
) -> None:
    """Show decoded traffic live, and send no cycle.

    The status is 1 if the other side was never heard.
    """
    from cranepilot.app.commissioning import read_real_link, watch
    from cranepilot.app.traffic import traffic_view
    from cranepilot.hal.links.settings import open_link

    settings, ever_heard, problem = read_real_link(config), False, ""
    with suppress(KeyboardInterrupt), open_link(settings, side) as link:
        note(f"Listening to {link.name}")
        ticks = watch(link, settings.timeout_s, seconds)
        with nullcontext() if as_json else traffic_view() as show:
            for elapsed_s, from_plc, from_pilot in ticks:
                other, own = (from_plc, from_pilot) if side == "pilot" else (from_pilot, from_plc)
                ever_heard, problem = ever_heard or bool(other.values), other.problem
                # On a CAN bus a third party hears both.
                sides = [other, own] if own.values else [other]
                if show:
                    show(elapsed_s, sides)
                else:
                    for heard in sides:
                        emit({"time_s": round(elapsed_s, 3), "alive": bool(heard.values), **asdict(heard)}, "", True)
    _conclude(ever_heard, problem)


@plc.command()
def pattern(
    config: Annotated[Path, _CONFIG],
    step: Annotated[int | None, typer.Option(metavar="N", help="Hold this step instead of going round.")] = None,
    hold_s: Annotated[float, typer.Option(min=0.1, metavar="S", callback=finite, help="Each step's time.")] = 5.0,
    seconds: Seconds = None,
    as_json: Json = False,
) -> None:
    """Send known offsets, marked so that they cannot move a crane.

    The status is 1 if the PLC was never heard.
    """
    from cranepilot.app.commissioning import read_real_link, send_pattern
    from cranepilot.hal.links.settings import open_link
    from cranepilot.hal.plc.pattern import STEPS

    if step is not None and not 1 <= step <= len(STEPS):
        raise InputError(f"--step: there is no step {step}; give 1 to {len(STEPS)}")
    steps = STEPS if step is None else [STEPS[step - 1]]
    settings, ever_heard, problem, shown = read_real_link(config), False, "", None
    with suppress(KeyboardInterrupt), open_link(settings) as link:
        note(f"Sending the test pattern over {link.name}")
        for elapsed_s, number, heard in send_pattern(link, settings.timeout_s, steps, hold_s, seconds):
            alive, problem, sent = bool(heard.values), heard.problem, STEPS[number - 1]
            ever_heard |= alive
            if shown != (shown := (number, alive, problem)):
                row = {"time_s": round(elapsed_s, 3), "step": number, **sent._asdict()}
                text = f"{number}  {sent.text}  [{problem or 'the PLC is alive'}]"
                emit(row | {"plc_alive": alive, "problem": problem}, text, as_json)
    _conclude(ever_heard, problem)


def _conclude(ever_heard: bool, problem: str) -> None:
    if not ever_heard:
        note(f"The other side was never heard. {problem}".strip())
        raise typer.Exit(ANSWER_IS_NO)
