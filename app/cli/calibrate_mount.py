"""`cranepilot calibrate mount`."""

from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, Json, Seed, emit, note
from cranepilot.app.cli.stopping import deferred_stop
from cranepilot.core.errors import InputError

_WITHIN_MM = 10.0


def mount(
    recording: Annotated[
        Path | None, typer.Argument(metavar="[RECORDING]", help="Solve this earlier session, with no crane.")
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="The crane's settings.")] = None,
    no_skew: Annotated[bool, typer.Option("--no-skew", help="The crane has no skew drive.")] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Record the session here, and not beside the settings.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, but change no settings.")] = False,
    rehearse: Annotated[bool, typer.Option("--rehearse", help="Go through it in the simulator.")] = False,
    seed: Seed = 0,
    sensor: Annotated[
        Literal["cameras", "model"], typer.Option(help="In a rehearsal: rendered pictures, or modelled sightings.")
    ] = "cameras",
    landings: Annotated[
        int, typer.Option(min=0, max=1000, metavar="N", help="In a rehearsal: land this often with the result.")
    ] = 5,
    as_json: Json = False,
) -> None:
    """Measure each camera's mount and delay and each drive's sign, lag and dead band, while a person drives.

    It prompts for each step, and commands nothing. Ctrl-C ends the session early.
    """
    if rehearse and recording:
        raise InputError(f"{recording}: a rehearsal makes its own session; leave out the file or --rehearse")
    if rehearse:
        raise typer.Exit(0 if _rehearse(config, not no_skew, record, seed, sensor, landings, as_json) else ANSWER_IS_NO)
    if not config:
        raise InputError("--config: missing; give the crane's settings, or try it with --rehearse")
    if recording and record:
        raise InputError(f"--record: {recording} is recorded already; leave out the option")

    from cranepilot.app.config import read_config
    from cranepilot.app.mounts import recorded, report, saving
    from cranepilot.controller.mounts.calibration import calibrate
    from cranepilot.controller.recording.places import OneFile

    crane = read_config(config)
    rig_file = None if dry_run else saving.rig_file(config, crane)
    if recording:
        checklist, facts = recorded.read_session(recording, crane, not no_skew)
        if facts.rehearsed and not dry_run:
            raise InputError(f"{recording}: it is a rehearsal, and says nothing of a real crane; add --dry-run")
    else:
        from cranepilot.app.mounts.live import drive_live
        from cranepilot.app.placeholders import refuse_example_crane

        refuse_example_crane(config, crane.settings)
        recording = record or crane.folder / f"mount-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.mcap"
        place = OneFile(recording)
        note(f"Recording in {recording}. Ctrl-C ends the session." + " No skew drive? Add --no-skew." * (not no_skew))
        with deferred_stop() as interrupted:  # what was driven so far is still solved
            checklist, facts = drive_live(crane, not no_skew, place, note, interrupted)
    calibration = calibrate(checklist, crane.rig, crane.settings.pilot)
    row = report.row_of(calibration, facts, crane.settings.pilot)
    text, kept = report.text_of(row), []
    if rig_file and row["valid"]:
        kept = [str(path) for path in saving.save(calibration, facts, config, rig_file)]
        text += f"\nWrote {rig_file} and {config}. The old ones are {' and '.join(kept)}."
    emit(row | {"recording": str(recording), "written": bool(kept), "old_files": kept}, text, as_json)
    raise typer.Exit(0 if row["valid"] else ANSWER_IS_NO)


def _rehearse(
    config: Path | None, skew: bool, record: Path | None, seed: int, sensor: str, landings: int, as_json: bool
) -> bool:
    """Returns whether all went well."""
    from cranepilot.app.config import read_config
    from cranepilot.app.mounts import report
    from cranepilot.app.mounts.rehearsal import Rehearsal
    from cranepilot.controller.mounts.calibration import calibrate
    from cranepilot.controller.recording.places import OneFile
    from cranepilot.controller.settings import PilotSettings
    from cranepilot.sim.sensors import SENSORS

    rig, pilot = "corners", PilotSettings()
    if config:
        settings = read_config(config).settings
        rig, pilot = str(settings.rig_file(config.parent)), settings.pilot
    rehearsal = Rehearsal(rig, pilot, seed, SENSORS[sensor])
    note("Each simulated camera is 30 mm and 3° from the rig, and late by an unknown time. No settings change.")
    checklist, facts = rehearsal.drive(skew, OneFile(record) if record else None, note)
    calibration = calibrate(checklist, rehearsal.rig, pilot)
    row = report.row_of(calibration, facts, pilot)
    if calibration.problems:
        emit(row, report.text_of(row), as_json)
        return False
    error_mm = round(1000 * rehearsal.truth.offset_error_m(calibration.rig, checklist.size_ft, pilot.hover_m), 1)
    late_ms = max(abs(calibration.cameras[name].late_s - true_s) for name, true_s in rehearsal.truth.delays_s.items())
    truth = {"true_error_mm": error_mm, "true_delay_error_ms": round(1000 * late_ms, 1)}
    told = "In truth the mounts add {true_error_mm} mm, and the worst delay is {true_delay_error_ms} ms off."
    emit(row | truth, f"{report.text_of(row)}\n{told.format_map(truth)}", as_json)
    good = 0
    for move in rehearsal.landings(calibration, landings, skew):
        near = move.outcome == "done" and move.touchdown_error_mm is not None and move.touchdown_error_mm <= _WITHIN_MM
        good += near
        how = move.reason or f"{move.touchdown_error_mm} mm off"
        emit(asdict(move), f"Seed {move.seed}, {move.size_ft} ft, {move.weather}: {move.outcome}, {how}", as_json)
    if landings:
        note(f"{good} of {landings} landings within {_WITHIN_MM:g} mm")
    return good == landings
