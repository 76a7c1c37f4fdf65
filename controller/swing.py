"""One axis of the offset, split into where it will settle and how it swings about that."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from cranepilot.controller.planners.planner import Sway

_OBSERVER_RADPS = 2.5  # any quicker, and the cameras' noise would pass for travel
_OBSERVER_SETTLES_S = 2.0


class Swing(NamedTuple):
    """In metres or in radians, with the offset's sign."""

    settle: float
    phasor: complex  # the real part is the offset less `settle`; it turns counter-clockwise
    radps: float

    @property
    def offset(self) -> float:
        return self.settle + self.phasor.real

    @property
    def rate(self) -> float:
        return -self.radps * self.phasor.imag

    def after(self, time_s: float, travel: float = 0.0) -> Self:
        """The drive's `travel` must be brief. It moves the place of rest, and leaves the spreader behind."""
        return type(self)(self.settle - travel, (self.phasor + travel) * cmath.rect(1, self.radps * time_s), self.radps)


Swings = Sequence[Swing]  # x, y and yaw, or empty if unknown


def swings_of(offset: Sequence[float], sway: Sway) -> Swings:
    outs, rates, frequencies_radps = (
        (sway.rest - sway.place).tolist(),
        sway.rate.tolist(),
        sway.frequencies_radps.tolist(),
    )
    axes = zip(offset, outs, rates, frequencies_radps, strict=True)
    return [Swing(now - out, complex(out, rate / radps), radps) for now, out, rate, radps in axes]


class SwingObserver:
    """Where the drives do not report, the place of rest shows only in how the spreader is pulled towards it."""

    def __init__(self, offset: Sequence[float], now_s: float) -> None:
        self._swings = [Swing(now, 0j, 1.0) for now in offset]
        self._started_s = self._now_s = now_s
        self.misses = [0.0 for _ in offset]  # by how much it last failed to foresee each axis

    def update(
        self,
        offset: Sequence[float],
        frequencies_radps: Sequence[float],
        now_s: float,
        speeds: Sequence[float] = (0, 0, 0),
    ) -> Swings:
        """`speeds` are what the drives are taken to do. Empty until it has watched for long enough."""
        step_s, self._now_s = now_s - self._now_s, now_s
        axes = zip(self._swings, frequencies_radps, speeds, strict=True)
        foreseen = [Swing(*swing[:2], radps).after(step_s, speed * step_s) for swing, radps, speed in axes]
        self.misses = [seen - swing.offset for swing, seen in zip(foreseen, offset, strict=True)]
        self._swings = [_corrected(swing, miss, step_s) for swing, miss in zip(foreseen, self.misses, strict=True)]
        return self._swings if now_s - self._started_s >= _OBSERVER_SETTLES_S else ()


def _corrected(swing: Swing, miss: float, step_s: float) -> Swing:
    """Its three poles are a Butterworth filter's."""
    radps, error = swing.radps, miss * -math.expm1(-2 * _OBSERVER_RADPS * step_s)
    settle = swing.settle + error * (_OBSERVER_RADPS / radps) ** 2 / 2
    rate = swing.rate + error * (_OBSERVER_RADPS - radps**2 / (2 * _OBSERVER_RADPS))
    return Swing(settle, complex(swing.offset + error - settle, -rate / radps), radps)
