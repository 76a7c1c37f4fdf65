"""The production loop: real cameras, a real link and the wall clock round the pilot."""

import gc
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import cv2

from cranepilot.app import systemd
from cranepilot.app.config import Config
from cranepilot.app.hud.crane import CranePage
from cranepilot.app.inspecting import BackgroundInspector
from cranepilot.app.journal import Journal
from cranepilot.app.timing import Durations, TickTimes
from cranepilot.controller.events import Event
from cranepilot.controller.loop import run_loop
from cranepilot.controller.mounts.watch import RigWatch
from cranepilot.controller.pacing import PacedClock
from cranepilot.controller.recording.contents import Header, Start, model_hashes
from cranepilot.controller.recording.places import Place
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.service import Service
from cranepilot.controller.settings import TICK_S
from cranepilot.controller.tick import Tick
from cranepilot.hal.cameras.frame import Frame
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
    with ExitStack() as stack:
        crane = _Crane(config, journal, place, stack)
        sys.setswitchinterval(_SWITCH_S)
        cv2.setNumThreads(0)  # handing such small jobs to a pool only adds waiting
        gc.freeze()  # a full collection of all that was imported would take longer than a tick
        crane.announce()
        systemd.notify("READY=1")
        last_ticks = 0
        for count, (tick, frames) in enumerate(crane.loop()):
            crane.note(tick, frames)
            if count % _WATCHDOG_TICKS == 0:
                systemd.notify("WATCHDOG=1")
            if should_stop():
                if last_ticks == _LAST_TICKS:
                    break
                crane.service.stop()
                last_ticks += 1
        systemd.notify("STOPPING=1")
    journal.say("stopped", "Stopped cleanly", **crane.timing())


class _Crane:
    """All the parts round the pilot. They are opened onto `stack`, and so closed in the reverse order."""

    def __init__(self, config: Config, journal: Journal, place: Place | None, stack: ExitStack) -> None:
        settings, rig, folder, wall = config.settings, config.rig, config.folder, WallClock()
        self._config, self._journal, self._wall = config, journal, wall
        networks = Networks(config.models)
        _ = networks.detector, networks.rim
        self._page = CranePage(settings.hud, rig, settings.pilot, folder) if settings.hud.enabled else None
        # First, so that it ends last: the stop must not wait for a disk.
        self._recorder = recorder = Recorder(place, real_time=True) if place else None
        if recorder:
            header = Header(rig, settings.pilot, models=model_hashes(networks), source=settings.model_dump_json())
            stack.enter_context(recorder.recording(header)).start(Start.SERVICE)
        self._cameras = {
            camera.name: stack.enter_context(open_camera(camera, rig[camera.name].lens.size_px, wall, folder))
            for camera in settings.camera
        }
        self._tracker, _ = trackers = LockholeTracker(rig, networks), LockholeTracker(rig, networks)
        self._perception = stack.enter_context(
            BackgroundSearch(rig, *map(recorder.vision, trackers) if recorder else trackers)
        )
        self._watch = RigWatch(rig, settings.pilot, stack.enter_context(ThreadPoolExecutor(1, "rig")).submit)
        # Ended after the stop has been sent, which must not wait for it.
        self._serving = stack.enter_context(ExitStack())
        self._inspector = None
        if roof := settings.inspection:
            camera = stack.enter_context(open_camera(roof, roof.size_px, wall, folder))
            self._inspector = stack.enter_context(BackgroundInspector(camera, roof.rig_camera(), config.models))
        self._link, self._sender = stack.enter_context(open_link(settings.link)), Sender(Command)
        stack.enter_context(_stopping_on_error(self._link, self._sender, wall, journal))
        self.service = Service(rig, settings.pilot)
        self._clock = PacedClock(wall, partial(_frames_ready, self._cameras.values()))
        self._ticks, self._latencies = TickTimes(), Durations()

    def announce(self) -> None:
        settings, journal = self._config.settings, self._journal
        journal.say("started", f"Running in {settings.pilot.mode} mode over {self._link.name}")
        if settings.rig in BUILT_IN_RIGS:
            text = f"The built-in rig {settings.rig} is the simulator's calibration. On a crane, give your own rig file"
            journal.say("warning", text)
        elif any(camera.is_rough or has_shipped_lens(camera) for camera in self._config.rig.values()):
            journal.say("warning", "The rig has a rough mount or a stand-in lens. `cranepilot doctor` says which")
        if self._page:
            self._page.open(self._serving, journal)

    def loop(self) -> Iterator[tuple[Tick, list[Frame]]]:
        link = self._link
        return run_loop(
            self.service,
            self._clock,
            [self._watch.camera(name, camera) for name, camera in self._cameras.items()],
            self._perception,
            self._recorder.link(link) if self._recorder else link,
            self._config.settings.link.timeout_s,
            lambda: link.problem,
            self._camera_problems,
            self._sender,
            self._inspector,
            alarms=self._watch.alarms,
        )

    def note(self, tick: Tick, frames: Sequence[Frame]) -> None:
        """All that follows a tick once its command has left."""
        self._ticks.add(self._clock.woke_s, self._wall.now_s())
        if delivered_s := [frame.delivered_s for frame in frames if isinstance(frame, DeliveredFrame)]:
            self._link.when_sent(lambda: self._latencies.add(self._wall.now_s() - min(delivered_s)))
        for remark in self._watch.note(tick, {name: camera.problem for name, camera in self._cameras.items()}):
            self._journal.say("rig", remark)
        if self._recorder:
            self._recorder.note(tick)
        if self._page:
            self._page.show(tick, frames, self._tracker.rims)
        self._journal.note(tick, self._problems(tick))

    def timing(self) -> dict[str, object]:
        ticks = self._ticks
        figures_ms = {"tick_ms": ticks.durations.summary_ms(), "latency_ms": self._latencies.summary_ms()}
        return {"ticks": ticks.count, "late_ticks": ticks.late, **figures_ms}

    def _camera_problems(self) -> dict[str, str]:
        return {name: camera.problem or self._watch.problem(name) for name, camera in self._cameras.items()}

    def _problems(self, tick: Tick) -> dict[str, str]:
        hud = self._page and self._page.hud
        parts = {"search": self._perception, "inspection": self._inspector, "recorder": self._recorder, "hud": hud}
        return {
            "link": "" if tick.inputs.status else tick.inputs.link_problem or "silent",
            **{f"camera {name}": problem for name, problem in self._camera_problems().items()},
            **{name: part.problem for name, part in parts.items() if part},
        }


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
