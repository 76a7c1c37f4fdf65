"""A snapshot as placed meshes, and which of them a picture needs."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Floats
from cranepilot.core.container import HOLE_FROM_END_M, WIDTH_M
from cranepilot.core.transforms import apply, invert
from cranepilot.sim.render import meshes
from cranepilot.sim.render.lighting import Lighting
from cranepilot.sim.render.materials import Material, container_material
from cranepilot.sim.scene import TWISTLOCK_TIP_BELOW_M, Container, Snapshot, spreader_blocks

_BOX_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T.astype(bool)
# Shadow boxes lie along the world's axes, and well inside the steel so that a tilted box does not shade itself.
_SHADOW_INSET_M = np.array([[0.04, 0.04, 0], [-0.04, -0.04, -0.05]])


@dataclass(frozen=True, eq=False)
class Part:
    """One mesh, placed in the world."""

    shader: str
    shape: tuple[Callable[..., Floats], tuple[Hashable, ...]]  # the function that builds its mesh, and the arguments
    material: Material
    world_from_part: Floats
    bounds_m: tuple[ArrayLike, ArrayLike]  # low and high, in its own frame
    detail: tuple[float, float, float, float] = (0, 0, 0, 0)  # the shader's place[3]
    mirrored: bool = False
    look_seed: int | None = None  # of the container whose own number takes the place of the usual decals

    @cached_property
    def part_from_world(self) -> Floats:
        return invert(self.world_from_part)

    @cached_property
    def corners_m(self) -> Floats:
        """Of its bounds, in the world."""
        return apply(self.world_from_part, np.where(_BOX_CORNERS, self.bounds_m[1], self.bounds_m[0]))

    @cached_property
    def extent_m(self) -> Floats:
        """Low and high along the world's axes."""
        return np.sort(self.corners_m, axis=0)[::7]


class Stage:
    def __init__(self, snapshot: Snapshot, spreader: Material, ground: Part, numbered: bool = False) -> None:
        pose, size_ft = snapshot.world_from_spreader, snapshot.spreader_size_ft
        centres_m, spans_m, bounds_m = _steel(size_ft)
        steel = Part("PLAIN", (meshes.spreader_mesh, (size_ft,)), spreader, pose, bounds_m)
        parts, extents_m, shadow_boxes_m = _scenery(snapshot.containers, ground, numbered)
        # Roughly nearest first, so that the depth test spares the shader what is hidden.
        self._parts = [steel, *parts]
        self._extents_m = np.concatenate([steel.extent_m[None], extents_m])
        self._shadow_boxes_m = np.concatenate([apply(pose, centres_m)[:, None] + spans_m, shadow_boxes_m])

    def in_view(self, eye_m: Floats, corner_rays: Floats, lighting: Lighting) -> Iterator[tuple[Part, Floats]]:
        """Each part that may show between four rays, with the boxes that may shade it as (box, low or high, xyz)."""
        low_m, high_m = self._extents_m[:, 0].copy(), self._extents_m[:, 1].copy()
        if corner_rays[:, 2].max() < 0:
            # Looking down, the rays bound a small patch at each height.
            slopes = np.sort(corner_rays[:, :2] / -corner_rays[:, 2:], axis=0)
            least_drops_m, most_drops_m = np.maximum(eye_m[2] - high_m[:, 2:], 0), eye_m[2] - low_m[:, 2:]
            lowest_m = eye_m[:2] + np.minimum(least_drops_m * slopes[0], most_drops_m * slopes[0])
            highest_m = eye_m[:2] + np.maximum(least_drops_m * slopes[-1], most_drops_m * slopes[-1])
            low_m[:, :2], high_m[:, :2] = np.maximum(low_m[:, :2], lowest_m), np.minimum(high_m[:, :2], highest_m)
        shown, boxes_m = np.flatnonzero((low_m <= high_m).all(axis=1)), self._shadow_boxes_m
        # As (xyz, part, box): how far towards the sun each face of a box lies. This is the shader's `past_box`.
        towards_sun = lighting.towards_sun[:, None, None]
        one = (boxes_m[:, 0].T[:, None] - high_m[shown].T[..., None]) / towards_sun
        other = (boxes_m[:, 1].T[:, None] - low_m[shown].T[..., None]) / towards_sun
        enters_m, leaves_m = np.minimum(one, other).max(axis=0, initial=0), np.maximum(one, other).min(axis=0)
        shades = leaves_m > enters_m * (1 - lighting.shadow_softness / 2)
        return ((self._parts[index], boxes_m[shading]) for index, shading in zip(shown.tolist(), shades, strict=True))


def ground_part(material: Material) -> Part:
    return Part("PLAIN", (meshes.ground_mesh, ()), material, np.eye(4), ([-80, -80, 0], [80, 80, 0]))


@cache
def _steel(size_ft: int) -> tuple[Floats, Floats, tuple[Floats, Floats]]:
    """The centres of the spreader's blocks, their low and high corners from there, and the bounds of it all."""
    centres_m, halves_m = np.array(spreader_blocks(size_ft)).transpose(1, 0, 2)
    low_m = (centres_m - halves_m).min(axis=0) - [0, 0, TWISTLOCK_TIP_BELOW_M]
    return centres_m, halves_m[:, None] * [[-1], [1]], (low_m, (centres_m + halves_m).max(axis=0))


@lru_cache(maxsize=4)
def _scenery(containers: tuple[Container, ...], ground: Part, numbered: bool) -> tuple[list[Part], Floats, Floats]:
    """All but the spreader, which mostly stands still: its parts, their extents, and the shadow boxes."""
    staged = [_staged(container, numbered) for container in containers]
    parts = [*(part for parts, _ in staged for part in parts), ground]
    return parts, np.array([part.extent_m for part in parts]), np.reshape([box_m for _, box_m in staged], (-1, 2, 3))


@lru_cache(maxsize=64)
def _staged(container: Container, numbered: bool) -> tuple[list[Part], Floats]:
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
    if numbered:
        body = replace(body, shader="NUMBERED", look_seed=container.look_seed)
    return [*parts, body], np.sort(body.corners_m, axis=0)[[3, 4]] + _SHADOW_INSET_M
