"""The sensor that looks down from the trolley at a marker on the headblock."""

import math
from collections import deque

import numpy as np

from cranepilot.sim.physics.site import Site

_DELAY_S = 0.06
_ROUNDING_S = 1e-6
_SIGMAS = (0.003, 0.003, math.radians(0.03))


class SwaySensor:
    def __init__(self, site: Site) -> None:
        self._biases, self._rng = site.sway_biases, np.random.default_rng(site.sway_seed)
        self._truths: deque[tuple[float, float, float, float]] = deque()

    def watch(self, time_s: float, x_m: float, y_m: float, yaw_rad: float) -> None:
        """Call after every physics step while a box is locked on."""
        truths = self._truths
        truths.append((time_s, x_m, y_m, yaw_rad))
        while len(truths) > 1 and truths[1][0] < time_s - _DELAY_S + _ROUNDING_S:
            truths.popleft()

    def read(self) -> list[float]:
        parts = zip(self._truths[0][1:], self._biases, _SIGMAS, self._rng.standard_normal(3).tolist(), strict=True)
        return [truth + bias + sigma * noise for truth, bias, sigma, noise in parts]
