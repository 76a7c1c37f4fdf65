"""The sensor that looks down from the trolley at a marker on the headblock."""

import math
from collections import deque

import numpy as np

from cranepilot.sim.physics.site import Site

_DELAY_S = 0.06
_SIGMAS = (0.003, 0.003, math.radians(0.03))


class SwaySensor:
    def __init__(self, site: Site, step_s: float) -> None:
        self._biases, self._rng = site.sway_biases, np.random.default_rng(site.sway_seed)
        self._truths: deque[tuple[float, float, float]] = deque(maxlen=round(_DELAY_S / step_s) + 1)

    def watch(self, x_m: float, y_m: float, yaw_rad: float) -> None:
        """Call after every physics step while a box is locked on."""
        self._truths.append((x_m, y_m, yaw_rad))

    def read(self) -> list[float]:
        reading: list[float] = (self._rng.normal(self._biases, _SIGMAS) + self._truths[0]).tolist()
        return reading
