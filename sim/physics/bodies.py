"""Collision shapes: containers with real apertures, and the spreader with its twistlocks and camera housings."""

import math
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache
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
from cranepilot.core.transforms import apply, yaw_of
from cranepilot.sim.physics.bullet import Bullet
from cranepilot.sim.scene import TWISTLOCK_HEAD_M, TWISTLOCK_TIP_BELOW_M, Block, Container, spreader_blocks

CENTRE_OF_MASS_M = (0.0, 0.0, 0.6)
ROLL_GYRATION_RADIUS_M = 0.8
_HULL_MARGIN_M = 0.001  # Bullet grows every convex hull by this
_FRICTION = math.sqrt(0.3)  # Bullet multiplies the two bodies' values
_ROOF_BELOW_CASTINGS_M = 0.01
_FLOOR_ABOVE_CASTINGS_M = 0.0125
_DECK_M = 0.2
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


def add_target(bullet: Bullet, box: Container) -> dict[int, Part]:
    """Fixed bodies, and what touching each one means."""
    return {_add_fixed(bullet, box, points_m): part for part, points_m in _convex_pieces(box)}


def add_neighbour(bullet: Bullet, box: Container) -> int:
    return _add_fixed(bullet, box, _box_m(_outside_m(box), 0.0, -box.height_m))


def add_deck(bullet: Bullet, box: Container) -> int:
    """A slab for a box to stand on just as it is."""
    return _add_fixed(bullet, box, _box_m(_outside_m(box), -box.height_m, -box.height_m - _DECK_M))


def add_free_box(bullet: Bullet, box: Container, mass_kg: float) -> int:
    """Evenly loaded, and standing on its bottom castings. Bullet reports its pose at its centre."""
    (x_m, y_m), height_m = _outside_m(box).tolist(), box.height_m
    body_m, (long_m, wide_m, tall_m) = (height_m - _FLOOR_ABOVE_CASTINGS_M) / 2, np.divide(CASTING_SIZE_M, 2).tolist()
    feet_m = box.holes_m[:, :2] + np.sign(box.holes_m[:, :2]) * (_HOLE_FROM_OUTSIDE_M - (long_m, wide_m))
    feet = (Block((x, y, tall_m - height_m), (long_m, wide_m, tall_m)) for x, y in feet_m.tolist())
    body: int = bullet.createMultiBody(
        mass_kg,
        _compound(bullet, [Block((0, 0, -body_m), (x_m, y_m, body_m)), *feet]),
        basePosition=box.world_from_container[:3, 3].tolist(),
        baseOrientation=bullet.getQuaternionFromEuler(_roll_pitch_yaw(box.world_from_container)),
        baseInertialFramePosition=(0, 0, -height_m / 2),
    )
    squares_m2 = np.square([x_m, y_m, height_m / 2])
    inertia = (mass_kg * (squares_m2.sum() - squares_m2) / 3).tolist()
    bullet.changeDynamics(
        body, -1, localInertiaDiagonal=inertia, linearDamping=0, angularDamping=0, lateralFriction=_FRICTION
    )
    return body


def add_spreader(
    bullet: Bullet, size_ft: int, mass_kg: float, gyration_radius_m: float, cameras_m: Sequence[Floats], **pose: Any
) -> int:
    """One rigid body. Bullet reports and takes its pose at the centre of mass."""
    blocks = [*spreader_blocks(size_ft), *(Block((x, y, z), _CAMERA_HOUSING_M) for x, y, z in cameras_m)]
    # A compound takes 16 shapes and no hulls, so the rest are weightless links.
    steel, *more_steel = (_compound(bullet, blocks[start : start + 16]) for start in range(0, len(blocks), 16))
    twistlock = bullet.hull(_twistlock_m())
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
    inertia = [mass_kg * radius_m**2 for radius_m in (ROLL_GYRATION_RADIUS_M, gyration_radius_m, gyration_radius_m)]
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


