"""The part of each frame in which the target's holes can lie, which is all that a search need read."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.container import APERTURE_LENGTH_M, hole_centres_m
from cranepilot.core.transforms import apply
from cranepilot.hal.cameras.frame import Window
from cranepilot.vision.lockholes.geometry import POSE_SIZE, HoleGeometry, Z
from cranepilot.vision.lockholes.turns import View

USUAL_LEAST_DEPTH_M = 2.0  # moves start from higher up, and by now each camera has its own corners in view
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
    def below_twistlocks(cls, geometry: HoleGeometry, reach_m: float, least_depth_m: float) -> Self:
        """For holes that lie within `reach_m` of their twistlocks, seen from above, and at least this deep."""
        zones = {camera: _zone(geometry, camera, reach_m, least_depth_m) for camera in geometry.rig}
        return cls({camera: zone for camera, zone in zones.items() if zone}, least_depth_m)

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


def _zone(geometry: HoleGeometry, camera: str, reach_m: float, least_depth_m: float) -> Zone | None:
    lens, aligned = geometry.rig[camera].lens, np.zeros(POSE_SIZE)
    aligned[Z] = -USUAL_LEAST_DEPTH_M
    twistlocks_m = hole_centres_m(geometry.size_ft)[list(geometry.rims_in_view_px(aligned, camera))]
    sides_m = np.array([-1, 0, 1]) * (reach_m + _SURROUND_M)
    space_m = twistlocks_m[:, None] + [*itertools.product(sides_m, sides_m, [-least_depth_m, -_DEEPEST_M])]
    points_m = apply(geometry.camera_from_spreader[camera], space_m.reshape(-1, 3))
    if not len(points_m) or points_m[:, 2].min() <= 0:
        return None
    rays = points_m[:, :2] / points_m[:, 2:]
    if np.square(rays).sum(axis=1).max() > lens.widest_ray_squared:  # out there the lens model does not hold
        return None
    step = 2 if lens.focal_px * APERTURE_LENGTH_M / least_depth_m > _HALVED_ABOVE_PX else 1
    pixels = np.clip(lens.pixels(rays), 0, lens.size_px)
    return Zone(Window(*(math.floor(edge / step) * step for edge in (*pixels.min(axis=0), *pixels.max(axis=0)))), step)
