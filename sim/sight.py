"""What a true camera truly has in sight: the ground truth behind labels and behind modelled sightings."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from cranepilot.controller.crane import length_m
from cranepilot.core.arrays import Floats
from cranepilot.core.container import APERTURE_WIDTH_M, WIDTH_M
from cranepilot.core.transforms import apply, invert
from cranepilot.core.vectors import Vector
from cranepilot.sim.scene import Block, Container, Snapshot, aimed_holes_m
from cranepilot.vision.lockholes.geometry import look_of
from cranepilot.vision.rig import RigCamera

_HIDDEN_BELOW_M = 0.2  # by the spreader's own corner
# This much of the casting round a hole must be in sight, which a carried box ends at a gap of 1.8 m.
_SURROUND_M = np.array([[0.081, 0, 0], [-0.081, 0, 0], [0, 0.05, 0], [0, -0.05, 0]])
_TALLER_M = 0.05


class TrueHole(NamedTuple):
    centre_px: tuple[float, float]
    size_px: float  # the root of its area


def hides(block: Block, eye_m: Vector, point_m: Vector) -> bool:
    """Whether a block stands between an eye and a point, all in one frame. An eye inside it sees out."""
    enters, leaves = -math.inf, math.inf
    for centre_m, half_m, from_m, to_m in zip(*block, eye_m, point_m, strict=True):
        span_m = (to_m - from_m) or 1e-12
        middle, half = (centre_m - from_m) / span_m, half_m / abs(span_m)
        enters, leaves = max(enters, middle - half), min(leaves, middle + half)
        if enters >= leaves:
            return False
    return 0 < enters < 1


class Sight:
    """The target's holes at one instant."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._target = snapshot, snapshot.containers[0]
        frame = _frame_of(snapshot.containers[: snapshot.targets], snapshot.spreader_size_ft)
        self._frame = invert(snapshot.world_from_spreader).dot(frame)
        self._world_holes_m = frame[:3, 3:].T
        self.holes_m: list[list[float]] = self._frame[:3, 3:].T.tolist()  # in the spreader frame

    def in_picture(self, camera: RigCamera) -> Iterator[tuple[int, Sequence[Vector]]]:
        """The corners that lie wholly in a camera's picture, each with its centre and axes in that camera's frame."""
        lens, (width_px, height_px) = camera.lens, camera.lens.size_px
        along, across, normal, *centres_m = (
            _from_spreader(camera, self._snapshot.spreader_size_ft).dot(self._frame).T.tolist()
        )
        for corner, (x_m, y_m, z_m) in enumerate(centres_m):
            if z_m > 0 and x_m**2 + y_m**2 < lens.widest_ray_squared * z_m**2:
                (u, v), margin_px = lens.pixel(x_m / z_m, y_m / z_m), lens.focal_px * APERTURE_WIDTH_M / 2 / z_m
                if margin_px < u < width_px - margin_px and margin_px < v < height_px - margin_px:
                    yield corner, (centres_m[corner], along, across, normal)

    def hole(self, camera: RigCamera, corner: int, in_camera: Sequence[Vector]) -> TrueHole | None:
        """None if something hides it or fills it."""
        if self.holes_m[corner][2] > -_HIDDEN_BELOW_M or corner == self._target.blocked_hole:
            return None
        for block, box_from_world in self._taller:
            eye_m = box_from_world.dot(
                self._snapshot.world_from_spreader.dot(_eye_m(camera, self._snapshot.spreader_size_ft))
            ).tolist()[:3]
            points_m = apply(box_from_world, self._world_holes_m[corner] + _SURROUND_M).tolist()
            if any(hides(block, eye_m, point_m) for point_m in points_m):
                return None
        x, y, log_size = look_of(*in_camera)
        return TrueHole(camera.lens.pixel(x, y), math.exp(log_size) * camera.lens.scale_px(x, y))

    @cached_property
    def _taller(self) -> list[tuple[Block, Floats]]:
        snapshot, tall_m = self._snapshot, self._target.top_m + _TALLER_M
        return [_solid(box) for box in snapshot.containers[snapshot.targets :] if box.top_m > tall_m]


@lru_cache(maxsize=8)
def _frame_of(targets: tuple[Container, ...], size_ft: int) -> Floats:
    """As columns, in the world: the target's three axes and its four holes."""
    frame = np.eye(4, 7)
    frame[:3, 3:], frame[3, 3:] = aimed_holes_m(targets, size_ft).T, 1
    return targets[0].world_from_container @ frame


@lru_cache(maxsize=32)
def _from_spreader(camera: RigCamera, size_ft: int) -> Floats:
    return invert(camera.spreader_from_camera(size_ft))[:3]


@lru_cache(maxsize=32)
def _eye_m(camera: RigCamera, size_ft: int) -> Floats:
    return camera.spreader_from_camera(size_ft)[:, 3]


@lru_cache(maxsize=16)
def _solid(box: Container) -> tuple[Block, Floats]:
    half_m = length_m(box.size_ft) / 2, WIDTH_M / 2, box.height_m / 2
    return Block((0, 0, -half_m[2]), half_m), invert(box.world_from_container)
