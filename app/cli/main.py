"""The `cranepilot` command."""

import os
import sys
from typing import Annotated

import typer

from cranepilot.app.cli import (
    align,
    bench,
    calibrate,
    campaign,
    demo,
    doctor,
    evaluate,
    hil,
    init,
    inspect,
    locate,
    plan,
    plc,
    prelabel,
    replay,
    run,
    scenario,
    synth,
    train,
)
from cranepilot.app.cli.common import BAD_INPUT, complain
from cranepilot.core.errors import InputError

cli = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    init.init,
    plan.plan,
    doctor.doctor,
    run.run,
    hil.hil,
    replay.replay,
    campaign.campaign,
    scenario.scenario,
    locate.locate,
    align.align,
    synth.synth,
    prelabel.prelabel,
    train.train,
    evaluate.evaluate,
    bench.bench,
):
    cli.command()(command)
cli.add_typer(calibrate.calibrate, name="calibrate")
cli.add_typer(inspect.inspect, name="inspect")
cli.add_typer(plc.plc, name="plc")


@cli.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Land a crane's spreader on a shipping container by camera."""
    if version:
        from importlib import metadata

        print(metadata.version("cranepilot"))
        raise typer.Exit


def main() -> None:
    # Our matrices are tiny, and BLAS threads that spin after each would starve the networks and the renderer.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        cli()
    except InputError as error:
        complain(error)
        sys.exit(BAD_INPUT)
