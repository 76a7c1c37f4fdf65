"""This computer's speed and disk."""

import shutil
import time
from collections.abc import Callable
from statistics import median
from tempfile import TemporaryFile

import numpy as np

from cranepilot.app.config import Config
from cranepilot.app.doctor.finding import Finding, judged
from cranepilot.app.doctor.watching import Watch
from cranepilot.app.threads import cores
from cranepilot.controller.settings import TICK_S
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.vision.lockholes.geometry import HoleGeometry, aligned_pose
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.search import search_frames
from cranepilot.vision.lockholes.tracker import LockholeTracker

_TICKS, _HEIGHT_M, _SIZE_FT = 21, 1.5, 40
_MOST_OF_A_TICK, _MOST_OF_THE_SEARCH, _MOST_OF_THE_CORES = 0.5, 0.5, 0.7


def check_device(networks: Networks) -> Finding:
    why = networks.detector.why_on_cpu or networks.rim.why_on_cpu
    return judged("networks", "", f"they run on the CPU, as {why}" if why else "they run on the GPU, through CUDA")


def check_speed(config: Config, seen: Watch, networks: Networks) -> Finding:
    """On blank pictures, so that every view is tried and the search goes on to whole frames."""
    frames = [StillFrame(np.zeros((*one.lens.size_px[::-1], 3), np.uint8), name) for name, one in config.rig.items()]
    pose, tracker = aligned_pose(_HEIGHT_M), LockholeTracker(config.rig, networks)
    track_s = median(_time_s(lambda: tracker.observe(frames, _SIZE_FT, lambda _: pose)) for _ in range(_TICKS))
    geometry = HoleGeometry(config.rig, _SIZE_FT)
    search_s = _time_s(lambda: search_frames(geometry, networks, frames, 0))
    busy_cores, allowed_s = seen.busy_cores + track_s / TICK_S, config.settings.pilot.acquire_timeout_s
    text = (
        f"tracking takes {1000 * track_s:.0f} ms of a {1000 * TICK_S:.0f} ms tick and a search {search_s:.1f} s of "
        f"{allowed_s:g} s; with the {sum(bool(log.newest) for log in seen.cameras.values())} cameras that answer, "
        f"{busy_cores:.1f} of {cores()} cores are busy"
    )
    slow = (
        track_s > _MOST_OF_A_TICK * TICK_S
        or search_s > _MOST_OF_THE_SEARCH * allowed_s
        or busy_cores > _MOST_OF_THE_CORES * cores()
    )
    return judged("speed", "", text, "stop other programs, lower the resolution, or use a faster computer" * slow)


def check_disk(config: Config) -> Finding:
    if (place := config.settings.recording.place(config.folder)) is None:
        return Finding("disk", "", "unchecked", "recording is turned off")
    folder = place.path.absolute()
    try:
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        TemporaryFile(dir=existing).close()
        free_bytes, needed_bytes = shutil.disk_usage(existing).free, max(0, place.budget_bytes - place.kept_bytes())
    except OSError as error:
        cure = "name another folder in [recording], or run this as the service's user"
        return judged("disk", "", f"recordings cannot be written to {folder}: {error.strerror}", cure)
    text = f"{free_bytes / 1e9:.1f} GB are free at {folder}, and recordings may take {needed_bytes / 1e9:.1f} GB more"
    return judged("disk", "", text, "free some space, or lower budget_mb in [recording]" * (free_bytes < needed_bytes))


def _time_s(work: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s
