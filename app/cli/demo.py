"""`cranepilot demo`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, RIG_HELP, Json, Models, Record, Seed, emit, note
from cranepilot.core.errors import InputError


def demo(
    seed: Seed = 0,
    rig: Annotated[str, typer.Option(metavar="NAME|FILE", help=RIG_HELP)] = "corners",
    weather: Annotated[
        Literal["sun", "overcast", "rain", "night"] | None, typer.Option(help="[default: drawn from the seed]")
    ] = None,
    wind: Annotated[float, typer.Option(min=0, max=30, metavar="MPS", help="Mean wind.")] = 0.0,
    black_camera: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Black out this camera; repeat it for several.")
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Plain lines, with no live display.")] = False,
    video: Annotated[Path | None, typer.Option(metavar="FILE.gif", help="[default: landing-SEED.gif]")] = None,
    no_video: Annotated[bool, typer.Option("--no-video", help="Leave no GIF.")] = False,
    record: Record = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Land the simulated crane on a container by camera, and leave a GIF of it."""
    from cranepilot.app.demo import run_demo
    from cranepilot.app.words import move_text
    from cranepilot.controller.recording.places import OneFile
    from cranepilot.controller.recording.recorder import Recorder
    from cranepilot.core.settings import validate
    from cranepilot.sim.scenario import Scenario
    from cranepilot.vision.lockholes.networks import Networks

    if video and video.suffix.lower() != ".gif":
        raise InputError(f"{video}: --video should end in .gif")
    video = None if no_video else video or Path(f"landing-{seed}.gif")
    wanted = {"rig": rig, "weather": weather, "wind_mps": wind, "black_cameras": black_camera or ()}
    recorder = Recorder(OneFile(record, [video] if video else []), real_time=False) if record else None
    move = run_demo(validate(Scenario, wanted, "demo"), seed, Networks(models), video, not headless, recorder)
    emit(asdict(move), move_text(move), as_json)
    if video:
        note(f"The move is in {video}")
    if recorder:
        note(f"The recording is incomplete: {recorder.problem}" if recorder.problem else f"Recorded in {record}")
    raise typer.Exit(0 if move.outcome == "done" else ANSWER_IS_NO)
