"""A speed-controlled drive with a lag and limits."""

import math
from dataclasses import dataclass


@dataclass
class Drive:
    """In metres or in radians."""

    position: float
    top_speed: float
    top_acceleration: float
    lag_s: float
    travel: float = math.inf  # end stops, either side of zero
    speed: float = 0.0

    def step(self, set_point: float, step_s: float) -> None:
        change = (_within(set_point, self.top_speed) - self.speed) * -math.expm1(-step_s / self.lag_s)
        self.speed += _within(change, self.top_acceleration * step_s)
        self.position += self.speed * step_s
        if abs(self.position) > self.travel:
            self.position, self.speed = _within(self.position, self.travel), 0.0


def _within(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
