"""The part of each frame in which the target's holes can lie, which is all that a search need read."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.container import APERTURE_LENGTH_M, hole_centres_m
from cranepilot.core.transforms import apply
from cranepilot.hal.cameras.frame import Window
from cranepilot.vision.lockholes.geometry import HoleGeometry, aligned_pose
from cranepilot.vision.lockholes.turns import View

FARTHEST_M = 1.1  # from its twistlock; any further and a hole is nearer to being a neighbour's
_USUAL_REACH_M = 0.45
_USUAL_LEAST_DEPTH_M = 2.0  # moves start from higher up, and by then each camera has its own corners in view
_DEEPEST_M = 15.0
_SURROUND_M = 0.15  # the detector needs to see the casting too
_HALVED_ABOVE_PX = 30  # holes that may be this long are searched at half the resolution


class Zone(NamedTuple):
    window: Window
    step: int


@dataclass(frozen=True)
class Zones:
    """Where a search looks. A camera that has no zone is searched whole."""

    by_camera: Mapping[str, Zone] = field(default_factory=dict)
    least_depth_m: float = 0.0

    @classmethod
    def usual(cls, geometry: HoleGeometry, least_depth_m: float) -> Self:
        """Where each camera's own corners are at the start of most moves."""
        least_depth_m = max(least_depth_m, _USUAL_LEAST_DEPTH_M)
        return cls(dict(_zones(geometry, _USUAL_REACH_M, least_depth_m, _USUAL_LEAST_DEPTH_M)), least_depth_m)

    @classmethod
    def anywhere(cls, geometry: HoleGeometry, least_depth_m: float) -> Self:
        if not least_depth_m:
            return cls()
        return cls(dict(_zones(geometry, FARTHEST_M, least_depth_m, _DEEPEST_M)), least_depth_m)

    def views(self, geometry: HoleGeometry, pose: Floats, cameras: Iterable[str]) -> set[View]:
        """Those in which the search should have found a target at this pose."""
        return {
            (camera, corner)
            for camera in cameras
            for corner, rim_px in geometry.rims_in_view_px(pose, camera).items()
            if not (zone := self.by_camera.get(camera))
            or np.all((rim_px > zone.window[:2]) & (rim_px < zone.window[2:]))
        }


WHOLE_FRAMES = Zones()


def _zones(
    geometry: HoleGeometry, reach_m: float, least_depth_m: float, seen_from_m: float
) -> Iterator[tuple[str, Zone]]:
    """Within `reach_m` of the twistlocks whose holes each camera has in view at a depth of `seen_from_m`."""
    aligned = aligned_pose(seen_from_m)
    sides_m = np.array([-1, 0, 1]) * (reach_m + _SURROUND_M)
    space_m = np.array([*itertools.product(sides_m, sides_m, [-least_depth_m, -_DEEPEST_M])])
    for name, camera in geometry.rig.items():
        twistlocks_m, lens = (
            hole_centres_m(geometry.size_ft)[list(geometry.rims_in_view_px(aligned, name))],
            camera.lens,
        )
        points_m = apply(geometry.camera_from_spreader[name], (twistlocks_m[:, None] + space_m).reshape(-1, 3))
        if len(points_m) and points_m[:, 2].min() > 0:
            # Beyond the picture's corners the lens model does not hold.
            rays = np.clip(points_m[:, :2] / points_m[:, 2:], *lens.rays([(0, 0), lens.size_px]))
            pixels = np.clip(lens.pixels(rays), 0, lens.size_px)
            step = 2 if lens.focal_px * APERTURE_LENGTH_M / least_depth_m > _HALVED_ABOVE_PX else 1
            edges_px = (math.floor(edge / step) * step for edge in (*pixels.min(axis=0), *pixels.max(axis=0)))
            yield name, Zone(Window(*edges_px), step)
