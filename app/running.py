"""The production loop: real cameras, a real link and the wall clock round the pilot."""

import gc
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial

import cv2

from cranepilot.app import systemd
from cranepilot.app.config import Config
from cranepilot.app.journal import Journal
from cranepilot.app.timing import Durations
from cranepilot.controller.loop import run_loop
from cranepilot.controller.pacing import PacedClock
from cranepilot.controller.service import Service
from cranepilot.hal.cameras.health import CheckedCamera
from cranepilot.hal.cameras.opening import open_reader
from cranepilot.hal.cameras.reader import DeliveredFrame, Reader
from cranepilot.hal.clock import WallClock
from cranepilot.hal.links.settings import open_link
from cranepilot.vision.lockholes.background import BackgroundSearch
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.tracker import LockholeTracker

_LAST_TICKS = 3  # the stop is sent this often, in case a cycle is lost
_WATCHDOG_TICKS = 5
_SWITCH_S = 0.0005  # how long the search or a reader may keep the interpreter from a tick


def run_crane(config: Config, journal: Journal, should_stop: Callable[[], bool]) -> None:
    settings, rig, wall = config.settings, config.rig, WallClock()
    networks = Networks(settings.models and config.folder / settings.models)
    _ = networks.detector, networks.rim
    ticks, latencies = Durations(), Durations()

    def note_latency(delivered_s: float) -> None:
        latencies.add(wall.now_s() - delivered_s)

    with ExitStack() as stack:
        readers, cameras = list[Reader](), dict[str, CheckedCamera]()
        for camera in settings.camera:
            size_px = rig[camera.name].lens.size_px
            readers.append(reader := stack.enter_context(open_reader(camera, size_px, wall, config.folder)))
            cameras[camera.name] = CheckedCamera(reader, camera, size_px, wall, _problem_of(reader))
        trackers = LockholeTracker(rig, networks), LockholeTracker(rig, networks)
        perception = stack.enter_context(BackgroundSearch(rig, *trackers))
        link = stack.enter_context(open_link(settings.link))
        service, clock = (
            Service(rig, settings.pilot),
            PacedClock(wall, lambda: _frames_ready(readers, cameras.values())),
        )

        def camera_problem() -> str:
            return "; ".join(f"{name}: {camera.problem}" for name, camera in cameras.items() if camera.problem)

        sys.setswitchinterval(_SWITCH_S)
        cv2.setNumThreads(0)  # handing such small jobs to a pool only adds waiting
        gc.freeze()  # a full collection of all that was imported would take longer than a tick
        journal.say("started", f"Running in {settings.pilot.mode} mode over {link.name}")
        systemd.notify("READY=1")
        last_ticks = 0
        loop = run_loop(
            service,
            clock,
            list(cameras.values()),
            perception,
            link,
            settings.link.timeout_s,
            lambda: link.problem,
            camera_problem,
        )
        for count, (tick, frames) in enumerate(loop):
            ticks.add(wall.now_s() - clock.woke_s)
            if delivered_s := [frame.delivered_s for frame in frames if isinstance(frame, DeliveredFrame)]:
                link.when_sent(partial(note_latency, min(delivered_s)))
            problems = {f"camera {name}": camera.problem for name, camera in cameras.items()}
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


def _problem_of(reader: Reader) -> Callable[[], str]:
    return lambda: reader.problem


def _frames_ready(readers: Sequence[Reader], cameras: Iterable[CheckedCamera]) -> bool:
    """A camera that is away or unfit is not waited for."""
    working = [reader for reader, camera in zip(readers, cameras, strict=True) if not camera.problem]
    return all(reader.has_news for reader in working) if working else any(reader.has_news for reader in readers)
