"""Triangles for castings, container bodies, the spreader and the ground.

A mesh is rows of (x, y, z, normal x, y, z, surface), three rows to a triangle.
"""

from enum import IntEnum
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Floats
from cranepilot.core.container import (
    APERTURE_LENGTH_M,
    APERTURE_WIDTH_M,
    CASTING_SIZE_M,
    CASTING_TOP_PLATE_M,
    CORNER_SIGNS,
    HOLE_FROM_END_M,
    HOLE_FROM_SIDE_M,
    WIDTH_M,
    aperture_outline_m,
    hole_centres_m,
)
from cranepilot.sim.scene import TWISTLOCK_HEAD_M, TWISTLOCK_TIP_BELOW_M, spreader_blocks

# A casting's frame: origin at its hole's centre, x and y pointing out of the container.
CASTING_HIGH_M = np.array([HOLE_FROM_END_M, HOLE_FROM_SIDE_M, 0.0])
CASTING_LOW_M = CASTING_HIGH_M - CASTING_SIZE_M


class Surface(IntEnum):
    """The shader has the same names."""

    PAINT = 0
    PANEL = 1  # corrugated
    WORN = 2
    THROAT = 3  # the wall of an aperture
    CAVITY = 4


def _triangles(corners: ArrayLike, surface: Surface) -> Floats:
    """Triangles whose corners run counter-clockwise seen from outside."""
    points = np.reshape(corners, (-1, 3, 3))
    normals = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    return np.column_stack([points.reshape(-1, 3), normals.repeat(3, axis=0), np.full(3 * len(points), surface)])


def _quads(corners: ArrayLike, surface: Surface) -> Floats:
    return _triangles(np.reshape(corners, (-1, 4, 3))[:, [0, 1, 2, 0, 2, 3]], surface)


def _inside_out(mesh: Floats) -> Floats:
    turned: Floats = mesh[::-1] * [1, 1, 1, -1, -1, -1, 1]
    return turned


@cache
def _unit_box(surface: Surface) -> Floats:
    top = np.array([[0.0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])
    return _quads([np.roll(face, turn, axis=1) for face in (top, top[::-1] * [1, 1, 0]) for turn in range(3)], surface)


def _box(corner_m: ArrayLike, opposite_m: ArrayLike, surface: Surface = Surface.PAINT) -> Floats:
    low, high, mesh = np.minimum(corner_m, opposite_m), np.maximum(corner_m, opposite_m), _unit_box(surface).copy()
    mesh[:, :3] = low + mesh[:, :3] * (high - low)
    return mesh


def _band(outer: Floats, inner: Floats, surface: Surface) -> Floats:
    """The strip between two rings of equally many points."""
    return _quads(np.stack([outer, np.roll(outer, -1, axis=0), np.roll(inner, -1, axis=0), inner], axis=1), surface)


def _rectangle(low: Floats, high: Floats) -> Floats:
    return np.array([[high[0], low[1]], [high[0], high[1]], [low[0], high[1]], [low[0], low[1]]])


def _pierced(outer: Floats, inner: Floats, surface: Surface) -> Floats:
    """The level face between two convex rings, in the fewest triangles: slivers cost far more than their area."""
    triangles = []
    for ring, other, order in ((outer, inner, 1), (inner, outer, -1)):
        following = np.roll(ring, -1, axis=0)
        # Each edge joins the other ring's outermost point in its direction. The slight turn settles ties alike.
        edges = (following - ring)[:, :2]
        outwards = edges[:, ::-1] * [1, -1] + order * 1e-6 * edges
        tips = other[(outwards @ other[:, :2].T).argmax(axis=1)]
        triangles.append(np.stack([ring, following, tips][::order], axis=1))
    return _triangles(np.vstack(triangles), surface)


def _plate(face: Floats, cavity: Floats, throat: Floats, mouth: Floats, depths_m: tuple[float, float, float]) -> Floats:
    """One pierced wall, with z out of the casting and the aperture's centre at the origin. Outlines are convex."""
    bevel_m, chamfer_m, thickness_m = depths_m
    flat = face - np.sign(face) * bevel_m

    def ring(outline: Floats, depth_m: float) -> Floats:
        return np.column_stack([outline, np.full(len(outline), -depth_m)])

    return np.vstack(
        [
            _band(ring(face, bevel_m), ring(flat - np.sign(face) * 0.001, 0), Surface.WORN),
            _pierced(ring(flat, 0), ring(mouth, 0), Surface.WORN),
            _band(ring(mouth, 0), ring(throat, chamfer_m), Surface.WORN),
            _band(ring(throat, chamfer_m), ring(throat, thickness_m), Surface.THROAT),
            _inside_out(_pierced(ring(cavity, thickness_m), ring(throat, thickness_m), Surface.CAVITY)),
        ]
    )


def casting_mesh(chamfer_m: float, bevel_m: float, floor_m: float) -> Floats:
    """A hollow casting with its top, end and side apertures. Its cavity's floor is `floor_m` below the top."""
    inner_low = np.array([CASTING_LOW_M[0] + 0.011, CASTING_LOW_M[1] + 0.014, -floor_m])
    inner_high = CASTING_HIGH_M - [0.0205, 0.02, CASTING_TOP_PLATE_M]
    side_height_m, side_width_m = floor_m - CASTING_TOP_PLATE_M - 0.004, 0.046
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False) + np.pi / 12
    oval = np.column_stack([np.cos(angles), np.sin(angles)])
    oval = np.sign(oval) * np.abs(oval) ** 0.8 / 2
    parts = []
    for axes in ([0, 1, 2], [1, 2, 0], [2, 0, 1]):
        across, out = axes[:2], axes[2]
        centre = np.array([0.0, 0.0, 0.0 if out == 2 else (inner_low[2] + inner_high[2]) / 2])
        centre[out] = CASTING_HIGH_M[out]
        if out == 2:
            throat = aperture_outline_m()
            mouth = aperture_outline_m(APERTURE_LENGTH_M + 2 * chamfer_m, APERTURE_WIDTH_M + 2 * chamfer_m)
        else:
            size_m = np.array([side_width_m, side_width_m, side_height_m])[across]
            throat, mouth = oval * size_m, oval * (size_m + chamfer_m)
        plate = _plate(
            _rectangle(CASTING_LOW_M[across], CASTING_HIGH_M[across]) - centre[across],
            _rectangle(inner_low[across], inner_high[across]) - centre[across],
            throat,
            mouth,
            (bevel_m, chamfer_m, CASTING_HIGH_M[out] - inner_high[out]),
        )
        to_casting = np.eye(3)[axes]
        parts.append(np.column_stack([plate[:, :3] @ to_casting + centre, plate[:, 3:6] @ to_casting, plate[:, 6]]))
    # The three blind walls, from outside and from inside.
    blind = slice(18, None)
    parts.append(_box(CASTING_LOW_M, CASTING_HIGH_M - bevel_m, Surface.WORN)[blind])
    parts.append(_inside_out(_box(inner_low, inner_high, Surface.CAVITY)[blind]))
    return np.vstack(parts)


