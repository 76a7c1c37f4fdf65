"""A calibrated lens: between rays in the optical frame and pixels."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

import cv2
import numpy as np
import yaml
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.core.files import read_text
from cranepilot.core.settings import validate

_COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,)}
_UNDISTORT_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-4)
_NUDGE = 1e-5

Coordinate = TypeVar("Coordinate", float, Floats)


@dataclass(frozen=True, eq=False)
class Lens:
    size_px: tuple[int, int]
    matrix: Floats
    distortion: Floats  # OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6

    @cached_property
    def focal_px(self) -> float:
        return float(np.sqrt(self.matrix[0, 0] * self.matrix[1, 1]))

    def pixel(self, x: Coordinate, y: Coordinate) -> tuple[Coordinate, Coordinate]:
        """Where the ray (x/z, y/z) falls in the image."""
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
        return self._ray(*self._undistorted(pixel).ravel().tolist())

    def rays(self, pixels: ArrayLike) -> Floats:
        return np.column_stack(self._ray(*self._undistorted(pixels).reshape(-1, 2).T)).reshape(np.shape(pixels))

    def shows(self, rays: Floats, pixels: Floats) -> NDArray[np.bool_]:
        """Which rays are in the picture, given the pixels that they fall on."""
        inside = ((pixels >= 0) & (pixels <= np.subtract(self.size_px, 1))).all(axis=-1)
        # Far outside the field of view, the distortion polynomial folds rays back into the picture.
        shown: NDArray[np.bool_] = inside & (np.square(rays).sum(axis=-1) <= self.widest_ray_squared)
        return shown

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

    @cached_property
    def widest_ray_squared(self) -> float:
        width, height = self.size_px
        return float(np.square(self.rays([[0, 0], [width, 0], [0, height], [width, height]])).sum(axis=1).max())


class _Numbers(BaseModel):
    data: list[FiniteFloat]


class _CameraInfo(BaseModel):
    image_width: Annotated[int, Field(gt=0, le=16384)]
    image_height: Annotated[int, Field(gt=0, le=16384)]
    camera_matrix: _Numbers
    distortion_model: Literal["plumb_bob", "rational_polynomial"]
    distortion_coefficients: _Numbers

    @model_validator(mode="after")
    def _is_a_lens(self) -> Self:
        matrix = self.camera_matrix.data
        if len(matrix) != 9 or min(matrix[0], matrix[4]) <= 0 or matrix[6:] != [0, 0, 1]:
            raise ValueError("camera_matrix: data should be [fx, 0, cx, 0, fy, cy, 0, 0, 1] with fx and fy above 0")
        counts = _COEFFICIENT_COUNTS[self.distortion_model]
        if len(self.distortion_coefficients.data) not in counts:
            raise ValueError(f"distortion_coefficients: {self.distortion_model} takes {counts[-1]} numbers")
        return self


def read_lens(path: Path) -> Lens:
    """Read a ROS camera_info YAML file."""
    try:
        content = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    info = validate(_CameraInfo, content, path)
    coefficients = info.distortion_coefficients.data
    return Lens(
        (info.image_width, info.image_height),
        np.reshape(info.camera_matrix.data, (3, 3)),
        np.pad(coefficients, (0, 8 - len(coefficients))),
    )
