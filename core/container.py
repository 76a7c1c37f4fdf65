"""ISO 668 and ISO 1161 geometry, in metres.

A container's frame has its origin midway between the four top lockholes, on the castings' top face, with x along
its length, y to the left and z up.
"""

import math

import numpy as np

from cranepilot.core.arrays import Floats

HOLE_SPACING_ALONG_M = {20: 5.853, 40: 11.985, 45: 13.509}
HOLE_SPACING_ACROSS_M = 2.259
HOLE_FROM_END_M = 0.1015
HOLE_FROM_SIDE_M = 0.089
WIDTH_M = 2.438
HEIGHT_M = 2.591
HIGH_CUBE_HEIGHT_M = 2.896
CASTING_SIZE_M = (0.178, 0.162, 0.118)
CASTING_TOP_PLATE_M = 0.0285
APERTURE_LENGTH_M = 0.1245
APERTURE_WIDTH_M = 0.0635
APERTURE_CHAMFER_M = 0.006

CORNER_NAMES = ("front_left", "front_right", "rear_left", "rear_right")
CORNER_SIGNS = np.array([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]])


def half_spacings_m(size_ft: int) -> tuple[float, float]:
    """The front left hole's x and y."""
    return HOLE_SPACING_ALONG_M[size_ft] / 2, HOLE_SPACING_ACROSS_M / 2


def hole_centres_m(size_ft: int, along_error_m: float = 0.0, across_error_m: float = 0.0) -> Floats:
    """The four lockholes in the container's frame, which are also the twistlocks in the spreader's."""
    centres = np.zeros((4, 3))
    spacing_m = (HOLE_SPACING_ALONG_M[size_ft] + along_error_m, HOLE_SPACING_ACROSS_M + across_error_m)
    centres[:, :2] = CORNER_SIGNS * spacing_m / 2
    return centres


def aperture_outline_m(
    length_m: float = APERTURE_LENGTH_M, width_m: float = APERTURE_WIDTH_M, points_per_arc: int = 7
) -> Floats:
    """A circle cut by two flats, counter-clockwise about the hole's centre, as (x, y) rows."""
    half_arc_rad = math.asin(width_m / length_m)
    angles_rad = np.linspace(-half_arc_rad, half_arc_rad, points_per_arc)
    arc = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)]) * length_m / 2
    return np.vstack([arc, -arc])
