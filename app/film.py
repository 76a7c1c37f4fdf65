"""A GIF of a simulated move, drawn by a second process so that the move does not wait for it."""

import multiprocessing
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow

from cranepilot.app.hud.corners import CloseUp, CloseUps, Outlines
from cranepilot.app.hud.settings import Facing
from cranepilot.app.onlooker import draw_yard, onlooker_frame
from cranepilot.app.panel import draw_corners, with_words
from cranepilot.controller.tick import Tick
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.core.processes import deaf_children, follow
from cranepilot.hal.cameras.frame import Frame
from cranepilot.sim.render.studio import RenderedFrame, Studio
from cranepilot.sim.scene import Snapshot
from cranepilot.vision.rig import Rig

_SHOT_S = 0.25
_MOST_SHOTS = 200
_YARD_PX = 480


@dataclass(frozen=True)
class _Shot:
    tick: Tick
    close_ups: Mapping[int, CloseUp]
    facing: Facing
    yard: RenderedFrame


class Film:
    def __init__(self, rig: Rig, facing: Facing, worker: ProcessPoolExecutor) -> None:
        self._close_ups, self._facing, self._worker = CloseUps(rig, facing), facing, worker
        self._shot_s, self._due_s = _SHOT_S, 0.0
        self._pictures: list[Future[Pillow.Image]] = []
        self._last: _Shot | None = None

    def add(
        self, tick: Tick, frames: Sequence[Frame], outlines_px: Outlines, snapshot: Snapshot, studio: Studio
    ) -> None:
        """`studio` is the film's own, since it is sent to the worker while the move goes on."""
        frames = [replace(frame, studio=studio) if isinstance(frame, RenderedFrame) else frame for frame in frames]
        close_ups = self._close_ups.update(tick, frames, outlines_px)
        self._last = _Shot(tick, close_ups, self._facing, onlooker_frame(snapshot, studio, _YARD_PX))
        if frames and tick.time_s >= self._due_s:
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
def filming(rig: Rig, facing: Facing, path: Path) -> Iterator[Film]:
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: cannot write there; choose another place with --video, or give --no-video")
    worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker, (os.getpid(),))
    try:
        with deaf_children():
            worker.submit(int)  # which starts it
        film = Film(rig, facing, worker)
        yield film
        with replacing(path) as scratch:
            film.save(scratch)
    finally:
        worker.shutdown(cancel_futures=True)


def _start_worker(parent: int) -> None:
    follow(parent)
    cv2.setNumThreads(1)


def _draw(shot: _Shot) -> Pillow.Image:
    yard = draw_yard(shot.yard)
    picture = np.hstack([yard, draw_corners(shot.close_ups, shot.facing, len(yard) // 2)])
    picture = with_words(picture, shot.tick, shot.tick.time_s, "simulation")
    return Pillow.fromarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)).quantize(255, Pillow.Quantize.FASTOCTREE)
