"""What doubt about the mounts means for a landing.

Each `geometry` has sigmas of 1, so that `by_mount` holds plain derivatives. `mounts` is the covariance of their errors.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from cranepilot.core.arrays import Floats
from cranepilot.vision.lockholes.geometry import POSE_SIZE, SHAPE_SIGMAS, HoleGeometry, Z, aligned_pose
from cranepilot.vision.lockholes.pose import corner_sigmas_m
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.rig import Rig

HIGH_M = 3.0
# No session shows these: light that moves all of a camera's rims alike, and a camera's creep with the temperature.
_LEAST_M, _LEAST_RAD = 0.0007, math.radians(0.02)
_RIM_SIGMA_M, _CAMERA_ABOVE_M = 0.001, 0.35
_POSE_SIGMAS = np.concatenate([[10, 10, 0.002, 1], SHAPE_SIGMAS])  # in a landing, the rope gives the height
_RISE = 1.2


class Aligned(NamedTuple):
    """The spreader right over a container."""

    pose: Floats
    views: list[View]  # in the order of the rig
    pose_by_rays: Floats


def aligned(geometry: HoleGeometry, height_m: float) -> Aligned:
    """At this height or, if a camera sees no hole from there, the lowest above it from which all do."""
    while True:
        pose, height_m = aligned_pose(height_m), _RISE * height_m
        views = [(name, corner) for name in geometry.rig for corner in geometry.rims_in_view_px(pose, name)]
        if len({name for name, _ in views}) == len(geometry.rig) or height_m > 2 * HIGH_M:
            break
    by_pose = geometry.expected(pose, views).by_pose[:, :2].reshape(-1, POSE_SIZE)
    prior = np.diag((_RIM_SIGMA_M / (_CAMERA_ABOVE_M - pose[Z]) / _POSE_SIGMAS) ** 2)
    return Aligned(pose, views, np.linalg.solve(by_pose.T @ by_pose + prior, by_pose.T))


def offset_sigma_m(geometry: HoleGeometry, mounts: Floats, height_m: float) -> float:
    """The root-mean-square error that the mounts leave at the worst corner."""
    over = aligned(geometry, height_m)
    gain = over.pose_by_rays @ block_diag(*_rays_by_mount(geometry, over))
    floor = np.diag(np.tile(np.repeat([_LEAST_M, _LEAST_RAD], 3), len(geometry.rig)) ** 2)
    return max(corner_sigmas_m(geometry.size_ft, gain @ (mounts + floor) @ gain.T))


def camera_sigmas(geometry: HoleGeometry, mounts: Floats, camera: int, hover_m: float) -> tuple[float, float]:
    """A rig holds one sigma for shifts and one for turns. These two move the holes as far as the true doubt does."""
    own, variances_m2 = slice(6 * camera, 6 * camera + 6), []
    for height_m in (hover_m, HIGH_M):
        rays = _rays_by_mount(geometry, aligned(geometry, height_m))[camera]
        variances_m2.append(np.trace(rays @ mounts[own, own] @ rays.T) / np.square(rays[:, :3]).sum())
    rotation_rad = math.sqrt(max(0.0, variances_m2[1] - variances_m2[0])) / (HIGH_M - hover_m)
    return math.hypot(math.sqrt(variances_m2[0]), _LEAST_M), math.hypot(rotation_rad, _LEAST_RAD)


def matched(rig: Rig, geometry: HoleGeometry, mounts: Floats, hover_m: float) -> Rig:
    """The pilot takes each camera's errors for independent and alike on every axis, which can overstate them.

    Over more than two holes they average out. With only two, this narrows the rig's sigmas until they leave no more
    doubt in a landing than `mounts` does.
    """
    if len(aligned(geometry, hover_m).views) > 2:
        return rig
    sigmas = np.repeat([(camera.position_sigma_m, camera.rotation_sigma_rad) for camera in rig.values()], 3)
    share = min(1.0, offset_sigma_m(geometry, mounts, hover_m) / offset_sigma_m(geometry, np.diag(sigmas**2), hover_m))
    return {name: replace(camera, position_sigma_m=share * camera.position_sigma_m) for name, camera in rig.items()}


def _rays_by_mount(geometry: HoleGeometry, over: Aligned) -> list[Floats]:
    by_mount, names = geometry.expected(over.pose, over.views).by_mount, np.array([name for name, _ in over.views])
    return [by_mount[names == name, :2].reshape(-1, 6) for name in geometry.rig]
