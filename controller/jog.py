"""One axis's arrow. It asks for few and plain jogs, each timed so that the swing ends smaller than it began."""

import math
from collections import deque

from cranepilot.controller.settings import TICK_S
from cranepilot.controller.swing import Swing

# A jog takes the place of rest to the target, less these shares of the offset and of the way that it is swinging.
_FOLLOW_SHARE, _BRAKE_SHARE = 0.5, 0.35
_WORTH_SHARE = 0.3  # of the furthest that the offset will get: a smaller correction is not worth an arrow
_SHORTEST_S, _PAUSE_S, _HOLDS_OUT_S = 0.3, 0.8, 6.0
_MOVE_FROM_S, _MOVE_UNTIL_S = 2.5, 1.5  # how long the way would take on the second notch
_FASTER_SHARES = (1.1, 3.0)  # of the creep's setting: the least and the most that is learnt


class CreepGauge:
    """A first notch that is faster than its setting would make every jog overshoot, so it is measured."""

    def __init__(self, setting: float) -> None:
        self._setting = self.speed = setting
        self._arrow, self._way, self._peak = 0, 0, 0.0

    def watch(self, arrow: int, drive_speed: float) -> None:
        if arrow and arrow != self._arrow:
            if self._peak > self._setting / 2:
                self.speed = self._believed(self._peak)
            # Only a creep that starts from rest tells anything.
            self._way, self._peak = arrow if abs(arrow) == 1 and arrow * drive_speed < self._setting / 2 else 0, 0.0
        self._arrow, self._peak = arrow, max(self._peak, self._way * drive_speed)
        self.speed = max(self.speed, self._believed(self._peak))

    def _believed(self, peak: float) -> float:
        least, most = (share * self._setting for share in _FASTER_SHARES)
        return min(peak, most) if peak > least else self._setting


class Jog:
    def __init__(self, creep: float, move: float, close_enough: float, late_s: float) -> None:
        """`creep` and `move` are the notches' speeds, and `late_s` the time from an arrow until the drive moves."""
        self._creep, self._move, self._close_enough = CreepGauge(creep), move, close_enough
        # The speeds that have been asked for and have yet to happen, one for each tick.
        self._coming = deque([0.0] * (ticks := max(1, round(late_s / TICK_S))), maxlen=ticks)
        self._changed_s = -math.inf
        self.arrow = 0
        self.catching = False  # whether the arrow is there for the swing's sake

    @property
    def busy(self) -> bool:
        return any(self._coming)

    @property
    def speed(self) -> float:
        """What the drive does now, if the arrows are obeyed."""
        return self._coming[0]

    def step(self, swing: Swing | None, drive_speed: float, now_s: float) -> None:
        """Call once a tick, with no swing if no arrow may show. An unknown `drive_speed` is 0."""
        arrow = self._arrow(swing, now_s - self._changed_s + TICK_S / 2) if swing else 0
        if (arrow == 0) != (self.arrow == 0):
            self._changed_s, self.catching = now_s, swing is not None and abs(swing.phasor) > abs(swing.settle)
        self._creep.watch(arrow, drive_speed)
        self.arrow = arrow
        self.catching = swing is not None and arrow != 0 and (self.catching or arrow * swing.settle < 0)
        self._coming.append(math.copysign((0.0, self._creep.speed, self._move)[abs(arrow)], arrow))

    def _arrow(self, swing: Swing, shown_s: float) -> int:
        for speed in self._coming:
            swing = swing.after(TICK_S, speed * TICK_S)
        travel = swing.settle - _FOLLOW_SHARE * swing.offset - _BRAKE_SHARE * swing.phasor.imag
        furthest, creep, move = abs(swing.settle) + abs(swing.phasor), self._creep.speed, self._move
        if self.arrow:
            if travel * self.arrow <= 0 and shown_s > _SHORTEST_S:
                return 0
            way = 1 if self.arrow > 0 else -1
            return self.arrow if way * swing.settle > _MOVE_UNTIL_S * move else way
        # It holds out for the moment at which even the shortest jog does not overshoot, but not for ever.
        worth = max(_WORTH_SHARE * furthest, _SHORTEST_S * creep * max(0.55, 1.2 - shown_s / _HOLDS_OUT_S))
        if shown_s < _PAUSE_S or furthest < self._close_enough or abs(travel) < worth:
            return 0
        way = 1 if travel > 0 else -1
        return 2 * way if way * swing.settle > _MOVE_FROM_S * move else way
