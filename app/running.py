"""The production loop: real cameras, a real link and the wall clock round the pilot."""

import gc
import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import cv2

from cranepilot.app import systemd
from cranepilot.app.config import Config
from cranepilot.app.hud.crane import CranePage
from cranepilot.app.inspecting import BackgroundInspector
from cranepilot.app.journal import Journal
from cranepilot.app.timing import Durations
from cranepilot.controller.events import Event
from cranepilot.controller.loop import run_loop
from cranepilot.controller.mounts.watch import RigWatch
from cranepilot.controller.pacing import PacedClock
from cranepilot.controller.recording.contents import Header, Start, model_hashes
from cranepilot.controller.recording.places import Place
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.service import Service
from cranepilot.controller.settings import TICK_S
from cranepilot.hal.cameras.health import problems_text
from cranepilot.hal.cameras.opening import LiveCamera, open_camera
from cranepilot.hal.cameras.reader import DeliveredFrame
from cranepilot.hal.clock import WallClock
from cranepilot.hal.codec import Sender
from cranepilot.hal.links.link import Link
from cranepilot.hal.links.settings import open_link
from cranepilot.hal.messages import Command, State
from cranepilot.vision.lockholes.background import BackgroundSearch
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.tracker import LockholeTracker
from cranepilot.vision.rig import BUILT_IN_RIGS, has_shipped_lens

_LAST_TICKS = 3  # the stop is sent this often, in case a cycle is lost
_WATCHDOG_TICKS = 5
_SWITCH_S = 0.0005  # how long the search or a reader may keep the interpreter from a tick


def run_crane(config: Config, journal: Journal, should_stop: Callable[[], bool], place: Place | None = None) -> None:
    settings, rig, wall = config.settings, config.rig, WallClock()
    networks = Networks(settings.models and config.folder / settings.models)
    _ = networks.detector, networks.rim
    page = CranePage(settings.hud, rig, settings.pilot, config.folder) if settings.hud.enabled else None
    ticks, latencies = Durations(), Durations()

    def note_latency(delivered_s: float) -> None:
        latencies.add(wall.now_s() - delivered_s)

    with ExitStack() as stack:
        # First, so that it ends last: the stop must not wait for a disk.
        if recorder := Recorder(place, real_time=True) if place else None:
            header = Header(rig, settings.pilot, models=model_hashes(networks), source=settings.model_dump_json())
            stack.enter_context(recorder.recording(header)).start(Start.SERVICE)
        cameras = {
            camera.name: stack.enter_context(open_camera(camera, rig[camera.name].lens.size_px, wall, config.folder))
            for camera in settings.camera
        }
        trackers = LockholeTracker(rig, networks), LockholeTracker(rig, networks)
        perception = stack.enter_context(
            BackgroundSearch(rig, *map(recorder.vision, trackers) if recorder else trackers)
        )
        watch = RigWatch(rig, settings.pilot, stack.enter_context(ThreadPoolExecutor(1, "rig")).submit)
        # Ended after the stop has been sent, which must not wait for it.
        serving = stack.enter_context(ExitStack())
        inspector = None
        if roof := settings.inspection:
            camera = stack.enter_context(open_camera(roof, roof.size_px, wall, config.folder))
            models = settings.models and config.folder / settings.models
            inspector = stack.enter_context(BackgroundInspector(camera, roof.rig_camera(), models))
        link = stack.enter_context(open_link(settings.link))
        sender = Sender(Command)
        stack.enter_context(_stopping_on_error(link, sender, wall, journal))
        service, clock = Service(rig, settings.pilot), PacedClock(wall, partial(_frames_ready, cameras.values()))

        def camera_problem() -> str:
            return problems_text({name: camera.problem or watch.problem(name) for name, camera in cameras.items()})

        sys.setswitchinterval(_SWITCH_S)
        cv2.setNumThreads(0)  # handing such small jobs to a pool only adds waiting
        gc.freeze()  # a full collection of all that was imported would take longer than a tick
        journal.say("started", f"Running in {settings.pilot.mode} mode over {link.name}")
        if settings.rig in BUILT_IN_RIGS:
            text = f"The built-in rig {settings.rig} is the simulator's calibration. On a crane, give your own rig file"
            journal.say("warning", text)
        elif any(camera.is_rough or has_shipped_lens(camera) for camera in rig.values()):
            journal.say("warning", "The rig has a rough mount or a stand-in lens. `cranepilot doctor` says which")
        if page:
            page.open(serving, journal)
        systemd.notify("READY=1")
        last_ticks = 0
        loop = run_loop(
            service,
            clock,
            [watch.camera(name, camera) for name, camera in cameras.items()],
            perception,
            recorder.link(link) if recorder else link,
            settings.link.timeout_s,
            lambda: link.problem,
            camera_problem,
            sender,
            inspector,
            alarms=watch.alarms,
        )
        for count, (tick, frames) in enumerate(loop):
            ticks.add(wall.now_s() - clock.woke_s)
            if delivered_s := [frame.delivered_s for frame in frames if isinstance(frame, DeliveredFrame)]:
                link.when_sent(partial(note_latency, min(delivered_s)))
            for remark in watch.note(tick, {name: camera.problem for name, camera in cameras.items()}):
                journal.say("rig", remark)
            problems = {f"camera {name}": camera.problem or watch.problem(name) for name, camera in cameras.items()}
            problems["search"] = perception.problem
            if inspector:
                problems["inspection"] = inspector.problem
            if recorder:
                recorder.note(tick)
                problems["recorder"] = recorder.problem
            if page:
                page.show(tick, frames, trackers[0].rims)
                problems["hud"] = page.hud.problem
            journal.note(tick, {"link": "" if tick.inputs.status else tick.inputs.link_problem or "silent"} | problems)
            if count % _WATCHDOG_TICKS == 0:
                systemd.notify("WATCHDOG=1")
            if should_stop():
                if last_ticks == _LAST_TICKS:
                    break
                service.stop()
                last_ticks += 1
        systemd.notify("STOPPING=1")
    journal.say("stopped", "Stopped cleanly", tick_ms=ticks.summary_ms(), latency_ms=latencies.summary_ms())


@contextmanager
def _stopping_on_error(link: Link, sender: Sender[Command], wall: WallClock, journal: Journal) -> Iterator[None]:
    """Otherwise the crane would follow the last set-points until the PLC's time-out. It trusts no part of the pilot."""
    try:
        yield
    except Exception as error:
        journal.say("crashed", f"The controller stops after an error of its own: {error!r}", state="fault")
        for _ in range(_LAST_TICKS):
            link.send(sender.pack(Command(state=State.FAULT, event=Event.SHUTTING_DOWN), wall.now_s()))
            wall.wait_until(wall.now_s() + TICK_S)
        raise


def _frames_ready(cameras: Collection[LiveCamera]) -> bool:
    """A camera that is away or unfit is not waited for."""
    working = [camera for camera in cameras if not camera.problem]
    return all(camera.has_news for camera in working) if working else any(camera.has_news for camera in cameras)
