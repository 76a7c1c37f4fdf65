"""A calibration's session on a real crane. The PLC hears only that there are no offsets."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from cranepilot.app.config import Config
from cranepilot.app.mounts.prompts import Prompter
from cranepilot.app.mounts.recorded import SessionFacts
from cranepilot.controller.loop import run_loop
from cranepilot.controller.mounts.follower import Follower
from cranepilot.controller.mounts.session import Session, roughly
from cranepilot.controller.mounts.steps import Checklist
from cranepilot.controller.recording.contents import Header, model_hashes
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.hal.cameras.opening import open_camera
from cranepilot.hal.clock import WallClock
from cranepilot.hal.links.settings import open_link
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.tracker import LockholeTracker


def drive_live(
    config: Config, skew: bool, place: OneFile, tell: Callable[[str], None], should_stop: Callable[[], bool]
) -> tuple[Checklist, SessionFacts]:
    settings, rig, clock = config.settings, roughly(config.rig), WallClock()
    networks = Networks(config.models)
    facts = SessionFacts(delays_s={camera.name: camera.delay_s for camera in settings.camera}, skew=skew)
    header = Header(rig, settings.pilot, models=model_hashes(networks), source=facts.model_dump_json())
    session = Session(rig, settings.pilot.crane, skew)
    prompter, recorder, told = Prompter(session.checklist, tell), Recorder(place, real_time=True), ""
    with ExitStack() as stack:
        cameras = {
            camera.name: stack.enter_context(open_camera(camera, rig[camera.name].lens.size_px, clock, config.folder))
            for camera in settings.camera
        }
        link = stack.enter_context(open_link(settings.link))
        stack.enter_context(recorder.recording(header))
        tracker, searcher = (recorder.vision(LockholeTracker(rig, networks)) for _ in range(2))
        beside = stack.enter_context(ThreadPoolExecutor(1, "search"))
        for tick, _ in run_loop(
            session,
            clock,
            list(cameras.values()),
            Follower(rig, tracker, searcher, lambda: session.checklist.height_m, beside.submit),
            recorder.link(link),
            settings.link.timeout_s,
            lambda: link.problem,
            lambda: {name: camera.problem for name, camera in cameras.items()},
        ):
            recorder.note(tick)
            if recorder.problem and recorder.problem != told:
                tell(f"  The recording is incomplete, though the session goes on: {(told := recorder.problem)}")
            if prompter.follow(tick) or should_stop():
                break
    return session.checklist, facts
