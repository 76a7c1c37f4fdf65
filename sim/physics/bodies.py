"""Collision shapes: containers with real apertures, and the spreader with its twistlocks and camera housings."""

import math
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Floats
from cranepilot.core.container import (
    APERTURE_CHAMFER_M,
    APERTURE_LENGTH_M,
    APERTURE_WIDTH_M,
    CASTING_SIZE_M,
    CASTING_TOP_PLATE_M,
    CORNER_SIGNS,
    HOLE_FROM_END_M,
    HOLE_FROM_SIDE_M,
    aperture_outline_m,
    hole_centres_m,
)
from cranepilot.core.transforms import apply
from cranepilot.sim.physics.bullet import Bullet
from cranepilot.sim.scene import TWISTLOCK_HEAD_M, TWISTLOCK_TIP_BELOW_M, Block, Container, spreader_blocks

CENTRE_OF_MASS_M = (0.0, 0.0, 0.6)
_ROLL_GYRATION_RADIUS_M = 0.8
_HULL_MARGIN_M = 0.001  # Bullet grows every convex hull by this
_FRICTION = math.sqrt(0.3)  # Bullet multiplies the two bodies' values
_ROOF_BELOW_CASTINGS_M = 0.01
_CONE_TIP_M = (0.036, 0.024)
_CONE_HEIGHT_M = 0.06
_CAMERA_HOUSING_M = (0.06, 0.06, 0.06)
_ARC_POINTS = 5
_HOLE_FROM_OUTSIDE_M = np.array([HOLE_FROM_END_M, HOLE_FROM_SIDE_M])
_HOLE_FROM_INSIDE_M = CASTING_SIZE_M[:2] - _HOLE_FROM_OUTSIDE_M


class Part(Enum):
    CASTING = "a casting"
    ROOF = "the roof"
    NEIGHBOUR = "a neighbour"


def add_containers(bullet: Bullet, containers: Sequence[Container]) -> dict[int, Part]:
    """Fixed bodies, and what touching each one means."""
    parts = {}
    for part, container, points_m in _convex_pieces(containers):
        shape = bullet.createCollisionShape(
            bullet.GEOM_MESH, vertices=apply(container.world_from_container, points_m).tolist()
        )
        body = bullet.createMultiBody(0, shape, useMaximalCoordinates=True)
        bullet.changeDynamics(body, -1, lateralFriction=_FRICTION)
        parts[body] = part
    return parts


def add_spreader(
    bullet: Bullet, size_ft: int, mass_kg: float, gyration_radius_m: float, cameras_m: Sequence[Floats], **pose: Any
) -> int:
    """One rigid body. Bullet reports and takes its pose at the centre of mass."""
    blocks = [*spreader_blocks(size_ft), *(Block((x, y, z), _CAMERA_HOUSING_M) for x, y, z in cameras_m)]
    # A compound takes 16 shapes and no hulls, so the rest are weightless links.
    steel, *more_steel = (_compound(bullet, blocks[start : start + 16]) for start in range(0, len(blocks), 16))
    twistlock = bullet.createCollisionShape(bullet.GEOM_MESH, vertices=_twistlock_m().tolist())
    shapes = [twistlock] * 4 + more_steel
    count, level = len(shapes), (0, 0, 0, 1)
    body: int = bullet.createMultiBody(
        mass_kg,
        steel,
        baseInertialFramePosition=CENTRE_OF_MASS_M,
        linkMasses=[1e-6] * count,
        linkCollisionShapeIndices=shapes,
        linkVisualShapeIndices=[-1] * count,
        linkPositions=hole_centres_m(size_ft).tolist() + [(0, 0, 0)] * len(more_steel),
        linkOrientations=[level] * count,
        linkInertialFramePositions=[(0, 0, 0)] * count,
        linkInertialFrameOrientations=[level] * count,
        linkParentIndices=[0] * count,
        linkJointTypes=[bullet.JOINT_FIXED] * count,
        linkJointAxis=[(0, 0, 1)] * count,
        **pose,
    )
    inertia = [mass_kg * radius_m**2 for radius_m in (_ROLL_GYRATION_RADIUS_M, gyration_radius_m, gyration_radius_m)]
    # Bullet's default damping would calm the sway for free.
    bullet.changeDynamics(body, -1, localInertiaDiagonal=inertia, linearDamping=0, angularDamping=0)
    for link in range(-1, count):
        bullet.changeDynamics(body, link, lateralFriction=_FRICTION)
    return body


