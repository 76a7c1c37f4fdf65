"""Sightings without pictures: the true rims, projected through the true cameras, plus noise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import aperture_outline_m
from cranepilot.core.transforms import apply, invert
from cranepilot.hal.cameras.frame import Frame, Window
from cranepilot.sim.cameras import FRAME_S, black_image
from cranepilot.sim.scene import Snapshot
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.sighting import Observation, Predict, Sighting
from cranepilot.vision.rig import Rig, RigCamera

_LEAST_SIGMA_PX = 0.2
_SIGMA_PER_SIZE = 0.008
_DRIFT_KEPT = math.exp(-FRAME_S / 2.0)
_HIDDEN_BELOW_M = 0.2
_WINDOW_REACH_M = 0.025
_SEARCH_EVERY_S = 0.5
# Beyond this ray no built-in lens sees, and its polynomial may fold points back into the picture.
_WIDEST_RAY = 1.5
_RIM_M = np.pad(aperture_outline_m(), ((0, 0), (0, 1)))


@dataclass(frozen=True)
class UnrenderedFrame:
    """It carries the truth instead of pixels, and reads as black."""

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

    def read(self, window: Window, step: int = 1) -> Image:
        return black_image(((window.x1 - window.x0) // step, (window.y1 - window.y0) // step))


def expose_unrendered(camera: RigCamera, snapshot: Snapshot, _index: int) -> Frame:
    return UnrenderedFrame(camera, snapshot)


class ModelledPerception:
    """Like the real tracker, it searches twice a second, and loses a hole that strays from its predicted place."""

    def __init__(self, rig: Rig, seed: int) -> None:
        self._rig = rig
        self._rng = np.random.default_rng(seed)
        self._drifts: dict[tuple[str, int], Floats] = {}
        self._searched_s = -math.inf

    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict) -> Observation:
        time_s = frames[0].time_s  # simulated cameras are in step
        pose = predict(time_s)
        if pose is None:
            if time_s - self._searched_s < _SEARCH_EVERY_S:
                return Observation()
            self._searched_s = time_s
        lit = [frame for frame in frames if isinstance(frame, UnrenderedFrame)]
        sightings: list[Sighting] = []
        if lit:
            snapshot = lit[0].snapshot
            target = snapshot.containers[0]
            spreader_from_target = invert(snapshot.world_from_spreader) @ target.world_from_container
            rims_m = apply(spreader_from_target, target.holes_m[:4, None] + _RIM_M)
            holes_m = rims_m.mean(axis=1)
            in_reach = holes_m[:, 2] < -_HIDDEN_BELOW_M
            if pose is not None:
                # The prediction is in the rig file's terms, so a shifted mount shifts it too.
                camera = lit[0].true_camera
                shift_m = (camera.mount_from_camera - self._rig[camera.name].mount_from_camera)[:3, 3]
                strays_m = holes_m - shift_m - HoleGeometry({}, size_ft).holes_m(pose)
                in_reach &= np.hypot(*strays_m.T[:2]) < _WINDOW_REACH_M
            sightings = [seen for frame in lit for seen in self._sight(frame, rims_m, in_reach.tolist())]
        if pose is None and len({sighting.corner for sighting in sightings}) < 2:
            return Observation(reason="fewer than two lockholes are in sight")
        return Observation(tuple(sightings))

    def _sight(self, frame: UnrenderedFrame, rims_m: Floats, in_reach: list[bool]) -> Iterator[Sighting]:
        camera = frame.true_camera
        points_m = apply(invert(camera.spreader_from_camera(frame.snapshot.spreader_size_ft)), rims_m)
        for corner, (x_m, y_m, z_m) in enumerate(points_m[:, 0].tolist()):
            if not in_reach[corner] or math.hypot(x_m, y_m) > _WIDEST_RAY * z_m:
                continue
            rim_px = camera.lens.project(points_m[corner])
            if rim_px.min() < 0 or (rim_px >= frame.size_px).any():
                continue
            moments = cv2.moments(rim_px.astype(np.float32))
            area_px2, size_px = moments["m00"], math.sqrt(moments["m00"])
            sigma_px = max(_LEAST_SIGMA_PX, _SIGMA_PER_SIZE * size_px)
            x_px, y_px, grown_px = (sigma_px * self._noise((camera.name, corner))).tolist()
            centre_px = (moments["m10"] / area_px2 + x_px, moments["m01"] / area_px2 + y_px)
            yield Sighting(camera.name, corner, frame.time_s, centre_px, (size_px + grown_px) ** 2, sigma_px)

    def _noise(self, view: tuple[str, int]) -> Floats:
        """Of unit variance: half is new in each frame, and half drifts."""
        white, push = self._rng.normal(size=(2, 3))
        before = self._drifts.get(view)
        drift = push if before is None else _DRIFT_KEPT * before + math.sqrt(1 - _DRIFT_KEPT**2) * push
        self._drifts[view] = drift
        noise: Floats = (white + drift) / math.sqrt(2)
        return noise
