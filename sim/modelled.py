"""Sightings without pictures: the true rims, projected through the true cameras, plus noise."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import HOLE_FROM_END_M, WIDTH_M, hole_centres_m
from cranepilot.core.transforms import apply, invert
from cranepilot.hal.cameras.frame import Frame, Window
from cranepilot.sim.cameras import FRAME_S, Exposure, black_image
from cranepilot.sim.ip_cameras import IpFrame
from cranepilot.sim.scene import RIM_M, Container, Snapshot, aimed_holes_m
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.sighting import Observation, Predict, Sighting
from cranepilot.vision.rig import Rig, RigCamera

_LEAST_SIGMA_PX = 0.2
_SIGMA_PER_SIZE = 0.008
_DRIFT_KEPT = math.exp(-FRAME_S / 2.0)
_HIDDEN_BELOW_M = 0.2
_WINDOW_REACH_M = 0.025
_SEARCH_REACH_M = 1.1
_SEARCH_EVERY_S = 0.5
_SAME_INSTANT_S = 0.2
# Beyond this ray no built-in lens sees, and its polynomial may fold points back into the picture.
_WIDEST_RAY = 1.5
# This much of the casting round a hole must be in sight, which a carried box ends at a gap of 1.8 m.
_SURROUND_M = np.array([[0.081, 0, 0], [-0.081, 0, 0], [0, 0.05, 0], [0, -0.05, 0]])
_TALLER_M = 0.05


class UnrenderedFrame(Exposure):
    """It carries the truth instead of pixels, and reads as black."""

    def read(self, window: Window, step: int = 1) -> Image:
        return black_image(((window.x1 - window.x0) // step, (window.y1 - window.y0) // step))


def expose_unrendered(camera: RigCamera, snapshot: Snapshot, _index: int) -> Frame:
    return UnrenderedFrame(camera, snapshot)


class _Mount(NamedTuple):
    camera_from_spreader: Floats
    eye_m: Floats
    shift_m: Floats  # from where the rig file has it


class ModelledPerception:
    """Like the real tracker, it searches twice a second, and loses a hole that strays from its predicted place."""

    def __init__(self, rig: Rig, seed: int) -> None:
        self._rig = rig
        self._rng = np.random.default_rng(seed)
        self._drifts: dict[tuple[str, int], list[float]] = {}
        self._mounts: dict[str, _Mount] = {}
        self._newest: dict[str, Frame] = {}
        self._searched_s = -math.inf

    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict, least_depth_m: float = 0) -> Observation:
        self._newest |= {frame.camera: frame for frame in frames}
        poses = {time_s: predict(time_s) for time_s in {frame.time_s for frame in frames}}
        if searching := all(pose is None for pose in poses.values()):
            now_s = max(frame.time_s for frame in self._newest.values())
            if now_s - self._searched_s < _SEARCH_EVERY_S:
                return Observation()
            self._searched_s = now_s
            frames = [frame for frame in self._newest.values() if now_s - frame.time_s < _SAME_INSTANT_S]
        sightings: list[Sighting] = []
        for time_s, together in groupby(frames, lambda frame: frame.time_s):
            shot = [frame.at_row(frame.size_px[1] / 2) if isinstance(frame, IpFrame) else frame for frame in together]
            if lit := [frame for frame in shot if isinstance(frame, UnrenderedFrame)]:
                sightings += self._sight(lit, time_s, size_ft, poses.get(time_s))
        if searching and len({sighting.corner for sighting in sightings}) < 2:
            return Observation(reason="fewer than two lockholes are in sight")
        return Observation(tuple(sightings))

    def _sight(
        self, frames: list[UnrenderedFrame], time_s: float, size_ft: int, pose: Floats | None
    ) -> Iterator[Sighting]:
        snapshot, mounts = frames[0].snapshot, [self._mount(frame) for frame in frames]
        target = snapshot.containers[0]
        on_target_m = aimed_holes_m(snapshot.containers[: snapshot.targets], size_ft)
        spreader_from_target = invert(snapshot.world_from_spreader) @ target.world_from_container
        holes_m = apply(spreader_from_target, on_target_m)
        if pose is None:
            expected_m, reach_m = hole_centres_m(size_ft), _SEARCH_REACH_M
        else:
            # The prediction is in the rig file's terms, so a shifted mount shifts it too.
            expected_m, reach_m = HoleGeometry({}, size_ft).holes_m(pose) + mounts[0].shift_m, _WINDOW_REACH_M
        in_reach = (holes_m[:, 2] < -_HIDDEN_BELOW_M) & (np.hypot(*(holes_m - expected_m).T[:2]) < reach_m)
        if target.blocked_hole is not None:
            in_reach[target.blocked_hole] = False

        # As (camera, corner, point, xyz).
        cameras_from_target = np.array([mount.camera_from_spreader for mount in mounts]) @ spreader_from_target
        turns, shifts_m = cameras_from_target[:, None, :3, :3], cameras_from_target[:, None, None, :3, 3]
        points_m = (on_target_m[:, None] + RIM_M) @ turns.mT + shifts_m
        x_m, y_m, z_m = points_m[:, :, 0].transpose(2, 0, 1)
        seen = in_reach & (np.hypot(x_m, y_m) <= _WIDEST_RAY * z_m)
        tall_m = target.top_m + _TALLER_M
        if taller := [box for box in snapshot.containers[snapshot.targets :] if box.top_m > tall_m]:
            eyes_m = apply(snapshot.world_from_spreader, [mount.eye_m for mount in mounts])
            surrounds_m = apply(target.world_from_container, on_target_m[:, None] + _SURROUND_M)
            for box in taller:
                seen &= ~_hides(box, eyes_m[:, None, None], surrounds_m).any(axis=2)

        for frame, rims_m, corners in zip(frames, points_m, seen, strict=True):
            rims_px = frame.true_camera.lens.project(rims_m[corners])
            inside = ((rims_px >= 0) & (rims_px < frame.size_px)).all(axis=(1, 2))
            for corner, rim_px in zip(corners.nonzero()[0][inside].tolist(), rims_px[inside], strict=True):
                yield self._noisy(frame.camera, corner, time_s, rim_px)

    def _mount(self, frame: UnrenderedFrame) -> _Mount:
        camera = frame.true_camera
        if camera.name not in self._mounts:
            pose = camera.spreader_from_camera(frame.snapshot.spreader_size_ft)
            shift_m = (camera.mount_from_camera - self._rig[camera.name].mount_from_camera)[:3, 3]
            self._mounts[camera.name] = _Mount(invert(pose), pose[:3, 3], shift_m)
        return self._mounts[camera.name]

    def _noisy(self, camera: str, corner: int, time_s: float, rim_px: Floats) -> Sighting:
        moments = cv2.moments(rim_px.astype(np.float32))
        area_px2, size_px = moments["m00"], math.sqrt(moments["m00"])
        sigma_px = max(_LEAST_SIGMA_PX, _SIGMA_PER_SIZE * size_px)
        x_px, y_px, grown_px = (sigma_px * each for each in self._noise((camera, corner)))
        centre_px = (moments["m10"] / area_px2 + x_px, moments["m01"] / area_px2 + y_px)
        return Sighting(camera, corner, time_s, centre_px, (size_px + grown_px) ** 2, sigma_px)

    def _noise(self, view: tuple[str, int]) -> list[float]:
        """Of unit variance: half is new in each frame, and half drifts."""
        white, drift = self._rng.standard_normal((2, 3)).tolist()
        if before := self._drifts.get(view):
            new_share = math.sqrt(1 - _DRIFT_KEPT**2)
            drift = [_DRIFT_KEPT * old + new_share * push for old, push in zip(before, drift, strict=True)]
        self._drifts[view] = drift
        return [(fresh + slow) / math.sqrt(2) for fresh, slow in zip(white, drift, strict=True)]


def _hides(box: Container, eyes_m: Floats, points_m: Floats) -> NDArray[np.bool_]:
    """Whether a box stands between each eye and each point, all in the world."""
    box_from_world = invert(box.world_from_container)
    eyes_m, points_m = apply(box_from_world, eyes_m), apply(box_from_world, points_m)
    high_m = np.array([box.holes_m[0, 0] + HOLE_FROM_END_M, WIDTH_M / 2, 0])
    low_m = -high_m - [0, 0, box.height_m]
    with np.errstate(divide="ignore", invalid="ignore"):
        lows, highs = ((face_m - eyes_m) / (points_m - eyes_m) for face_m in (low_m, high_m))
    enters, leaves = np.minimum(lows, highs).max(axis=-1), np.maximum(lows, highs).min(axis=-1)
    hidden: NDArray[np.bool_] = np.maximum(enters, 0) < np.minimum(leaves, 1)
    return hidden
