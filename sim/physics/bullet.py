"""A private, silent PyBullet world."""

import os
import threading
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.vectors import Vector


def _import_quietly() -> Any:
    """PyBullet prints its build time to standard error, from C, as it loads."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            import pybullet
    finally:
        os.dup2(saved, 2)
        os.close(saved)
    return pybullet


_PYBULLET = _import_quietly()
_VERTICES: list[list[float]] = [[] for _ in range(64)]
_VERTICES_IN_USE = threading.Lock()


class Pose(NamedTuple):
    """A body's frame in the world, in plain floats: numpy takes several times longer on vectors of three."""

    centre_m: Vector  # of mass, which is where Bullet reports a body to be
    rotation: Vector  # row by row
    centre_above_m: float  # the frame's origin

    def place_m(self, x_m: float, y_m: float, z_m: float) -> tuple[float, float, float]:
        """Where a point of the body is."""
        (x, y, z), (xx, xy, xz, yx, yy, yz, zx, zy, zz), above_m = self
        z_m -= above_m
        return (
            x + xx * x_m + xy * y_m + xz * z_m,
            y + yx * x_m + yy * y_m + yz * z_m,
            z + zx * x_m + zy * y_m + zz * z_m,
        )

    def matrix(self) -> Floats:
        (x, y, z), (xx, xy, xz, yx, yy, yz, zx, zy, zz) = self.place_m(0.0, 0.0, 0.0), self.rotation
        return np.array((xx, xy, xz, x, yx, yy, yz, y, zx, zy, zz, z, 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)


class Bullet:
    """The `pybullet` module bound to one world. Its own BulletClient prints to standard output, and is slower."""

    def __init__(self) -> None:
        self._client = _PYBULLET.connect(_PYBULLET.DIRECT)

    def pose(self, body: int, centre_above_m: float) -> Pose:
        centre_m, quaternion = _PYBULLET.getBasePositionAndOrientation(body, self._client)
        return Pose(centre_m, _PYBULLET.getMatrixFromQuaternion(quaternion), centre_above_m)

    def hull(self, points_m: Floats) -> int:
        """PyBullet never lets go of a list of vertices or of its items, 100 kB for a yard. So the items are reused."""
        vertices = _VERTICES[: len(points_m)]
        with _VERTICES_IN_USE:
            for vertex, point_m in zip(vertices, points_m.tolist(), strict=True):
                vertex[:] = point_m
            shape: int = self.createCollisionShape(self.GEOM_MESH, vertices=vertices)
        vertices.clear()
        return shape

    def __getattr__(self, name: str) -> Any:
        found = getattr(_PYBULLET, name)
        if callable(found):
            found = partial(found, physicsClientId=self._client)
        setattr(self, name, found)
        return found
