"""One pose solve for any rig: a robust fit of the ISO hole pattern to sightings, with its covariance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.container import CORNER_NAMES, CORNER_SIGNS, half_spacings_m, hole_centres_m
from cranepilot.vision.lockholes.geometry import POSE_SIZE, SHAPE_SIGMAS, YAW, HoleGeometry, X, Y, Z
from cranepilot.vision.lockholes.sighting import Sighting

_PRIOR_INFORMATION = np.diag(np.concatenate([[100.0, 100.0, 100.0, 1.0], SHAPE_SIGMAS]) ** -2)
_MOST_STEPS = 12
_FARTHEST_M = 50.0
_SETTLED_M = 2e-4
# A sighting further than this many of its own sigmas from the fit loses weight.
_ROBUST_SIGMAS = 3.0
# A third of the 25 mm from which a twistlock's cone still guides it in.
LANDING_SIGMA_M = 0.008


@dataclass(frozen=True)
class PoseFit:
    pose: Floats
    covariance: Floats
    corner_sigmas_m: Floats  # root-mean-square horizontal error to expect at each corner
    misfit: float  # chi-square before any sighting lost weight
    spare_measurements: int  # what `misfit` averages when the sightings are right

    @property
    def sigma_m(self) -> float:
        return float(self.corner_sigmas_m.max())

    @property
    def doubt(self) -> str:
        """Why this offset should not be landed on; empty when it may be."""
        unsure = np.flatnonzero(self.corner_sigmas_m > LANDING_SIGMA_M)
        corners = " and ".join(CORNER_NAMES[corner].replace("_", " ") for corner in unsure)
        return f"too uncertain to land on at the {corners} (±{1000 * self.sigma_m:.0f} mm)" if corners else ""

    @property
    def strain(self) -> float:
        """The misfit as a share of the most that is believable, which is generous, as real errors have long tails."""
        return self.misfit / (25 + 4 * self.spare_measurements)

    @property
    def is_consistent(self) -> bool:
        return self.strain < 1


def solve_pose(geometry: HoleGeometry, sightings: Sequence[Sighting], guess: Floats | None = None) -> PoseFit:
    """Fit sightings of one instant. They must cover at least two corners, or nothing fixes the yaw."""
    views = [(sighting.camera, sighting.corner) for sighting in sightings]
    looks, sigmas = geometry.measured(sightings)
    cameras = np.repeat([sighting.camera for sighting in sightings], 3)
    same_camera = cameras[:, None] == cameras
    pose = _first_guess(geometry, sightings) if guess is None else guess.copy()
    variances = sigmas**2
    for _ in range(_MOST_STEPS):
        expected = geometry.expected(pose, views)
        residuals = (looks - expected.values).ravel()
        jacobian, by_mount = expected.by_pose.reshape(-1, POSE_SIZE), expected.by_mount.reshape(-1, 6)
        # A mounting error moves all that one camera sees together.
        mount_covariance = by_mount @ by_mount.T * same_camera
        weights = np.linalg.inv(mount_covariance + np.diag(variances.ravel()))
        covariance = np.linalg.inv(jacobian.T @ weights @ jacobian + _PRIOR_INFORMATION)
        step = covariance @ (jacobian.T @ weights @ residuals - _PRIOR_INFORMATION @ pose)
        pose += step
        if not (-_FARTHEST_M < pose[Z] < 0.2 and abs(pose[YAW]) < 1):  # these holes are not one container's
            return PoseFit(pose, covariance, np.full(4, math.inf), math.inf, 0)
        residuals -= jacobian @ step
        own_errors = variances * (weights @ residuals).reshape(-1, 3)
        before, variances = variances, sigmas**2 * np.maximum(1, np.abs(own_errors) / sigmas / _ROBUST_SIGMAS)
        if np.abs(step[:3]).max() < _SETTLED_M and np.all(np.abs(variances / before - 1) < 0.1):
            break
    misfit = residuals @ np.linalg.solve(mount_covariance + np.diag(sigmas.ravel() ** 2), residuals)
    misfit += pose @ _PRIOR_INFORMATION @ pose
    sigmas_m = np.array(corner_sigmas_m(geometry.size_ft, covariance))
    return PoseFit(pose, covariance, sigmas_m, float(misfit), looks.size - 4)


def corner_sigmas_m(size_ft: int, covariance: Floats) -> list[float]:
    """What a pose's covariance means at each corner, horizontally."""
    of_x, of_y, _, of_yaw = covariance[: YAW + 1].tolist()
    x_m, y_m = half_spacings_m(size_ft)
    shared_m2 = of_x[X] + of_y[Y] + (x_m**2 + y_m**2) * of_yaw[YAW]
    along_m2, across_m2 = -2 * y_m * of_x[YAW], 2 * x_m * of_y[YAW]
    return [math.sqrt(shared_m2 + side * along_m2 + end * across_m2) for end, side in CORNER_SIGNS.tolist()]


def _first_guess(geometry: HoleGeometry, sightings: Sequence[Sighting]) -> Floats:
    seen_m = np.array([geometry.rough_position_m(sighting) for sighting in sightings])
    seen = seen_m[:, :2] @ [1, 1j]
    nominal = hole_centres_m(geometry.size_ft)[[sighting.corner for sighting in sightings], :2] @ [1, 1j]
    turn = np.vdot(nominal - nominal.mean(), seen - seen.mean())
    pose = np.zeros(POSE_SIZE)
    pose[YAW] = math.atan2(turn.imag, turn.real)
    centre = seen.mean() - nominal.mean() * np.exp(1j * pose[YAW])
    pose[X], pose[Y], pose[Z] = centre.real, centre.imag, seen_m[:, 2].mean()
    return pose
