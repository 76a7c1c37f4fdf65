"""A snapshot as placed meshes, and which of them a picture needs."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Floats
from cranepilot.core.container import HOLE_FROM_END_M, WIDTH_M
from cranepilot.core.transforms import apply, invert
from cranepilot.sim.render import meshes
from cranepilot.sim.render.materials import Material, container_material
from cranepilot.sim.scene import Container, Snapshot, spreader_blocks

_BOX_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T.astype(bool)
_PENUMBRA_M = np.array([0.3, 0.3, 0])
# Shadow boxes lie along the world's axes, and well inside the steel so that a tilted box does not shade itself.
_SHADOW_INSET_M = np.array([[0.04, 0.04, 0], [-0.04, -0.04, -0.05]])


@dataclass(frozen=True)
class Part:
    """One mesh, placed in the world."""

    shader: str
    shape: tuple[Callable[..., Floats], tuple[Hashable, ...]]  # the function that builds its mesh, and the arguments
    material: Material
    world_from_part: Floats
    bounds_m: tuple[ArrayLike, ArrayLike]  # low and high, in its own frame
    detail: tuple[float, float, float, float] = (0, 0, 0, 0)  # the shader's place[3]
    mirrored: bool = False

    @cached_property
    def part_from_world(self) -> Floats:
        return invert(self.world_from_part)

    @cached_property
    def corners_m(self) -> Floats:
        """Of its bounds, in the world."""
        return apply(self.world_from_part, np.where(_BOX_CORNERS, self.bounds_m[1], self.bounds_m[0]))


class Stage:
    def __init__(self, snapshot: Snapshot, spreader: Material, ground: Material) -> None:
        pose, size_ft = snapshot.world_from_spreader, snapshot.spreader_size_ft
        centres_m, halves_m = np.array(spreader_blocks(size_ft)).transpose(1, 0, 2)
        bounds_m = (centres_m - halves_m).min(axis=0) - [0, 0, 0.2], (centres_m + halves_m).max(axis=0)
        containers = [_staged(container) for container in snapshot.containers]
        # Roughly nearest first, so that the depth test spares the shader what is hidden.
        self._parts = [
            Part("PLAIN", (meshes.spreader_mesh, (size_ft,)), spreader, pose, bounds_m),
            *(part for parts, _ in containers for part in parts),
            Part("PLAIN", (meshes.ground_mesh, ()), ground, np.eye(4), ([-80, -80, 0], [80, 80, 0])),
        ]
        self._corners_m = np.array([part.corners_m for part in self._parts])
        steel_m = apply(pose, centres_m)[:, None] + halves_m[:, None] * [[-1], [1]]
        self._shadow_boxes_m = np.vstack([steel_m, *(box_m[None] for _, box_m in containers)])

    def in_view(self, clip_from_world: Floats, towards_sun: Floats) -> Iterator[tuple[Part, Floats]]:
        """Each part that may show, with the boxes that may shade it as (box, low or high, xyz)."""
        corners = self._corners_m.reshape(-1, 3) @ clip_from_world[:, :3].T + clip_from_world[:, 3]
        beyond = np.hstack([corners[:, :3], -corners[:, :3]]) > corners[:, 3:]
        shown = np.flatnonzero(~np.any(np.all(beyond.reshape(-1, 8, 6), axis=1), axis=1))
        corners_m, boxes_m = self._corners_m[shown, None], self._shadow_boxes_m
        low_m, high_m = corners_m.min(axis=2) - _PENUMBRA_M, corners_m.max(axis=2) + _PENUMBRA_M
        one, other = (boxes_m[:, 0] - high_m) / towards_sun, (boxes_m[:, 1] - low_m) / towards_sun
        shades = np.maximum(one, other).min(axis=2) > np.minimum(one, other).max(axis=2, initial=0)
        return ((self._parts[index], boxes_m[shading]) for index, shading in zip(shown, shades, strict=True))


@lru_cache(maxsize=64)
def _staged(container: Container) -> tuple[list[Part], Floats]:
    """Its castings and its body, and its shadow box."""
    material, holes_m, pose = container_material(container.look_seed), container.holes_m, container.world_from_container
    parts = []
    for index, hole_m in enumerate(holes_m):
        container_from_casting = np.diag([*np.sign(hole_m[:2]), 1, 1])
        container_from_casting[:3, 3] = hole_m
        shape, bounds_m = (meshes.casting_mesh, material.casting_shape_m), (meshes.CASTING_LOW_M, meshes.CASTING_HIGH_M)
        detail, mirrored = (0.0, 0.0, 0.83 * index, 1.31 * index), hole_m[0] * hole_m[1] < 0
        parts.append(Part("CASTING", shape, material, pose @ container_from_casting, bounds_m, detail, mirrored))
        if index == container.blocked_hole:
            parts.append(replace(parts[-1], shape=(meshes.plug_mesh, ())))
    end_m, side_m, _ = holes_m[0]
    half_m = np.array([end_m + HOLE_FROM_END_M, WIDTH_M / 2])
    mesh = (meshes.body_mesh, (container.size_ft, container.height_m, material.body_style))
    body = Part("BODY", mesh, material, pose, ([*-half_m, -container.height_m], [*half_m, 0]), (end_m, side_m, 0, 0))
    return [*parts, body], np.sort(body.corners_m, axis=0)[[3, 4]] + _SHADOW_INSET_M
