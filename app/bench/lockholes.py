"""Finding lockholes, beside the same networks at their published size."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cranepilot.app.bench.figure import Figure, median_ms
from cranepilot.app.threads import inference_threads
from cranepilot.app.wiring import can_train
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import StillFrame, whole
from cranepilot.sim.render.studio import Studio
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


def figures(models: Path | None) -> Iterator[Figure]:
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

    tracking_ms = max(median_ms(track, [view], 60) for view in views)
    yield Figure("track four cameras, pixels to offset", tracking_ms, "ms")
    yield Figure(
        "align four cameras from cold", median_ms(align_frames, [(geometry, networks, v[0]) for v in views], 3), "ms"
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
            our_ms = median_ms(ours, [(networks, frame) for frame in stills], 5)
            if published is None:
                yield Figure(name, our_ms, "ms")
            else:
                their_ms = median_ms(theirs, [(published, frame) for frame in their_frames], 1)
                yield Figure(name, our_ms, "ms").beside(_PEER, their_ms)


def _published_networks(folder: Path) -> Networks:
    from cranepilot.vision.training.export import build, export

    for job in LOCKHOLE_JOBS:
        preset = PRESETS["paper"][job]
        export(build(preset), preset, folder / f"{job}.onnx")
    return Networks(folder, inference_threads())
