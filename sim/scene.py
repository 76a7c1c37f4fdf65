"""What is where in the yard: the ground truth that physics produces and that cameras and the referee look at."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, Self, get_args

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.container import (
    CORNER_SIGNS,
    HEIGHT_M,
    HOLE_FROM_END_M,
    HOLE_FROM_SIDE_M,
    HOLE_SPACING_ACROSS_M,
    HOLE_SPACING_ALONG_M,
    aperture_outline_m,
    hole_centres_m,
)
from cranepilot.core.transforms import apply, invert

Weather = Literal["sun", "overcast", "rain", "night"]
WEATHERS: tuple[Weather, ...] = get_args(Weather)

RIM_M = np.pad(aperture_outline_m(), ((0, 0), (0, 1)))  # xyz about its hole's centre
TWISTLOCK_HEAD_M = (0.104, 0.056)
TWISTLOCK_TIP_BELOW_M = 0.110


@dataclass(frozen=True, eq=False)
class Container:
    world_from_container: Floats  # the world has z up and the ground at z = 0
    size_ft: int
    look_seed: int  # fixes its paint, rust and lettering
    height_m: float = HEIGHT_M
    along_error_m: float = 0.0  # true hole spacings less the nominal ones
    across_error_m: float = 0.0
    blocked_hole: int | None = None  # the corner whose hole something fills

    def moved(self, world_from_container: Floats) -> Self:
        return replace(self, world_from_container=world_from_container)

    @cached_property
    def top_m(self) -> float:
        return float(self.world_from_container[2, 3])

    @property
    def holes_m(self) -> Floats:
        """The top holes in the container's frame: the four corners, then a 45 ft box's four at 40 ft."""
        return _holes_m(self.size_ft, self.along_error_m, self.across_error_m)


@lru_cache(maxsize=64)
def _holes_m(size_ft: int, along_error_m: float, across_error_m: float) -> Floats:
    sizes_ft = (45, 40) if size_ft == 45 else (size_ft,)
    holes_m = np.vstack([hole_centres_m(size, along_error_m, across_error_m) for size in sizes_ft])
    holes_m.flags.writeable = False
    return holes_m


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The yard at one instant."""

    time_s: float
    world_from_spreader: Floats
    spreader_size_ft: int
    containers: tuple[Container, ...]  # the target first, or a lifted box until it has a slot to go to
    targets: int = 1  # how many of them the target is made of: two for a pair of 20 ft boxes


@lru_cache(maxsize=8)
def aimed_holes_m(targets: tuple[Container, ...], size_ft: int) -> Floats:
    """In the first target's frame, the hole nearest to each twistlock of a spreader that is centred over them all."""
    first_from_world = invert(targets[0].world_from_container)
    holes_m = np.vstack([apply(first_from_world @ box.world_from_container, box.holes_m) for box in targets])
    twistlocks_m = holes_m.mean(axis=0) + hole_centres_m(size_ft)
    nearest: Floats = holes_m[np.linalg.norm(twistlocks_m[:, None] - holes_m, axis=2).argmin(axis=1)]
    return nearest


class Block(NamedTuple):
    centre_m: tuple[float, float, float]
    half_size_m: tuple[float, float, float]


def spreader_blocks(size_ft: int) -> list[Block]:
    """The spreader's steel in its own frame: four corner housings, two end beams, two girders and the headblock.

    The housings rest on the castings, and hide the holes from the corner cameras for the last 0.2 m.
    """
    end_m, side_m = HOLE_SPACING_ALONG_M[size_ft] / 2, HOLE_SPACING_ACROSS_M / 2
    housing_m = (HOLE_FROM_END_M, HOLE_FROM_SIDE_M, 0.15)
    return [
        *(Block((x * end_m, y * side_m, 0.15), housing_m) for x, y in CORNER_SIGNS),
        *(Block((x * (end_m - 0.05), 0.0, 0.25), (0.12, side_m, 0.17)) for x in (1, -1)),
        *(Block((0.0, y * 0.45, 0.35), (end_m, 0.15, 0.2)) for y in (1, -1)),
        Block((0.0, 0.0, 0.9), (2.7, 0.9, 0.35)),
    ]
