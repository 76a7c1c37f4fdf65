"""Whole frames quick enough for real time: the castings that matter in detail, over a coarse picture of the rest."""

import math
from collections.abc import Iterator
from itertools import cycle, islice

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import hole_centres_m
from cranepilot.core.transforms import apply, invert
from cranepilot.hal.cameras.frame import Window, whole
from cranepilot.sim.render.studio import RenderedFrame, Studio
from cranepilot.sim.scene import Snapshot
from cranepilot.vision.lockholes.zones import FARTHEST_M
from cranepilot.vision.rig import Rig

_COARSE_PX = 8  # JPEG's own block, which makes the background cheap to encode
_COARSE_NOISE_LEVELS = 1.5
_MOST_CASTINGS = 3
_MOST_HURRIED = 4  # frames from one background to the next
_SURROUND_M, _LEAST_SURROUND_PX = 0.15, 32  # from a hole's centre
_DETAIL_M = 0.003  # what a pixel of the U-Net's window spans, so that a finer one would go unused
_NEAREST_M = 0.2


class Pictures:
    def __init__(self, true_rig: Rig, studio: Studio) -> None:
        self._rig, self._studio = true_rig, studio
        self._backgrounds: dict[str, Image] = {}
        self._rng = np.random.default_rng(studio.seed)
        self._turns, self._count, self._unhurried = cycle(true_rig), 0, 0

    def warm_up(self, snapshot: Snapshot) -> None:
        """The first picture at each scale takes as long as many frames."""
        self.draw(snapshot)
        for camera in self._rig.values():
            for step in range(1, _COARSE_PX):
                self._studio.frame(camera, snapshot, 0).read(Window(0, 0, step, step), step)

    def draw(self, snapshot: Snapshot, hurried: bool = False) -> dict[str, Image]:
        """The cameras take turns to have their backgrounds drawn anew. In a hurry, only the target's castings are."""
        self._count += 1
        hurried = hurried and self._count - self._unhurried < _MOST_HURRIED
        turn, self._unhurried = (None, self._unhurried) if hurried else (next(self._turns), self._count)
        holes_m, images = _holes_m(snapshot, neighbours=not hurried), {}
        for name, camera in self._rig.items():
            frame = self._studio.frame(camera, snapshot, self._count)
            if name == turn or name not in self._backgrounds:
                self._backgrounds[name] = frame.read(whole(frame, _COARSE_PX), _COARSE_PX)
            images[name] = image = self._enlarged(self._backgrounds[name], frame.size_px)
            # The most important last, since it may overlap the others.
            for window, step in reversed(list(islice(_windows(frame, holes_m), _MOST_CASTINGS))):
                detail = cv2.resize(frame.read(window, step), None, fx=step, fy=step, interpolation=cv2.INTER_LINEAR)
                image[window.y0 : window.y1, window.x0 : window.x1] = detail
        return images

    def _enlarged(self, background: Image, size_px: tuple[int, int]) -> Image:
        """With fresh noise, as from a live sensor."""
        noise = self._rng.normal(0, _COARSE_NOISE_LEVELS, (*background.shape[:2], 1))
        noisy = np.clip(background + noise, 0, 255).round().astype(np.uint8)
        return cv2.resize(noisy, size_px, interpolation=cv2.INTER_NEAREST)


def _holes_m(snapshot: Snapshot, neighbours: bool) -> Floats:
    """In the world: the target's holes, then the others that could be taken for them, the nearest first."""
    twistlocks_m = apply(snapshot.world_from_spreader, hole_centres_m(snapshot.spreader_size_ft))
    boxes = snapshot.containers if neighbours else snapshot.containers[: snapshot.targets]
    holes_m = [apply(box.world_from_container, box.holes_m) for box in boxes]
    others_m = np.vstack([np.empty((0, 3)), *holes_m[snapshot.targets :]])
    away_m = others_m[:, None] - twistlocks_m
    near = np.linalg.norm(away_m[..., :2], axis=2).min(axis=1) < FARTHEST_M
    # A carried box has its own holes right at the twistlocks, out of sight.
    distances_m = np.linalg.norm(away_m, axis=2).min(axis=1)
    order = [index for index in distances_m.argsort() if near[index] and distances_m[index] > _SURROUND_M]
    return np.vstack([*holes_m[: snapshot.targets], others_m[order]])


def _windows(frame: RenderedFrame, holes_m: Floats) -> Iterator[tuple[Window, int]]:
    """Round each of the holes that is in the picture, with the step to draw it at."""
    lens = frame.true_camera.lens
    for x_m, y_m, depth_m in apply(invert(frame.world_from_camera), holes_m).tolist():
        if depth_m < _NEAREST_M or (x_m**2 + y_m**2) / depth_m**2 > lens.widest_ray_squared:
            continue
        ray = x_m / depth_m, y_m / depth_m
        centre_px, px_per_m = lens.pixel(*ray), lens.scale_px(*ray) / depth_m
        if not all(0 <= place_px < side_px for place_px, side_px in zip(centre_px, lens.size_px, strict=True)):
            continue
        step = min(max(1, round(_DETAIL_M * px_per_m)), _COARSE_PX)
        reach_px = max(_SURROUND_M * px_per_m, _LEAST_SURROUND_PX)
        x0, y0 = (max(0, math.floor((place_px - reach_px) / step) * step) for place_px in centre_px)
        x1, y1 = (
            min(side_px, math.ceil((place_px + reach_px) / step) * step)
            for place_px, side_px in zip(centre_px, whole(frame, step)[2:], strict=True)
        )
        yield Window(x0, y0, x1, y1), step
