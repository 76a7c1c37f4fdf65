"""A GIF of a simulated move, drawn by a second process so that the move does not wait for it."""

import math
import multiprocessing
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow

from cranepilot.app.overlay import FOUND, WHITE, Colour, draw_line, draw_rim, draw_text
from cranepilot.app.words import offset_text
from cranepilot.controller.crane import Crane
from cranepilot.controller.tick import Tick
from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import APERTURE_LENGTH_M, CORNER_SIGNS, HOLE_SPACING_ALONG_M
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.core.transforms import apply, invert, looking_at
from cranepilot.hal.cameras.frame import Frame, whole
from cranepilot.sim.render.studio import RenderedFrame, Studio
from cranepilot.sim.scene import Snapshot
from cranepilot.vision.lens import Lens
from cranepilot.vision.lockholes.geometry import POSE_SIZE, HoleGeometry, Z
from cranepilot.vision.lockholes.rim import Rim
from cranepilot.vision.preprocess import cut_patch
from cranepilot.vision.rig import Rig, RigCamera

_SHOT_S = 0.25
_MOST_SHOTS = 200
_TILE_PX, _YARD_PX, _BAR_PX = 180, (440, 360), 56
_TILE_M = 0.62
_AIM: Colour = (0, 200, 255)


@dataclass(frozen=True)
class _Shot:
    tick: Tick
    frames: Sequence[Frame]
    rims: Mapping[tuple[str, int], Rim]
    yard: RenderedFrame
    rig: Rig


class Film:
    def __init__(self, rig: Rig, worker: ProcessPoolExecutor) -> None:
        self._rig, self._worker = rig, worker
        self._shot_s, self._due_s = _SHOT_S, 0.0
        self._pictures: list[Future[Pillow.Image]] = []
        self._last: _Shot | None = None

    def add(
        self,
        tick: Tick,
        frames: Sequence[Frame],
        rims: Mapping[tuple[str, int], Rim],
        snapshot: Snapshot,
        studio: Studio,
    ) -> None:
        """`studio` is the film's own, since it is sent to the worker while the move goes on."""
        if not frames:
            return
        frames = [replace(frame, studio=studio) if isinstance(frame, RenderedFrame) else frame for frame in frames]
        believed = {view: rims[view] for seen in tick.sightings if (view := (seen.camera, seen.corner)) in rims}
        self._last = _Shot(tick, frames, believed, studio.frame(_onlooker(snapshot), snapshot, 0), self._rig)
        if tick.time_s >= self._due_s:
            self._due_s = tick.time_s + self._shot_s - 1e-6
            self._pictures.append(self._worker.submit(_draw, self._last))
        if len(self._pictures) > _MOST_SHOTS:  # a long move plays faster instead of growing without end
            self._pictures, self._shot_s = self._pictures[::2], 2 * self._shot_s

    def save(self, path: Path) -> None:
        assert self._last is not None
        first, *rest = (picture.result() for picture in [*self._pictures, self._worker.submit(_draw, self._last)])
        durations_ms = [1000 * _SHOT_S] * len(rest) + [2000]
        first.save(path, "GIF", save_all=True, append_images=rest, duration=durations_ms, loop=0, optimize=False)


@contextmanager
def filming(rig: Rig, path: Path) -> Iterator[Film]:
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: cannot write there; choose another place with --video, or give --no-video")
    worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)
    try:
        film = Film(rig, worker)
        yield film
        with replacing(path) as scratch:
            film.save(scratch)
    finally:
        worker.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)


def _onlooker(snapshot: Snapshot) -> RigCamera:
    """A camera that stands still above the stack and looks along the target."""
    target, reach_m = snapshot.containers[0].world_from_container, HOLE_SPACING_ALONG_M[snapshot.spreader_size_ft] / 2
    pose = looking_at(apply(target, [reach_m + 6, -5.5, 3.6]), apply(target, [0.35 * reach_m, 0, 1.2]), up=[0, 0, 1])
    lens = Lens(_YARD_PX, np.array([[430, 0, _YARD_PX[0] / 2], [0, 430, _YARD_PX[1] / 2], [0, 0, 1]]), np.zeros(8))
    return RigCamera("onlooker", lens, "centre", invert(snapshot.world_from_spreader) @ pose, 0, 0)


def _draw(shot: _Shot) -> Pillow.Image:
    picture = np.full((_YARD_PX[1] + _BAR_PX, _YARD_PX[0] + 2 * _TILE_PX, 3), 24, np.uint8)
    picture[: _YARD_PX[1], : _YARD_PX[0]] = _yard(shot.yard)
    tick, geometry = shot.tick, HoleGeometry(shot.rig, shot.yard.snapshot.spreader_size_ft)
    aligned = np.zeros(POSE_SIZE)
    exposed = next((frame.snapshot for frame in shot.frames if isinstance(frame, RenderedFrame)), shot.yard.snapshot)
    aligned[Z] = (invert(exposed.world_from_spreader) @ exposed.containers[0].world_from_container)[2, 3]
    aims = [(frame, *aim) for frame in shot.frames for aim in geometry.rims_in_view_px(aligned, frame.camera).items()]
    for index, (frame, corner, aim_px) in enumerate(aims[:4]):
        top_px, left_px = index // 2 * _TILE_PX, _YARD_PX[0] + index % 2 * _TILE_PX
        tile = _tile(frame, aim_px, shot.rims.get((frame.camera, corner)))
        picture[top_px + 1 : top_px + _TILE_PX, left_px + 1 : left_px + _TILE_PX] = tile[1:, 1:]
    draw_text(picture, tick.state.name, 12, _YARD_PX[1] + 36, FOUND, 0.8)
    draw_text(picture, offset_text(tick).replace("°", " deg"), 160, _YARD_PX[1] + 24, WHITE, 0.5)
    remark = tick.reason[:80] or "simulation; green: found rim, amber: where it must be to land"
    draw_text(picture, f"{tick.time_s:.1f} s   {remark}", 160, _YARD_PX[1] + 45, (170, 170, 170))
    return Pillow.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)).quantize(255, Pillow.Quantize.FASTOCTREE)


def _yard(frame: RenderedFrame) -> Image:
    picture, camera = frame.read(whole(frame)), frame.true_camera
    for foot_m in CORNER_SIGNS * Crane().rope_points_m:
        rope_m = apply(invert(camera.mount_from_camera), [[*foot_m, 1.25], [*foot_m, 9.0]])
        draw_line(picture, camera.lens.project(rope_m), (40, 40, 40))
    return picture


def _tile(frame: Frame, aim_px: Floats, rim: Rim | None) -> Image:
    side_px = min(math.dist(aim_px[0], aim_px[len(aim_px) // 2]) * _TILE_M / APERTURE_LENGTH_M, 2.0 * _TILE_PX)
    patch = cut_patch(frame, aim_px.mean(axis=0), side_px, _TILE_PX)
    draw_line(patch.pixels, patch.from_frame(aim_px), _AIM, closed=True)
    if rim:
        draw_rim(patch.pixels, patch.from_frame(rim.outline_px()), patch.from_frame(rim.centre_px))
    patch.pixels[:18] //= 3
    draw_text(patch.pixels, frame.camera, 5, 14)
    return patch.pixels
