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
from cranepilot.core.vectors import Vector, cross, plus, scaled
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.rig import Rig

# ALONG and ACROSS add to the hole spacings. GAUGE is the log of how much larger than nominal all four holes look.
X, Y, Z, YAW, PITCH, ROLL, ALONG, ACROSS, GAUGE = range(9)
POSE_SIZE = 9
# One sigma of what yards hold, for PITCH onwards.
SHAPE_SIGMAS = np.array([math.radians(0.1), math.radians(0.2), 0.002, 0.0015, 0.02])

_OUTLINE_M = aperture_outline_m()
_RIM = cv2.moments(_OUTLINE_M.astype(np.float32) * 1000)
_RIM_AREA_M2 = _RIM["m00"] * 1e-6
_ALONG_VARIANCE_M2, _ACROSS_VARIANCE_M2 = (_RIM[moment] / _RIM["m00"] * 1e-6 for moment in ("mu20", "mu02"))
# A hole's size is known this well from wear alone, and its outline this many times worse than its centre.
_SIZE_SIGMA = 0.008
_SIZE_SIGMA_PER_CENTRE_SIGMA = 1.0
_NEAREST_M = 1e-3
_HALF_SIGNS: list[list[float]] = (CORNER_SIGNS / 2).tolist()
_FRAME = np.zeros((4, 8))
_FRAME[:3, :3], _FRAME[3, 7] = np.eye(3), 1


