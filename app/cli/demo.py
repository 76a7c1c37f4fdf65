"""`cranepilot demo`."""

from contextlib import nullcontext, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import (
    ANSWER_IS_NO,
    INTERRUPTED,
    RIG_HELP,
    Facing,
    HudPort,
    Json,
    Models,
    NoBrowser,
    Record,
    Seed,
    emit,
    note,
)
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
    headless: Annotated[bool, typer.Option("--headless", help="Plain lines, with no HUD, at full speed.")] = False,
    no_browser: NoBrowser = False,
    stay: Annotated[bool, typer.Option("--stay", help="Keep the HUD up until Ctrl-C, though nobody looks.")] = False,
    hud_port: HudPort = 0,
    facing: Facing = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE.gif", help="[default: landing-SEED.gif]")] = None,
    no_video: Annotated[bool, typer.Option("--no-video", help="Leave no GIF.")] = False,
    record: Record = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Land the simulated crane on a container by camera, show it in the HUD, and leave a GIF of it.

    It goes on for as long as the HUD is open.
    """
    from cranepilot.app.demo import Demo
    from cranepilot.app.hud.browser import open_page
    from cranepilot.app.hud.settings import AS_DRAWN, HudSettings
    from cranepilot.app.hud.simulation import SimulationPage
    from cranepilot.app.words import move_text
    from cranepilot.controller.recording.places import OneFile
    from cranepilot.controller.recording.recorder import Recorder
    from cranepilot.core.settings import validate
    from cranepilot.sim.faults.table import check_cameras
    from cranepilot.sim.scenario import Scenario
    from cranepilot.vision.lockholes.networks import Networks
    from cranepilot.vision.rig import load_rig

    if video and video.suffix.lower() != ".gif":
        raise InputError(f"{video}: --video should end in .gif")
    if headless and (hud_port or stay):
        raise InputError("--headless serves no HUD; leave it out, or leave out --hud-port and --stay")
    video = None if no_video else video or Path(f"landing-{seed}.gif")
    # As faults, so that a crane's checks on the pictures find them and tell the operator.
    black = [{"name": "camera-black", "camera": name, "after_s": 0} for name in black_camera or ()]
    wanted = {"rig": rig, "weather": weather, "wind_mps": wind, "faults": black}
    facing = facing or AS_DRAWN
    scenario, settings = validate(Scenario, wanted, "demo"), HudSettings(port=hud_port, facing=facing)
    check_cameras(scenario.faults, list(cameras := load_rig(rig)), "--black-camera")
    recorder = Recorder(OneFile(record, [video] if video else []), real_time=False) if record else None
    page = None if headless else SimulationPage(settings, cameras, scenario)
    status = INTERRUPTED
    with page.hud.serving() if page else nullcontext(), suppress(KeyboardInterrupt):
        if page:
            note(f"The HUD is at {page.hud.url}")
            if not (no_browser or as_json):
                open_page(page.hud)
        moves = Demo(Networks(models), facing, not headless, page).moves(scenario, seed, video, recorder, stay)
        for move in moves:
            if move:
                emit(asdict(move), move_text(move), as_json)
                status = 0 if move.outcome == "done" else ANSWER_IS_NO
            if video:
                note(f"The move is in {video}" if move else "The move was broken off, so there is no GIF")
            if recorder:
                note(
                    f"The recording is incomplete: {recorder.problem}" if recorder.problem else f"Recorded in {record}"
                )
            if page and move and (stay or page.hud.viewers):
                note("Ask for another move in the HUD, or press Ctrl-C")
            video = recorder = None
    raise typer.Exit(status)
