"""Simulated cameras: when they expose and deliver, where they truly sit, and how they die."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Image
from cranepilot.core.transforms import rotation_zyx, transform
from cranepilot.hal.cameras.frame import Camera, Frame, StillFrame
from cranepilot.sim.scene import Snapshot
from cranepilot.vision.rig import Rig, RigCamera

FRAME_S = 0.05
LATENCY_S = 0.08

# The frame that a true camera takes of a snapshot, given the frame's number.
Expose = Callable[[RigCamera, Snapshot, int], Frame]


@dataclass(frozen=True)
class Exposure:
    """All of a simulated frame but its pixels."""

    true_camera: RigCamera
    snapshot: Snapshot

    @property
    def camera(self) -> str:
        return self.true_camera.name

    @property
    def time_s(self) -> float:
        return self.snapshot.time_s

    @property
    def size_px(self) -> tuple[int, int]:
        return self.true_camera.lens.size_px


class Shutter(Camera, Protocol):
    """A camera that is shown the yard whenever it is due."""

    due_s: float

    def trigger(self, snapshot: Snapshot) -> None: ...


def true_rig(rig: Rig, shift_m: ArrayLike, rng: np.random.Generator) -> Rig:
    """The cameras as they were really bolted on: each off by its own sigmas, and all by `shift_m`."""

    def bolted(camera: RigCamera) -> RigCamera:
        pose = camera.mount_from_camera
        position_m = pose[:3, 3] + rng.normal(0, camera.position_sigma_m, 3) + np.asarray(shift_m)
        rotation = pose[:3, :3] @ rotation_zyx(*rng.normal(0, camera.rotation_sigma_rad, 3))
        return replace(camera, mount_from_camera=transform(position_m, rotation))

    return {name: bolted(camera) for name, camera in rig.items()}


def black_image(size_px: tuple[int, int]) -> Image:
    return np.zeros((size_px[1], size_px[0], 3), np.uint8)


class SimulatedCamera:
    def __init__(
        self, camera: RigCamera, expose: Expose, now_s: Callable[[], float], latency_s: float = LATENCY_S
    ) -> None:
        self._camera, self._expose, self._now_s, self._latency_s = camera, expose, now_s, latency_s
        self._on_the_way: deque[Snapshot] = deque()
        self.due_s = 0.0

    def trigger(self, snapshot: Snapshot) -> None:
        self._on_the_way.append(snapshot)
        self.due_s += FRAME_S

    def latest(self) -> Frame | None:
        newest = None
        while self._on_the_way and self._on_the_way[0].time_s + self._latency_s <= self._now_s():
            newest = self._on_the_way.popleft()
        return self._expose(self._camera, newest, round(newest.time_s / FRAME_S)) if newest else None


@dataclass
class BlackCamera:
    """A camera whose frames keep coming, but black from a given time on."""

    camera: Camera
    from_s: float
    _image: Image | None = None

    def latest(self) -> Frame | None:
        frame = self.camera.latest()
        if frame is None or frame.time_s < self.from_s:
            return frame
        if self._image is None:
            self._image = black_image(frame.size_px)
        return StillFrame(self._image, frame.camera, frame.time_s)
