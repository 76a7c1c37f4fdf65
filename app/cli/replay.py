"""`cranepilot replay`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, Facing, HudPort, Json, Models, NoBrowser, emit, note, progress
from cranepilot.core.errors import InputError


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording.")],
    check: Annotated[
        bool, typer.Option("--check", help="Run today's vision and controller on it, and report what differs.")
    ] = False,
    models: Models = None,
    controller: Annotated[
        str | None, typer.Option(metavar="mpc|baseline|MODULE:FACTORY", help="Check this planner [default: its own].")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check this crane.toml's [pilot] [default: its own settings].")
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a row for each tick.")] = None,
    video: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a video: .mp4 or .webm.")] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Only print what happened, with no HUD.")] = False,
    no_browser: NoBrowser = False,
    hud_port: HudPort = 0,
    facing: Facing = None,
    as_json: Json = False,
) -> None:
    """Scrub through a recording in the HUD, or export or check it."""
    from cranepilot.app.hud.settings import AS_DRAWN
    from cranepilot.app.replaying import recorded_cab, summary
    from cranepilot.app.reports.ticks import write_csv
    from cranepilot.controller.recording.reader import Recording
    from cranepilot.core.files import check_writable
    from cranepilot.core.settings import read_toml

    if (models or controller or config) and not check:
        raise InputError("--models, --controller and --config say what to check; add --check")
    if csv and csv.suffix.lower() != ".csv":
        raise InputError(f"{csv}: --csv should end in .csv")
    if video:
        from cranepilot.app.reports.video import check_video_name, write_video

        check_video_name(video)
    settings, in_hud = None, not (check or csv or video or headless or as_json)
    if config:
        from cranepilot.app.config import CraneFile

        settings = read_toml(CraneFile, config).pilot
    with Recording(file) as recording:
        check_writable([path for path in (csv, video) if path], [path for path in (file, config) if path])
        cab = recorded_cab(recording, facing, hud_port)
        if video:
            with progress("Video", len(recording)) as advance:
                write_video(recording, video, cab.facing or AS_DRAWN, lambda done: advance(done, ""))
            note(f"The video is in {video}")
        if csv:
            write_csv(recording, csv)
            note(f"The ticks are in {csv}")
        if check:
            from cranepilot.app.rechecking import checked
            from cranepilot.vision.lockholes.networks import Networks

            with progress("Ticks", len(recording)) as advance:
                row, text = checked(recording, Networks(models), controller, settings, lambda done: advance(done, ""))
        else:
            row, text = summary(recording, whole=not in_hud)
        emit(row, text, as_json)
        if in_hud:
            from cranepilot.app.hud.browser import open_page
            from cranepilot.app.hud.playback import ReplayPage

            page = ReplayPage(recording, cab)
            with page.hud.serving(), suppress(KeyboardInterrupt):
                note(f"The HUD is at {page.hud.url} until Ctrl-C, or until nobody has looked for a minute")
                if not no_browser:
                    open_page(page.hud)
                page.serve()
    raise typer.Exit(ANSWER_IS_NO if row["differences"] else 0)
