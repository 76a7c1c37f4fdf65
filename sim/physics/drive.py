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
        # Written out, as calls would double the time that this takes.
        top, most, before = self.top_speed, self.top_acceleration * step_s, self.speed
        wanted = top if set_point > top else -top if set_point < -top else set_point
        change = (before - wanted) * math.expm1(-step_s / self.lag_s)
        self.speed += most if change > most else -most if change < -most else change
        self.position += (before + self.speed) / 2 * step_s
        if abs(self.position) > self.travel:
            self.position, self.speed = math.copysign(self.travel, self.position), 0.0


@dataclass
class Wear:
    """What an old drive makes of a set-point: it hears it late, ignores a small one, and waits for its brake."""

    dead_band: float
    command_delay_s: float
    brake_delay_s: float
    _on_the_way: deque[tuple[float, float]] = field(default_factory=deque)  # when each arrives, and its value
    _time_s: float = 0.0
    _heard: float = 0.0
    _idle_s: float = math.inf
    _opening_s: float = 0.0

    def pass_on(self, set_point: float, step_s: float) -> float:
        self._on_the_way.append((self._time_s + self.command_delay_s, set_point))
        while self._on_the_way and self._on_the_way[0][0] < self._time_s + step_s / 2:
            _, self._heard = self._on_the_way.popleft()
        self._time_s += step_s
        asked = abs(self._heard) > self.dead_band
        if asked and self._idle_s > _BRAKE_CLOSES_AFTER_S:
            self._opening_s = self.brake_delay_s
        self._idle_s = 0.0 if asked else self._idle_s + step_s
        self._opening_s -= step_s
        return self._heard if asked and self._opening_s < 0 else 0.0
