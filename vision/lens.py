"""A calibrated lens: between rays in the optical frame and pixels."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from cranepilot.core.arrays import Floats

_UNDISTORT_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-4)
_NUDGE = 1e-5
_WIDEST_RAD = math.radians(80)  # a ray as x/z, y/z cannot reach 90°, and holes out there are slivers
_TABLE_STEPS, _TABLE_ROUNDS = 400, 6

Coordinate = TypeVar("Coordinate", float, Floats)


@dataclass(frozen=True, eq=False)
class Lens:
    size_px: tuple[int, int]
    matrix: Floats
    distortion: Floats  # OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6; a fisheye has only k1, k2, k3, k4
    fisheye: bool = False  # the equidistant model, a polynomial in the ray's angle

    @cached_property
    def focal_px(self) -> float:
        return float(np.sqrt(self.matrix[0, 0] * self.matrix[1, 1]))

    @property
    def pinhole_px(self) -> list[float]:
        """fx, fy, cx and cy."""
        return self._numbers[:4]

    def pixel(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Where the ray (x/z, y/z) falls in the image."""
        if self.fisheye:
            return self._fisheye_pixel(x, y)
        fx, fy, cx, cy, k1, k2, p1, p2, k3, k4, k5, k6 = self._numbers
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        bent_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        bent_y = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return fx * bent_x + cx, fy * bent_y + cy

    def pixels(self, rays: ArrayLike) -> Floats:
        rays = np.asarray(rays)
        return np.stack(self.pixel(rays[..., 0], rays[..., 1]), axis=-1)

    def scale_px(self, x: float, y: float) -> float:
        """The pixels that one unit of ray spans about this ray."""
        (u, v), (right_u, right_v) = self.pixel(x, y), self.pixel(x + _NUDGE, y)
        below_u, below_v = self.pixel(x, y + _NUDGE)
        return math.sqrt(abs((right_u - u) * (below_v - v) - (right_v - v) * (below_u - u))) / _NUDGE

    def project(self, points_in_camera_m: Floats) -> Floats:
        return self.pixels(points_in_camera_m[..., :2] / points_in_camera_m[..., 2:])

    def ray(self, pixel: tuple[float, float]) -> tuple[float, float]:
        """The ray (x/z, y/z) through a pixel."""
        if not self._is_mild:
            x, y = self.rays(pixel).tolist()
            return x, y
        return self._ray(*self._undistorted(pixel).ravel().tolist())

    def rays(self, pixels: ArrayLike) -> Floats:
        """Pixels beyond the model's reach get its widest ray."""
        return self._rays_by_opencv(pixels) if self._is_mild else self._rays_by_table(np.asarray(pixels, dtype=float))

    def shows(self, rays: Floats, pixels: Floats) -> NDArray[np.bool_]:
        """Which rays are in the picture, given the pixels that they fall on."""
        inside = ((pixels >= 0) & (pixels <= np.subtract(self.size_px, 1))).all(axis=-1)
        # Far outside the field of view, the distortion polynomial folds rays back into the picture.
        shown: NDArray[np.bool_] = inside & (np.square(rays).sum(axis=-1) <= self.widest_ray_squared)
        return shown

    @property
    def folds(self) -> bool:
        """Whether the polynomial turns back before the picture's corners, as no real lens does."""
        radii, bent = self._table
        return len(radii) < _TABLE_STEPS and bool(bent[-1] < np.hypot(*self._ray(*self._corners_px.T)).max())

    def _fisheye_pixel(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        fx, fy, cx, cy, k1, k2, k3, k4 = self._numbers[:8]
        radius = np.hypot(x, y) + 1e-12
        angle = np.arctan(radius)
        a2 = angle * angle
        scale = angle / radius * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))
        return fx * x * scale + cx, fy * y * scale + cy

    @cached_property
    def _is_mild(self) -> bool:
        """Whether OpenCV's quick inverse holds out to the corners. For a wide lens it goes astray, and says nothing."""
        if self.fisheye or self.folds:
            return False
        return bool(np.abs(self.pixels(self._rays_by_opencv(self._corners_px)) - self._corners_px).max() < 0.01)

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """Rays' radii before and after the lens, for as far as the second grows with the first."""
        radii = np.tan(np.linspace(0, _WIDEST_RAD, _TABLE_STEPS))
        # The two sides' difference leaves out the tangential terms.
        bent = (self.pixel(radii, 0 * radii)[0] - self.pixel(-radii, 0 * radii)[0]) / (2 * self.matrix[0, 0])
        count = 1 + int(np.append(np.diff(bent) > 0, False).argmin())
        return radii[:count], bent[:count]

    def _rays_by_table(self, pixels: Floats) -> Floats:
        """The table undoes the radial part, and each round corrects for the rest."""
        (radii, bent), focals_px = self._table, self.matrix.diagonal()[:2]
        aim = (pixels - self.matrix[:2, 2]) / focals_px
        for _ in range(_TABLE_ROUNDS):
            radius = np.hypot(aim[..., :1], aim[..., 1:]) + 1e-12
            rays: Floats = aim * (np.interp(radius, bent, radii) / radius)
            aim = aim + (pixels - self.pixels(rays)) / focals_px * (radius < bent[-1])
        return rays

    def _rays_by_opencv(self, pixels: ArrayLike) -> Floats:
        return np.column_stack(self._ray(*self._undistorted(pixels).reshape(-1, 2).T)).reshape(np.shape(pixels))

    def _undistorted(self, pixels: ArrayLike) -> Floats:
        points = np.asarray(pixels, dtype=float).reshape(-1, 1, 2)
        return np.asarray(cv2.undistortImagePoints(points, self.matrix, self.distortion, None, _UNDISTORT_CRITERIA))

    def _ray(self, u: Coordinate, v: Coordinate) -> tuple[Coordinate, Coordinate]:
        fx, fy, cx, cy = self._numbers[:4]
        return (u - cx) / fx, (v - cy) / fy

    @cached_property
    def _numbers(self) -> list[float]:
        (fx, _, cx), (_, fy, cy), _ = self.matrix.tolist()
        return [fx, fy, cx, cy, *self.distortion.tolist()]

    @property
    def _corners_px(self) -> Floats:
        width, height = self.size_px
        return np.array([[0, 0], [width, 0], [0, height], [width, height]], float)

    @cached_property
    def widest_ray_squared(self) -> float:
        return float(np.square(self.rays(self._corners_px)).sum(axis=1).max())