def _add_fixed(bullet: Bullet, box: Container, points_m: Floats) -> int:
    shape = bullet.hull(apply(box.world_from_container, points_m))
    body: int = bullet.createMultiBody(0, shape, useMaximalCoordinates=True)
    bullet.changeDynamics(body, -1, lateralFriction=_FRICTION)
    return body


def _roll_pitch_yaw(pose: Floats) -> tuple[float, float, float]:
    return math.atan2(pose[2, 1], pose[2, 2]), -math.asin(pose[2, 0]), yaw_of(pose)


def _outside_m(box: Container) -> Floats:
    """Half its length and width."""
    half_m: Floats = box.holes_m[0, :2] + _HOLE_FROM_OUTSIDE_M
    return half_m


def _convex_pieces(box: Container) -> Iterator[tuple[Part, Floats]]:
    for index, hole_m in enumerate(box.holes_m):
        for wedge_m in _casting_wedges_m():
            yield Part.CASTING, hole_m + wedge_m * [*np.sign(hole_m[:2]), 1]
        if index == box.blocked_hole:
            yield Part.CASTING, hole_m + _box_m(_HOLE_FROM_INSIDE_M, 0.0, -CASTING_TOP_PLATE_M)
    # The body is a cross that leaves the corners to the castings, with more arms between a 45 ft box's pairs.
    top_m, bottom_m, outside_m = -_ROOF_BELOW_CASTINGS_M, -box.height_m, _outside_m(box)
    outer_m, inner_m = box.holes_m[[0, -4], :2] - _HOLE_FROM_INSIDE_M
    for half_m in ((outside_m[0], outer_m[1]), (inner_m[0], outside_m[1])):
        yield Part.ROOF, _box_m(half_m, top_m, bottom_m)
    if (between_m := outer_m[0] - inner_m[0] - CASTING_SIZE_M[0]) > 0:
        for end in (1, -1):
            centre_m = [end * (outer_m[0] - between_m / 2), 0, 0]
            yield Part.ROOF, centre_m + _box_m((between_m / 2, outside_m[1]), top_m, bottom_m)


@cache
def _casting_wedges_m() -> list[Floats]:
    """The front left casting's top plate, a wedge per edge of the aperture: one hull would fill the hole."""
    throat, mouth = (
        _outline_m(APERTURE_LENGTH_M, APERTURE_WIDTH_M, _HULL_MARGIN_M + grown_m) for grown_m in (0, APERTURE_CHAMFER_M)
    )

    def reach_m(points: Floats) -> Floats:
        return np.where(points > 0, _HOLE_FROM_OUTSIDE_M, _HOLE_FROM_INSIDE_M) - _HULL_MARGIN_M

    border = throat / (np.abs(throat) / reach_m(throat)).max(axis=1, keepdims=True)
    corners = CORNER_SIGNS * reach_m(CORNER_SIGNS)
    top_m, bottom_m = -_HULL_MARGIN_M, -CASTING_TOP_PLATE_M
    wedges_m = []
    for start in range(len(throat)):
        edge = [start - 1, start]
        between = (np.linalg.solve(throat[edge].T, corners.T) > 0).all(axis=0)
        outer = np.vstack([border[edge], corners[between]])
        rings = [(mouth[edge], top_m), (throat[edge], top_m - APERTURE_CHAMFER_M), (throat[edge], bottom_m)]
        wedges_m.append(np.vstack([_at(ring, z_m) for ring, z_m in (*rings, (outer, top_m), (outer, bottom_m))]))
    return wedges_m


def _outline_m(length_m: float, width_m: float, grown_m: float) -> Floats:
    return aperture_outline_m(length_m + 2 * grown_m, width_m + 2 * grown_m, _ARC_POINTS)


def _box_m(half_m: ArrayLike, top_m: float, bottom_m: float) -> Floats:
    outline = CORNER_SIGNS * np.subtract(half_m, _HULL_MARGIN_M)
    return np.vstack([_at(outline, top_m - _HULL_MARGIN_M), _at(outline, bottom_m)])


def _at(outline_m: Floats, z_m: float) -> Floats:
    return np.column_stack([outline_m, np.full(len(outline_m), z_m)])