def plug_mesh() -> Floats:
    """Something that fills a top aperture."""
    half_m = np.array([APERTURE_LENGTH_M, APERTURE_WIDTH_M]) / 2 + 0.008
    return _box([*-half_m, -CASTING_TOP_PLATE_M], [*half_m, -0.001], Surface.WORN)


def body_mesh(size_ft: int, height_m: float, style: int) -> Floats:
    """A container without its top castings. `style` picks its rails, headers and corner plates."""
    random = np.random.default_rng(style)
    holes_x_m = sorted({x for size in (size_ft, 40 if size_ft == 45 else size_ft) for x in hole_centres_m(size)[:, 0]})
    end_m, side_m = holes_x_m[-1] + HOLE_FROM_END_M, WIDTH_M / 2
    inner_m = side_m - CASTING_SIZE_M[1] + 0.004
    roof_m, rail_m, header_m = -random.uniform(0.024, 0.045), *-random.uniform(0.008, 0.022, 2)
    wall_in_m, rail_in_m, post_in_m = random.uniform(0.015, 0.045), *random.uniform(0.002, 0.012, 2)
    rail_width_m, header_width_m = random.uniform(0.04, 0.08), random.uniform(0.06, 0.2)
    plate_m = random.uniform(0.25, 0.5, 2) * (random.random() < 0.8)
    # Each casting's extent along x, less an overlap that closes gaps when the holes are off nominal.
    notches_m = [sorted((x + np.sign(x) * (CASTING_LOW_M[0] + 0.004), x + np.sign(x) * 0.0975)) for x in holes_x_m]

    parts = []
    for end, side in CORNER_SIGNS:
        signs = np.array([end, side, 1])
        inboard_m = notches_m[-1][0]
        boxes = [
            ((end_m - header_width_m, 0, -0.11), (end_m - rail_in_m, inner_m, header_m), Surface.PAINT),
            ((inboard_m, inner_m, -height_m), (end_m - post_in_m, side_m - post_in_m, -0.116), Surface.PAINT),
        ]
        if plate_m.any():
            far_m = (end_m - plate_m[0], side_m - plate_m[1], -0.05)
            boxes.append((far_m, (inboard_m, side_m - rail_width_m, roof_m + 0.004), Surface.WORN))
            boxes.append((far_m, (end_m - header_width_m, inner_m, roof_m + 0.004), Surface.WORN))
        parts += [_box(signs * one, signs * other, surface) for one, other, surface in boxes]
    for side in (1, -1):
        for (_, start_m), (stop_m, _) in pairwise(notches_m):
            rail = (start_m, side * (side_m - rail_width_m), -0.07), (stop_m, side * (side_m - rail_in_m), rail_m)
            strip = (start_m, side * inner_m, -height_m), (stop_m, side * (side_m - wall_in_m), roof_m)
            parts += [_box(*rail), _box(*strip, Surface.PANEL)]
        for start_m, stop_m in notches_m[1:-1]:
            parts.append(_box((start_m, side * inner_m, -height_m), (stop_m, side * (side_m - post_in_m), -0.116)))
    parts.append(_box((wall_in_m - end_m, -inner_m, -height_m), (end_m - wall_in_m, inner_m, roof_m), Surface.PANEL))
    mesh = np.vstack(parts)
    # Upward faces go first, so that the depth test spares the shader all that lies under them.
    return mesh[np.argsort(-mesh[:, 5].round(), kind="stable")]


def spreader_mesh(size_ft: int) -> Floats:
    parts = [_box(np.subtract(centre, half), np.add(centre, half)) for centre, half in spreader_blocks(size_ft)]
    head = _rectangle(-np.array(TWISTLOCK_HEAD_M) / 2, np.array(TWISTLOCK_HEAD_M) / 2)
    profile = [(0.5, 0.0), (0.5, -0.035), (1.0, -0.035), (1.0, -0.05), (0.1, -TWISTLOCK_TIP_BELOW_M)]
    for centre_m in hole_centres_m(size_ft):
        rings = [np.column_stack([head * width, np.full(4, z_m)]) + centre_m for width, z_m in profile]
        parts += [_band(lower, upper, Surface.WORN) for upper, lower in pairwise(rings)]
    return np.vstack(parts)


def ground_mesh() -> Floats:
    return _quads(np.column_stack([_rectangle(np.full(2, -80.0), np.full(2, 80.0)), np.zeros(4)]), Surface.PAINT)