def aligned_pose(depth_m: float) -> Floats:
    """Of a standard container, square below the spreader."""
    pose = np.zeros(POSE_SIZE)
    pose[Z] = -depth_m
    return pose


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
        self._corners_m: list[list[float]] = hole_centres_m(size_ft)[:, :2].tolist()

    def holes_m(self, pose: Floats) -> Floats:
        """The four hole centres in the spreader frame."""
        holes: Floats = hole_centres_m(self.size_ft, pose[ALONG], pose[ACROSS]) @ _rotation(pose).T + pose[:3]
        return holes

    def rims_m(self, pose: Floats) -> Floats:
        """The four rims in the spreader frame, as (corner, point, xyz)."""
        rims: Floats = self.holes_m(pose)[:, None] + _OUTLINE_M @ _rotation(pose)[:, :2].T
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

    def depths_m(self, pose: Floats) -> list[float]:
        """How far each hole lies below the spreader's landing plane."""
        _, _, z_m, _, pitch_rad, roll_rad, *_ = pose.tolist()
        along, across = -math.sin(pitch_rad), math.cos(pitch_rad) * math.sin(roll_rad)
        return [-z_m - along * x_m - across * y_m for x_m, y_m in self._corners_m]

    def measured(self, sightings: Sequence[Sighting]) -> tuple[Floats, Floats]:
        """Each sighting's look with the lens taken out, and its sigmas."""
        rows = []
        for sighting in sightings:
            lens, size_px = self.rig[sighting.camera].lens, math.sqrt(sighting.area_px2)
            x, y = lens.ray(sighting.centre_px)
            ray_per_px = 1 / lens.scale_px(x, y)
            size_sigma = math.hypot(_SIZE_SIGMA, _SIZE_SIGMA_PER_CENTRE_SIGMA * sighting.sigma_px / size_px)
            ray_sigma = sighting.sigma_px * ray_per_px
            rows.append((x, y, math.log(size_px * ray_per_px), ray_sigma, ray_sigma, size_sigma))
        table = np.array(rows)
        return table[:, :3], table[:, 3:]

    def expected(self, pose: Floats, views: Sequence[tuple[str, int]]) -> Looks:
        """The looks of (camera, corner) pairs at a pose."""
        x_m, y_m, z_m, yaw_rad, pitch_rad, roll_rad, along_m, across_m, gauge = pose.tolist()
        # As columns: the spreader's axes, the container's, the one that it pitches about, and its centre.
        frame = _FRAME.copy()
        frame[:3, 3:6] = rotation_zyx(yaw_rad, pitch_rad, roll_rad)
        frame[:3, 6:] = (-math.sin(yaw_rad), x_m), (math.cos(yaw_rad), y_m), (0, z_m)
        values: list[float] = []
        by_centre: list[float] = []
        moves: list[float] = []  # of the hole in the camera's frame, for each of the pose's numbers, then the mount's
        for name, corner in views:
            in_camera = self.camera_from_spreader[name][:3].dot(frame).T.tolist()
            forward, left, up, along, across, normal, pitching, middle = in_camera
            (nominal_x_m, nominal_y_m), (end, side) = self._corners_m[corner], _HALF_SIGNS[corner]
            arm = plus(scaled(along, nominal_x_m + end * along_m), scaled(across, nominal_y_m + side * across_m))
            a, b, c = centre = plus(middle, arm)
            x, y, log_size = look_of(centre, along, across, normal)
            values += x, y, log_size + gauge
            near, (size_a, size_b, size_c) = 1 / max(c, _NEAREST_M), scaled(normal, -0.5 / _height_m(centre, normal))
            by_centre += near, 0, -a * near**2, 0, near, -b * near**2, size_a, size_b, size_c - 1.5 * near
            moves += *forward, *left, *up, *cross(up, arm), *cross(pitching, arm), *cross(along, arm)
            moves += *scaled(along, end), *scaled(across, side), 0, 0, 0
            shift_m, turn_rad = self.rig[name].position_sigma_m, self.rig[name].rotation_sigma_rad
            a, b, c = scaled(centre, turn_rad)
            moves += shift_m, 0, 0, 0, shift_m, 0, 0, 0, shift_m, 0, -c, b, c, 0, -a, -b, a, 0
        count = len(views)
        derivatives = np.array(by_centre).reshape(count, 3, 3) @ np.array(moves).reshape(count, -1, 3).mT
        derivatives[:, 2, GAUGE] = 1
        return Looks(np.array(values).reshape(count, 3), derivatives[..., :POSE_SIZE], derivatives[..., POSE_SIZE:])

    def rough_position_m(self, sighting: Sighting) -> Floats:
        """A hole's place in the spreader frame from its size alone, good to a few percent of its distance."""
        (x, y, log_size), *_ = self.measured([sighting])[0]
        spreader_from_camera = self.rig[sighting.camera].spreader_from_camera(self.size_ft)
        ray = spreader_from_camera[:3, :3] @ [x, y, 1]
        depth_m = math.sqrt(_RIM_AREA_M2 * abs(ray[2])) / math.exp(log_size)
        position_m: Floats = spreader_from_camera[:3, 3] + depth_m * ray
        return position_m


def look_of(centre_m: Vector, along: Vector, across: Vector, normal: Vector) -> Vector:
    """The look of a hole, given its centre and its axes in the camera's frame."""
    depth_m = max(centre_m[2], _NEAREST_M)
    x, y = centre_m[0] / depth_m, centre_m[1] / depth_m
    # In perspective the near half of a hole looks larger, which pulls its centroid up to 2 mm off its centre.
    by_along, by_across = 4 * _ALONG_VARIANCE_M2 * along[2], 4 * _ACROSS_VARIANCE_M2 * across[2]
    pull_x, pull_y, pull_z = plus(scaled(along, by_along / depth_m**2), scaled(across, by_across / depth_m**2))
    log_size = math.log(_RIM_AREA_M2 * _height_m(centre_m, normal) / depth_m**3) / 2
    return x - pull_x + x * pull_z, y - pull_y + y * pull_z, log_size


def _height_m(centre_m: Vector, normal: Vector) -> float:
    """Of the camera above a hole's plane."""
    return max(-centre_m[0] * normal[0] - centre_m[1] * normal[1] - centre_m[2] * normal[2], _NEAREST_M)


def _rotation(pose: Floats) -> Floats:
    return rotation_zyx(pose[YAW], pose[PITCH], pose[ROLL])
