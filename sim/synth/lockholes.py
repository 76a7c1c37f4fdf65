"""Rendered lockholes with exact labels."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import APERTURE_LENGTH_M
from cranepilot.core.files import replacing
from cranepilot.core.processes import in_processes
from cranepilot.core.transforms import apply, invert, looking_at, rotation_zyx, transform
from cranepilot.hal.cameras.frame import Window, whole
from cranepilot.hal.cameras.jpeg import encoded
from cranepilot.sim.render.studio import RenderedFrame, Studio
from cranepilot.sim.scene import RIM_M, WEATHERS, Block, Snapshot, Weather, spreader_blocks
from cranepilot.sim.sight import hides
from cranepilot.sim.synth.naming import image_name, split_of
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.labels.labelme import write_labelme
from cranepilot.vision.labels.model import Shape
from cranepilot.vision.rig import Rig, RigCamera, load_rig

TILE_PX = 192
_SMALLEST_HOLE_PX = 11
# Hard light turns the chamfer into part of the dark patch, which is the hardest thing to learn.
_WEATHERS: tuple[Weather, ...] = (*WEATHERS, "sun", "sun", "night")
_LEAST_VISIBLE_SHARE = 0.55


def write_samples(folder: Path, count: int, seed: int, rig: Rig | None, jobs: int | None) -> Iterator[int]:
    """In parallel, on every core by default. Yields how many are written."""
    for index, sample in enumerate(in_processes(partial(_sample, seed, rig=rig), range(count), jobs)):
        _save(folder, seed, index, *sample)
        yield index + 1


def write_sample(folder: Path, seed: int, index: int, rig: Rig | None) -> None:
    """One image and its label. With a rig it is a whole frame of one of its cameras; without, a tile from any view."""
    _save(folder, seed, index, *_sample(seed, index, rig))


def _sample(seed: int, index: int, rig: Rig | None) -> tuple[bytes, tuple[int, int], list[Shape], Weather]:
    random = np.random.default_rng([seed, index])
    studio = Studio(int(random.integers(2**63)), _WEATHERS[index % len(_WEATHERS)], multisample=True)
    if rig is None:
        picture, holes = _tile(studio, random)
    else:
        snapshot = draw_snapshot(random, int(random.choice([20, 40])), _log_uniform(random, 0.2, 4))
        frame = studio.frame(list(rig.values())[random.integers(len(rig))], snapshot, 0)
        picture, holes = frame.read(whole(frame)), true_holes(frame, whole(frame))
    return encoded(picture, 96), (picture.shape[1], picture.shape[0]), holes, studio.weather


def _save(
    folder: Path, seed: int, index: int, jpeg: bytes, size_px: tuple[int, int], holes: list[Shape], weather: Weather
) -> None:
    path = folder / split_of(index) / image_name(seed, index)
    with replacing(path) as scratch:
        scratch.write_bytes(jpeg)
    write_labelme(path, size_px, holes, f"rendered by cranepilot, {weather}")


def true_holes(frame: RenderedFrame, window: Window, step: int = 1) -> list[Shape]:
    """Every top hole that shows in the window, in the pixels of `frame.read(window, step)`."""
    lens, camera_from_world = frame.true_camera.lens, invert(frame.world_from_camera)
    size_px = np.subtract(window[2:], window[:2]) / step
    holes = []
    for container in frame.snapshot.containers:
        for hole_m in container.holes_m:
            inboard_m = hole_m - 0.03 * np.sign(hole_m)
            in_world_m = apply(container.world_from_container, np.vstack([hole_m + RIM_M, hole_m, inboard_m]))
            in_camera_m = apply(camera_from_world, in_world_m)
            if np.any(np.abs(in_camera_m[:, :2]) > 1.6 * in_camera_m[:, 2:]):
                continue
            points_px = (lens.project(in_camera_m) - window[:2] + 0.5) / step - 0.5
            rim_px, inboard = points_px[:-2], points_px[-1] - points_px[-2]
            visible = ((rim_px > 0) & (rim_px < size_px - 1)).all(axis=1)
            if visible.any():
                visible &= ~_hidden(frame.snapshot, frame.world_from_camera[:3, 3], in_world_m[:-2])
            if visible.any():
                difficult = visible.mean() < _LEAST_VISIBLE_SHARE or np.ptp(rim_px, axis=0).max() < _SMALLEST_HOLE_PX
                holes.append(Shape(rim_px, "rim", inboard / np.linalg.norm(inboard), bool(difficult)))
    return holes


def _hidden(snapshot: Snapshot, eye_m: Floats, points_m: Floats) -> NDArray[np.bool_]:
    """Which points have the spreader or a container between them and the eye."""
    solids = [(snapshot.world_from_spreader, spreader_blocks(snapshot.spreader_size_ft))]
    for container in snapshot.containers:
        (x_m, y_m), half_m = (container.holes_m[0, :2] + 0.08).tolist(), container.height_m / 2
        solids.append((container.world_from_container, [Block((0, 0, -half_m), (x_m, y_m, half_m - 0.02))]))
    hidden = np.zeros(len(points_m), bool)
    for world_from_solid, blocks in solids:
        eye, points = (apply(invert(world_from_solid), place).tolist() for place in (eye_m, points_m))
        hidden |= [any(hides(block, eye, point) for block in blocks) for point in points]
    return hidden


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def _tile(studio: Studio, random: np.random.Generator) -> tuple[Image, list[Shape]]:
    """Mostly a target's hole; sometimes the roof, the lettering, the ground or the spreader around it."""
    height_m = _log_uniform(random, 0.15, 1.2) if random.random() < 0.45 else _log_uniform(random, 1.0, 5.5)
    snapshot = draw_snapshot(random, 20, height_m)
    hole_m = apply(
        snapshot.containers[0].world_from_container, snapshot.containers[0].holes_m[corner := random.integers(4)]
    )
    camera = _stray_camera(random, snapshot, hole_m, int(corner))
    frame = studio.frame(camera, snapshot, 0)
    in_camera_m = apply(invert(frame.world_from_camera), hole_m)
    hole_px = camera.lens.focal_px * APERTURE_LENGTH_M / in_camera_m[2]
    step = min(3, math.ceil(hole_px / 80))
    side_px = TILE_PX * step
    reach_px = side_px / 2 - 1.1 * hole_px if random.random() < 0.85 else 3 * side_px
    centre_px = camera.lens.project(in_camera_m) + random.uniform(-1, 1, 2) * reach_px
    x0, y0 = (
        (np.clip(centre_px - side_px / 2, 0, np.subtract(frame.size_px, side_px)) // step * step).astype(int).tolist()
    )
    window = Window(x0, y0, x0 + side_px, y0 + side_px)
    return frame.read(window, step), true_holes(frame, window, step)


_BASE_CAMERA = load_rig("corners")["front_left"]


def _stray_camera(random: np.random.Generator, snapshot: Snapshot, hole_m: Floats, corner: int) -> RigCamera:
    """A camera somewhere beyond the corner, at any roll, that looks roughly at the hole."""
    hole_m = apply(invert(snapshot.world_from_spreader), hole_m)
    outward = np.sign(hole_m) * [1, 1, 0]
    away_m = np.array([random.uniform(0.25, 0.55), random.uniform(-0.3, 0.2), 0])
    if hole_m[2] < -1 and random.random() < 0.45:
        away_m[:2] = random.uniform(0.2, 0.7), random.uniform(-0.6, 0.25) * min(-hole_m[2], 2.5)
    eye_m = snapshot.containers[0].holes_m[corner] + outward * away_m + [0, 0, random.uniform(0.25, 0.5)]
    # Most cameras are mounted square to the spreader.
    roll_rad = random.uniform(0, 2 * np.pi) if random.random() < 0.3 else random.normal(0, 0.05)
    rotation = rotation_zyx(roll_rad) @ rotation_zyx(0, random.uniform(-0.4, 0.4), random.uniform(-0.22, 0.22))
    return replace(
        _BASE_CAMERA,
        mount="centre",
        mount_from_camera=looking_at(eye_m, hole_m, up=[0, 1, 0]) @ transform(rotation=rotation),
    )
