"""`cranepilot campaign`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, INTERRUPTED, RIG_HELP, Json, Models, emit, note, progress
from cranepilot.core.errors import InputError

Wind = Annotated[
    str | None,
    typer.Option(metavar="MPS", help="Mean wind, or a range such as 0:20 to sweep [default: the scenario's]."),
]


def campaign(
    scenario: Annotated[
        str,
        typer.Argument(metavar="SCENARIO", help="A TOML file, or a built-in one: `cranepilot scenario` lists them."),
    ],
    runs: Annotated[
        int | None, typer.Option(min=1, max=10**6, metavar="N", help="How many moves [default: 20, or the base's].")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**31, metavar="N", help="The first seed [default: 0, or the base's].")
    ] = None,
    wind: Wind = None,
    rig: Annotated[str | None, typer.Option(metavar="NAME|FILE", help=RIG_HELP)] = None,
    sensor: Annotated[
        Literal["cameras", "model"], typer.Option(help="Rendered pictures, or a far faster model of their errors.")
    ] = "cameras",
    models: Models = None,
    controller: Annotated[
        str, typer.Option(metavar="mpc|baseline|MODULE:FACTORY", help="The planner: one of ours, or your own.")
    ] = "mpc",
    plc: Annotated[str | None, typer.Option(metavar="MODULE:FACTORY", help="Your own PLC logic.")] = None,
    fault: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Inject this in mid-descent, such as link-cut. Repeatable.")
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="BASE.jsonl", help="Judge against an earlier --json output instead of the thresholds."),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes [default: one per core].")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="tcp://HOST:PORT", help="Run on this Dask cluster.")] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one self-contained HTML page.")] = None,
    recordings: Annotated[
        Path, typer.Option(metavar="DIR", help="Keep recordings of the first moves that are not done there.")
    ] = Path("cranepilot-failures"),
    no_recordings: Annotated[bool, typer.Option("--no-recordings", help="Keep none.")] = False,
    as_json: Json = False,
) -> None:
    """Run seeded moves in the simulator, and judge them."""
    from cranepilot.app.reports.files import reporting
    from cranepilot.app.reports.text import summary_text
    from cranepilot.app.words import move_text
    from cranepilot.sim.campaign.campaign import Campaign
    from cranepilot.sim.campaign.failures import Failures
    from cranepilot.sim.campaign.regression import FEWEST_SEEDS
    from cranepilot.sim.campaign.trial import Trial
    from cranepilot.sim.move import MoveResult

    if jobs and scheduler:
        raise InputError("--jobs: a cluster runs as many moves at once as it has workers; leave it out")
    trial = Trial(
        Campaign(scenario, wind, rig, sensor, models, controller, plc, faults=fault or ()), runs, seed, against
    )
    if against and len(trial.seeds) < FEWEST_SEEDS:
        note(f"With fewer than {FEWEST_SEEDS} seeds no regression is significant; only an unsafe move can fail.")
    if not (against or fault) and not trial.thresholds.model_dump(exclude_none=True):
        note(f"{scenario} sets no [thresholds] for this wind; only an unsafe move can fail.")

    def tell(move: MoveResult) -> None:
        path = trial.recordings.get(move.seed)
        row = asdict(move) | trial.campaign.conditions(move.seed) | {"recording": path and str(path)}
        emit(row, move_text(move), as_json)

    failures = None if no_recordings else Failures(trial.campaign, recordings, note)

    try:
        with reporting(trial, junit, report), progress("Moves", len(trial.seeds)) as advance:
            trial.run(jobs, scheduler, tell, lambda count: advance(count, ""), failures)
        status = 0 if trial.passed else ANSWER_IS_NO
    except KeyboardInterrupt:
        status = INTERRUPTED
    (note if as_json else print)(f"\n{summary_text(trial)}")
    raise typer.Exit(status)
