"""Rigid transforms as 4 × 4 matrices. A name reads `a_from_b`: it takes points in frame b to frame a."""

import math

import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Floats


def transform(position_m: ArrayLike = (0.0, 0.0, 0.0), rotation: ArrayLike | None = None) -> Floats:
    matrix = np.eye(4)
    matrix[:3, 3] = position_m
    if rotation is not None:
        matrix[:3, :3] = rotation
    return matrix


def rotation_zyx(yaw_rad: float, pitch_rad: float = 0.0, roll_rad: float = 0.0) -> Floats:
    """Roll about x, then pitch about y, then yaw about z."""
    cy, sy = math.cos(yaw_rad), math.sin(yaw_rad)
    cp, sp = math.cos(pitch_rad), math.sin(pitch_rad)
    cr, sr = math.cos(roll_rad), math.sin(roll_rad)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def yaw_of(a_from_b: Floats) -> float:
    return math.atan2(a_from_b[1, 0], a_from_b[0, 0])


def invert(a_from_b: Floats) -> Floats:
    rotation = a_from_b[:3, :3].T
    return transform(-rotation @ a_from_b[:3, 3], rotation)


def apply(a_from_b: Floats, points_in_b: ArrayLike) -> Floats:
    """Transform one point, or an array with xyz on its last axis."""
    points_in_a: Floats = np.asarray(points_in_b) @ a_from_b[:3, :3].T + a_from_b[:3, 3]
    return points_in_a


def looking_at(eye_m: Floats, aim_m: Floats, up: ArrayLike) -> Floats:
    """The pose of an optical frame (x right, y down, z forward) at `eye_m`."""
    forward = (aim_m - eye_m) / np.linalg.norm(aim_m - eye_m)
    right = np.cross(forward, np.asarray(up))
    right /= np.linalg.norm(right)
    return transform(eye_m, np.column_stack([right, np.cross(forward, right), forward]))
