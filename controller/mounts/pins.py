"""What the order of the landed pins says of a roof. Nothing else tells its tilt from the cameras' heights."""

import math

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.mounts.log import Log
from cranepilot.controller.mounts.path import Block
from cranepilot.controller.mounts.squares import Columns, rows
from cranepilot.core.arrays import Floats
from cranepilot.core.container import CORNER_SIGNS, half_spacings_m
from cranepilot.vision.lockholes.geometry import SHAPE_SIGMAS

_TRAVEL_M, _SIGMA_M = 0.004, 0.003
# A spreader on one corner rolls on its springy ropes, so the pins show roll far worse than pitch.
_LEAST_SIGMAS_RAD, _SIGMA_SHARES = (math.radians(0.02), math.radians(0.12)), (0.15, 0.3)


def pin_rows(log: Log, crane: Crane, height: int, tilts: Columns, state: Floats) -> Block:
    """On the spreader's height at `log.landed_hoist_m`, and on the roof's pitch and roll."""
    halves_m, pins_m = np.array(half_spacings_m(log.size_ft)), log.pin_hoists_m - log.landed_hoist_m
    # Once one side is down, the other hangs from its own ropes until it touches.
    spans_m = halves_m + crane.rope_points_m
    front_m, rear_m = pins_m.reshape(2, 2).max(axis=1)
    tilt = np.array([rear_m - front_m, pins_m @ CORNER_SIGNS[:, 1] / 2]) / spans_m
    tilt_sigmas = np.hypot(_LEAST_SIGMAS_RAD, np.multiply(_SIGMA_SHARES, tilt))
    # The first pin meets the highest casting while the spreader is still level.
    first = pins_m.argmax()
    rises_m, sigma_m = CORNER_SIGNS[first] * halves_m * [-1, 1], _SIGMA_M
    if log.pins_switch_as_one:
        tilt_sigmas, rises_m, sigma_m = SHAPE_SIGMAS[:2], np.zeros(2), 2 * _SIGMA_M
    sigmas = np.array([sigma_m, *tilt_sigmas])
    factors = np.array([[1, *-rises_m], [0, 1, 0], [0, 0, 1]]) / sigmas[:, None]
    block = rows(3, len(state), (np.append(height, tilts), factors))
    return block, block @ state - np.array([_TRAVEL_M - pins_m[first], *tilt]) / sigmas
