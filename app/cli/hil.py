"""`cranepilot hil`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cranepilot.app.cli.common import (
    ANSWER_IS_NO,
    INTERRUPTED,
    RIG_HELP,
    HudPort,
    Json,
    Record,
    Seed,
    emit,
    finite,
    note,
)
from cranepilot.core.errors import InputError

if TYPE_CHECKING:
    from cranepilot.app.hil.bench import OnStep
    from cranepilot.app.hil.plan import Plan
    from cranepilot.hal.messages import Command
    from cranepilot.sim.physics.yard import Yard
    from cranepilot.sim.setup import Setup


def _address(text: str | None) -> str | None:
    try:
        return text if text is None else str(IPv4Address(text))
    except ValueError:
        raise typer.BadParameter("give an IPv4 address, such as 192.168.0.30") from None


def hil(
    scenario: Annotated[str, typer.Argument(metavar="[SCENARIO]", help="A TOML file, or a built-in one.")] = "pick",
    link: Annotated[
        Literal["can", "serial", "modbus"] | None,
        typer.Option(help="Over pseudo-terminals or a loopback port of its own [default: modbus]."),
    ] = None,
    seed: Seed = 0,
    fault: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Inject this in mid-descent, such as link-cut. Repeatable.")
    ] = None,
    wind: Annotated[float | None, typer.Option(metavar="MPS", help="Mean wind [default: the scenario's].")] = None,
    rig: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help=f"{RIG_HELP} [default: diagonal in place of corners]")
    ] = None,
    timeout_s: Annotated[
        float | None, typer.Option(min=0.1, max=2, metavar="S", help="The time-out of --link [default: 0.14].")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use the real link in its [link] table, not one of its own.")
    ] = None,
    yard_only: Annotated[
        bool, typer.Option("--yard-only", help="Start no controller, and print the settings for one.")
    ] = False,
    io: Annotated[bool, typer.Option("--io", help="Offer drives and sensors as Modbus I/O to a PLC outside.")] = False,
    plc_only: Annotated[
        bool, typer.Option("--plc-only", help="Be only the virtual PLC, between --config's link and a yard's I/O.")
    ] = False,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", callback=_address, help="Where the yard serves its streams and I/O.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The streams' port; 0 takes a free one.")
    ] = 0,
    io_port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="N", help="The I/O's port [default: 5020].")
    ] = None,
    plc_address: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", callback=_address, help="The only one that the I/O answers [default: 127.0.0.1]."
        ),
    ] = None,
    pilot_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the controller's settings there too.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    record: Record = None,
    soak_min: Annotated[
        float | None,
        typer.Option(
            min=0.01,
            metavar="MINUTES",
            callback=finite,
            help="Run move after move for this long, with random faults, and check that no process grows.",
        ),
    ] = None,
    hud_port: HudPort = 0,
    headless: Annotated[bool, typer.Option("--headless", help="Plain lines, and a HUD only with --hud-port.")] = False,
    as_json: Json = False,
) -> None:
    """Run the yard in real time, with `cranepilot run` behind a real link and real camera streams."""
    if plc_only:
        if not config or yard_only or io or link or fault or junit or record or soak_min:
            raise InputError("--plc-only takes --config FILE, and --host and --io-port to find the yard; nothing else")
        with suppress(KeyboardInterrupt):
            _be_plc(config, host, io_port)
        return
    try:
        from cranepilot.app.hil.plan import Plan

        move = scenario, seed, link, timeout_s, config, rig, wind, fault or []
        plan = Plan(
            *move,
            yard_only,
            io,
            host,
            port,
            io_port,
            plc_address,
            pilot_config,
            record,
            hud_port if hud_port or soak_min or not headless else None,
            soak_min,
        )
        done = _run_bench(plan, junit, headless, as_json)
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    raise typer.Exit(0 if done else ANSWER_IS_NO)


def _run_bench(plan: "Plan", junit: Path | None, headless: bool, as_json: bool) -> bool:
    from cranepilot.controller.recording.places import OneFile
    from cranepilot.core.files import check_writable

    setup = plan.setup(plan.seed)
    inputs = [path for path in (plan.scenario, setup.scenario.rig, plan.config) if path]
    check_writable(outputs := [path for path in (junit, plan.pilot_config) if path], inputs)
    if plan.record:
        OneFile(plan.record, outputs)  # refused now, not once the yard is up
    note(f"{plan.scenario}, seed {plan.seed}, with the {setup.scenario.rig} rig")
    return (_soak if plan.soak_min else _one_move)(plan, setup, junit, not headless and sys.stderr.isatty(), as_json)


def _one_move(plan: "Plan", setup: "Setup", junit: Path | None, live: bool, as_json: bool) -> bool:
    from cranepilot.app.hil.bench import Bench
    from cranepilot.app.hil.report import result_junit, result_row, result_text

    show = note if as_json else lambda text: print(text, flush=True)
    with _display(live) as on_step, Bench(plan, setup, note, show) as bench:
        result = bench.move(setup, on_step)
    if junit:
        _write(junit, result_junit(result, bench.timing, plan.scenario, setup.scenario))
    if result.punctuality.complaint:
        note(result.punctuality.complaint)
    emit(result_row(result) | bench.timing._asdict(), result_text(result, bench.timing), as_json)
    return result.move.outcome == "done" and not result.move.faults_not_begun


def _soak(plan: "Plan", setup: "Setup", junit: Path | None, _live: bool, as_json: bool) -> bool:
    from cranepilot.app.hil.soak import Soak
    from cranepilot.app.hil.soak_report import checks, lap_row, lap_text, soak_junit, soak_row, soak_text

    soak = Soak(plan, setup, note)
    try:
        soak.run(lambda lap: emit(lap_row(lap), lap_text(lap), as_json))
    finally:  # what Ctrl-C cuts short may have taken hours
        if soak.tally.moves:
            emit(soak_row(soak.tally), soak_text(soak.tally), as_json)
    if junit:
        _write(junit, soak_junit(soak.tally, plan.scenario))
    return all(check.passed for check in checks(soak.tally))


def _write(junit: Path, xml: str) -> None:
    from cranepilot.core.files import replacing

    with replacing(junit) as scratch:
        scratch.write_text(xml, encoding="utf-8", errors="replace")


def _be_plc(config: Path, host: str, io_port: int | None) -> None:
    from cranepilot.app.commissioning import open_plc_end, read_real_link
    from cranepilot.sim.hil.io_map import IO_PORT
    from cranepilot.sim.hil.soft_plc import run_soft_plc

    settings = read_real_link(config)
    with ExitStack() as stack:
        run_soft_plc(open_plc_end(stack, settings, note), (host, io_port or IO_PORT), settings.timeout_s, note)


@contextmanager
def _display(live: bool) -> Iterator["OnStep"]:
    if not live:
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.live import Live

    line = "Starting"

    def show(yard: "Yard", heard: "Command | None") -> None:
        nonlocal line
        line = f"{yard.time_s:5.1f} s  {heard.state.name.lower() if heard else 'silent':8} gap {yard.gap_m:.2f} m"

    with Live(console=Console(stderr=True), get_renderable=lambda: line, transient=True, redirect_stdout=False):
        yield show
