"""How the target's lockholes look from a rig's cameras: the measurement model behind every pose.

A pose vector holds the target in the spreader frame, and the ways in which a real container differs from the
standard. It is indexed by the constants below, in metres and radians.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.container import CORNER_SIGNS, aperture_outline_m, hole_centres_m
from cranepilot.core.transforms import apply, invert, rotation_zyx
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.rig import Rig

# ALONG and ACROSS add to the hole spacings. GAUGE is the log of how much larger than nominal all four holes look.
X, Y, Z, YAW, PITCH, ROLL, ALONG, ACROSS, GAUGE = range(9)
POSE_SIZE = 9
# One sigma of what yards hold, for PITCH onwards.
SHAPE_SIGMAS = np.array([math.radians(0.1), math.radians(0.2), 0.002, 0.0015, 0.02])

_RIM = cv2.moments(aperture_outline_m().astype(np.float32) * 1000)
_RIM_AREA_M2 = _RIM["m00"] * 1e-6
_RIM_VARIANCES_M2 = np.array([_RIM["mu20"], _RIM["mu02"]]) / _RIM["m00"] * 1e-6
# A hole's size is known this well from wear alone, and its outline this many times worse than its centre.
_SIZE_SIGMA = 0.008
_SIZE_SIGMA_PER_CENTRE_SIGMA = 1.0
_NEIGHBOUR_PIXELS = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)[None])  # _CROSS[a, b] is axis a × axis b


@dataclass(frozen=True)
class Looks:
    """Holes as ideal cameras would see them. A look is three numbers: the ray x/z, y/z, and the log of its size."""

    values: Floats  # (holes, 3)
    by_pose: Floats  # (holes, 3, POSE_SIZE) derivatives
    by_mount: Floats  # (holes, 3, 6) change for one sigma of each of the camera's mounting errors


class HoleGeometry:
    """A rig at one spreader size."""

    def __init__(self, rig: Rig, size_ft: int) -> None:
        self.rig = rig
        self.size_ft = size_ft
        self.camera_from_spreader = {name: invert(camera.spreader_from_camera(size_ft)) for name, camera in rig.items()}
        self._mount_sigmas = {
            name: np.repeat([camera.position_sigma_m, camera.rotation_sigma_rad], 3) for name, camera in rig.items()
        }

    def holes_m(self, pose: Floats) -> Floats:
        """The four hole centres in the spreader frame."""
        holes: Floats = hole_centres_m(self.size_ft, pose[ALONG], pose[ACROSS]) @ _rotation(pose).T + pose[:3]
        return holes

    def rims_m(self, pose: Floats) -> Floats:
        """The four rims in the spreader frame, as (corner, point, xyz)."""
        rims: Floats = self.holes_m(pose)[:, None] + aperture_outline_m() @ _rotation(pose)[:, :2].T
        return rims

    def rims_in_view_px(self, pose: Floats, camera: str) -> dict[int, Floats]:
        """The rims that lie wholly inside a camera's picture, by corner. The spreader may still hide them.

        A camera on an end beam is not asked about the other end, which the spreader or its load is likely to hide.
        """
        lens, rims_m = self.rig[camera].lens, apply(self.camera_from_spreader[camera], self.rims_m(pose))
        ahead = np.flatnonzero((rims_m[..., 2].min(axis=1) > 0) & (CORNER_SIGNS[:, 0] * self.rig[camera].end >= 0))
        rays = rims_m[ahead, :, :2] / rims_m[ahead, :, 2:]
        rims_px = lens.pixels(rays)
        inside = lens.shows(rays, rims_px).all(axis=1)
        return dict(zip(ahead[inside].tolist(), rims_px[inside], strict=True))

    def inboard_axes(self, camera: str, corner: int, hole_m: Floats) -> Floats:
        """Unit vectors in the picture, from a corner's hole along and across the container."""
        camera_from_spreader = self.camera_from_spreader[camera]
        centre_m, steps = apply(camera_from_spreader, hole_m), (camera_from_spreader[:3, :2] * -CORNER_SIGNS[corner]).T
        axes = steps[:, :2] * centre_m[2] - steps[:, 2:] * centre_m[:2]
        units: Floats = axes / np.linalg.norm(axes, axis=1, keepdims=True)
        return units

    def measured(self, sightings: Sequence[Sighting]) -> tuple[Floats, Floats]:
        """Each sighting's look with the lens taken out, and its sigmas."""
        looks, sigmas = np.empty((2, len(sightings), 3))
        for row, sighting in enumerate(sightings):
            ray, right, below = self.rig[sighting.camera].lens.rays(_NEIGHBOUR_PIXELS + sighting.centre_px)
            (a, b), (c, d) = right - ray, below - ray
            ray_per_px = math.sqrt(abs(a * d - b * c))
            size_px = math.sqrt(sighting.area_px2)
            size_sigma = math.hypot(_SIZE_SIGMA, _SIZE_SIGMA_PER_CENTRE_SIGMA * sighting.sigma_px / size_px)
            looks[row] = *ray, math.log(size_px * ray_per_px)
            sigmas[row] = sighting.sigma_px * ray_per_px, sighting.sigma_px * ray_per_px, size_sigma
        return looks, sigmas

    def expected(self, pose: Floats, views: Sequence[tuple[str, int]]) -> Looks:
        """The looks of (camera, corner) pairs at a pose."""
        corners = [corner for _, corner in views]
        cameras = np.array([self.camera_from_spreader[name] for name, _ in views])
        turns, rotation = cameras[:, :3, :3], _rotation(pose)
        arms = self.holes_m(pose)[corners] - pose[:3]
        centres = (turns @ (arms + pose[:3])[..., None])[..., 0] + cameras[:, :3, 3]
        axes = turns @ rotation
        depths = np.maximum(centres[:, 2:], 1e-3)
        rays = centres[:, :2] / depths
        normals = axes[:, :, 2]
        heights = np.minimum(np.sum(normals * centres, axis=1, keepdims=True), -1e-3)

        by_centre = np.zeros((len(views), 3, 3))
        by_centre[:, 0, 0] = by_centre[:, 1, 1] = 1 / depths[:, 0]
        by_centre[:, :2, 2] = -rays / depths
        by_centre[:, 2] = normals / heights / 2
        by_centre[:, 2, 2] -= 1.5 / depths[:, 0]
        # In perspective the near half of a hole looks larger, which pulls its centroid up to 2 mm off its centre.
        pull = by_centre[:, :2] @ axes[:, :, :2] @ (-4 * _RIM_VARIANCES_M2 * axes[:, 2, :2] / depths)[..., None]
        log_sizes = np.log(-_RIM_AREA_M2 * heights / depths**3) / 2 + pose[GAUGE]

        moves = np.zeros((len(views), 3, POSE_SIZE))
        moves[:, :, :3] = np.eye(3)
        spins = np.array([[0, 0, 1], [-math.sin(pose[YAW]), math.cos(pose[YAW]), 0], rotation[:, 0]])
        moves[:, :, YAW:ALONG] = np.einsum("sa,nb,abc->ncs", spins, arms, _CROSS)
        moves[:, :, ALONG:GAUGE] = rotation[:, :2] * CORNER_SIGNS[corners][:, None] / 2
        by_pose = by_centre @ turns @ moves
        by_pose[:, 2, GAUGE] = 1
        by_mount = np.concatenate([by_centre, by_centre @ np.einsum("nb,abc->nca", centres, _CROSS)], axis=2)
        by_mount *= np.array([self._mount_sigmas[name] for name, _ in views])[:, None]
        return Looks(np.hstack([rays + pull[..., 0], log_sizes]), by_pose, by_mount)

    def rough_position_m(self, sighting: Sighting) -> Floats:
        """A hole's place in the spreader frame from its size alone, good to a few percent of its distance."""
        (x, y, log_size), *_ = self.measured([sighting])[0]
        spreader_from_camera = self.rig[sighting.camera].spreader_from_camera(self.size_ft)
        ray = spreader_from_camera[:3, :3] @ [x, y, 1]
        depth_m = math.sqrt(_RIM_AREA_M2 * abs(ray[2])) / math.exp(log_size)
        position_m: Floats = spreader_from_camera[:3, 3] + depth_m * ray
        return position_m


def _rotation(pose: Floats) -> Floats:
    return rotation_zyx(pose[YAW], pose[PITCH], pose[ROLL])
