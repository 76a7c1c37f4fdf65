"""How fast this computer runs vision, beside the same networks at their published size, and the simulator."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cranepilot.app.bench_recording import recording_figures
from cranepilot.app.calibration.bench import opencv_focal_px, our_focal_px, rendered_boards
from cranepilot.app.damage_bench import damage_timings
from cranepilot.app.number_bench import number_timings
from cranepilot.app.wiring import can_train, inference_threads
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import StillFrame, whole
from cranepilot.sim.move import run_move
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import camera_sensors, modelled_sensors
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.lockholes.align import align_frames
from cranepilot.vision.lockholes.detect import Detection, detect
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.locate import locate_holes
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.pose import solve_pose
from cranepilot.vision.lockholes.rim import find_rims
from cranepilot.vision.lockholes.target import Target
from cranepilot.vision.lockholes.tracker import LockholeTracker
from cranepilot.vision.lockholes.windows import boxed_window
from cranepilot.vision.presets import LOCKHOLE_JOBS, PRESETS
from cranepilot.vision.rig import load_rig

_HEIGHTS_M = (0.4, 1.2, 2.8)
_SIZE_FT = 40
_PEER = "published size"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    peer: str | None = None
    peer_value: float | None = None
    ratio: float | None = None  # above 1: we are ahead


def run_bench(models: Path | None) -> Iterator[Figure]:
    yield from _vision(models)
    yield from _calibration()
    yield from (Figure(name, _median_ms(work, [()], 15), "ms") for name, work in damage_timings(models))
    yield from _numbers(models)
    yield from (Figure(*figure) for figure in recording_figures(Networks(models)))
    for name, sensors, runs in (("cameras", camera_sensors, 4), ("the sensor model", modelled_sensors, 16)):
        networks = Networks(models)
        # The first move pays for loading, once in a campaign.
        _, *moves = (run_move(Scenario(wind_mps=5), seed, sensors, networks=networks) for seed in range(runs + 1))
        speed = sum(move.duration_s for move in moves) / sum(move.wall_s for move in moves)
        yield Figure(f"picks on one core, {name}", round(speed, 1), "× real time")


def _numbers(models: Path | None) -> Iterator[Figure]:
    for name, pictures, ours, theirs in number_timings(models):
        calls = [(picture,) for picture in pictures]
        our_ms = _median_ms(ours, calls, 3)
        if theirs is None:
            yield Figure(name, our_ms, "ms")
        else:
            their_ms = _median_ms(theirs, calls, 1)
            yield Figure(name, our_ms, "ms", "RapidOCR", their_ms, round(their_ms / our_ms, 1))


def _vision(models: Path | None) -> Iterator[Figure]:
    """Medians over rendered 1280 × 720 frames that are already in memory. Peers need torch to build them."""
    rig, networks = load_rig("corners"), Networks(models, inference_threads())
    geometry, tracker = HoleGeometry(rig, _SIZE_FT), LockholeTracker(rig, networks)
    views = []
    for seed, height_m in enumerate(_HEIGHTS_M):
        snapshot, studio = draw_snapshot(np.random.default_rng(seed), _SIZE_FT, height_m), Studio(seed, "overcast")
        drawn = (studio.frame(camera, snapshot, 0) for camera in rig.values())
        frames = [StillFrame(frame.read(whole(frame)), frame.camera) for frame in drawn]
        target = align_frames(geometry, networks, frames)
        if isinstance(target, str):
            raise InputError(f"these networks cannot be timed, as they miss the benchmark's container: {target}")
        views.append((frames, target))

    def track(frames: list[StillFrame], target: Target) -> None:
        sightings = tracker.observe(frames, _SIZE_FT, lambda _: target.fit.pose).sightings
        solve_pose(geometry, sightings, target.fit.pose)

    tracking_ms = max(_median_ms(track, [view], 60) for view in views)
    yield Figure("track four cameras, pixels to offset", tracking_ms, "ms")
    yield Figure(
        "align four cameras from cold", _median_ms(align_frames, [(geometry, networks, v[0]) for v in views], 3), "ms"
    )

    stills = [frame for frames, _ in views for frame in frames]
    found = {id(frame): [d for d in detect(networks.detector, frame) if d.score >= 0.5] for frame in stills}

    def outline(using: Networks, frame: StillFrame, detections: list[Detection]) -> None:
        find_rims(using.rim, [boxed_window(frame, detection.box_px) for detection in detections])

    def published_locate(using: Networks, frame: StillFrame) -> None:
        # Random weights cost the same as trained ones, but find nothing: they are given the boxes that ours found.
        detect(using.detector, frame)
        outline(using, frame, found[id(frame)])

    def one_hole(using: Networks, frame: StillFrame) -> None:
        outline(using, frame, found[id(frame)][:1])

    def first_detection(using: Networks, frame: StillFrame) -> None:
        detect(using.detector, frame)

    with tempfile.TemporaryDirectory() as folder:
        published = _published_networks(Path(folder)) if can_train() else None
        for name, ours, theirs, their_frames in (
            ("first detection, 1280 x 720 frame", first_detection, first_detection, stills),
            ("U-Net, one hole", one_hole, one_hole, stills[::4]),
            ("locate, cold 1280 x 720 frame", locate_holes, published_locate, stills),
        ):
            our_ms = _median_ms(ours, [(networks, frame) for frame in stills], 5)
            if published is None:
                yield Figure(name, our_ms, "ms")
            else:
                their_ms = _median_ms(theirs, [(published, frame) for frame in their_frames], 1)
                yield Figure(name, our_ms, "ms", _PEER, their_ms, round(their_ms / our_ms, 1))


def _calibration() -> Iterator[Figure]:
    for size_px, rounds in (((640, 480), 5), ((3840, 2160), 1)):
        with rendered_boards(size_px) as paths:
            our_ms, their_ms = (_median_ms(way, [(paths,)], rounds) for way in (our_focal_px, opencv_focal_px))
        name = "calibrate lens, {} views {} x {}".format(len(paths), *size_px)
        yield Figure(name, our_ms, "ms", "plain OpenCV", their_ms, round(their_ms / our_ms, 1))


def _published_networks(folder: Path) -> Networks:
    from cranepilot.vision.training.export import build, export

    for job in LOCKHOLE_JOBS:
        preset = PRESETS["paper"][job]
        export(build(preset), preset, folder / f"{job}.onnx")
    return Networks(folder, inference_threads())


def _median_ms(work: Callable[..., object], calls: Sequence[tuple[object, ...]], rounds: int) -> float:
    work(*calls[0])
    times_s = []
    for arguments in [*calls] * rounds:
        started_s = time.perf_counter()
        work(*arguments)
        times_s.append(time.perf_counter() - started_s)
    return round(1000 * statistics.median(times_s), 2)