def _compound(bullet: Bullet, blocks: Sequence[Block]) -> int:
    shape: int = bullet.createCollisionShapeArray(
        [bullet.GEOM_BOX] * len(blocks),
        halfExtents=[block.half_size_m for block in blocks],
        collisionFramePositions=[block.centre_m for block in blocks],
    )
    return shape


def _twistlock_m() -> Floats:
    head, tip = (_outline_m(*size_m, -_HULL_MARGIN_M) for size_m in (TWISTLOCK_HEAD_M, _CONE_TIP_M))
    tip_m = _HULL_MARGIN_M - TWISTLOCK_TIP_BELOW_M
    return np.vstack([_at(head, 0.0), _at(head, tip_m + _CONE_HEIGHT_M), _at(tip, tip_m)])


def _convex_pieces(containers: Sequence[Container]) -> Iterator[tuple[Part, Container, Floats]]:
    target, *others = containers
    for hole_m, signs in zip(target.holes_m, CORNER_SIGNS, strict=False):
        for wedge_m in _casting_wedges_m():
            yield Part.CASTING, target, hole_m + wedge_m * [*signs, 1]
    # The body is a cross that leaves the corners to the castings.
    outside_m, inside_m = (target.holes_m[0, :2] + reach_m for reach_m in (_HOLE_FROM_OUTSIDE_M, -_HOLE_FROM_INSIDE_M))
    for half_m in ((outside_m[0], inside_m[1]), (inside_m[0], outside_m[1])):
        yield Part.ROOF, target, _box_m(half_m, -_ROOF_BELOW_CASTINGS_M, -target.height_m)
    for other in others:
        yield Part.NEIGHBOUR, other, _box_m(other.holes_m[0, :2] + _HOLE_FROM_OUTSIDE_M, 0.0, -other.height_m)


def _casting_wedges_m() -> Iterator[Floats]:
    """The front left casting's top plate, a wedge per edge of the aperture: one hull would fill the hole."""
    throat, mouth = (
        _outline_m(APERTURE_LENGTH_M, APERTURE_WIDTH_M, _HULL_MARGIN_M + grown_m) for grown_m in (0, APERTURE_CHAMFER_M)
    )

    def reach_m(points: Floats) -> Floats:
        return np.where(points > 0, _HOLE_FROM_OUTSIDE_M, _HOLE_FROM_INSIDE_M) - _HULL_MARGIN_M

    border = throat / (np.abs(throat) / reach_m(throat)).max(axis=1, keepdims=True)
    corners = CORNER_SIGNS * reach_m(CORNER_SIGNS)
    top_m, bottom_m = -_HULL_MARGIN_M, -CASTING_TOP_PLATE_M
    for start in range(len(throat)):
        edge = [start - 1, start]
        between = (np.linalg.solve(throat[edge].T, corners.T) > 0).all(axis=0)
        outer = np.vstack([border[edge], corners[between]])
        rings = [(mouth[edge], top_m), (throat[edge], top_m - APERTURE_CHAMFER_M), (throat[edge], bottom_m)]
        yield np.vstack([_at(ring, z_m) for ring, z_m in (*rings, (outer, top_m), (outer, bottom_m))])


def _outline_m(length_m: float, width_m: float, grown_m: float) -> Floats:
    return aperture_outline_m(length_m + 2 * grown_m, width_m + 2 * grown_m, _ARC_POINTS)


def _box_m(half_m: ArrayLike, top_m: float, bottom_m: float) -> Floats:
    outline = CORNER_SIGNS * np.subtract(half_m, _HULL_MARGIN_M)
    return np.vstack([_at(outline, top_m - _HULL_MARGIN_M), _at(outline, bottom_m)])


def _at(outline_m: Floats, z_m: float) -> Floats:
    return np.column_stack([outline_m, np.full(len(outline_m), z_m)])
