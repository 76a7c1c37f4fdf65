"""Speed-controlled drives with a lag and limits, and what age adds to them."""

import math
from collections import deque
from dataclasses import dataclass, field

_BRAKE_CLOSES_AFTER_S = 1.0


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


@dataclass
class Wear:
    """What an old drive makes of a set-point: it hears it late, ignores a small one, and waits for its brake."""

    dead_band: float
    command_delay_s: float
    brake_delay_s: float
    _on_the_way: deque[float] = field(default_factory=deque)
    _idle_s: float = math.inf
    _opening_s: float = 0.0

    def pass_on(self, set_point: float, step_s: float) -> float:
        self._on_the_way.append(set_point)
        heard = self._on_the_way.popleft() if (len(self._on_the_way) - 0.5) * step_s > self.command_delay_s else 0.0
        asked = abs(heard) > self.dead_band
        if asked and self._idle_s > _BRAKE_CLOSES_AFTER_S:
            self._opening_s = self.brake_delay_s
        self._idle_s = 0.0 if asked else self._idle_s + step_s
        self._opening_s -= step_s
        return heard if asked and self._opening_s < 0 else 0.0


def _within(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
