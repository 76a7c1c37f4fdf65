"""The swing on a rope whose length the PLC does not send. It changes with each tier, so many lengths are tried."""

import math
from collections.abc import Sequence

from cranepilot.controller.estimator import Estimate
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.swing import SwingObserver, Swings

_LENGTHS_M, _RATIO = (4.0, 45.0), 1.25  # at touchdown
_SHORTEST_M = 1.0
_RECENT_SHARE, _KEPT_SHARE = 0.1, 0.998  # in each tick: half a second, and 25 s
_NOISE_M = 0.001
_HEAD_START = 1.0  # of the usual length, for each step away from it


class _Guess:
    """One length, watched both as if the drives stood still and as if the arrows were obeyed."""

    def __init__(self, length_m: float, handicap: float, offset: Sequence[float], now_s: float) -> None:
        self.length_m, self._handicap, self._surprise = length_m, handicap, 0.0
        self._observers = SwingObserver(offset, now_s), SwingObserver(offset, now_s)
        self._misses_m2 = [[0.0, 0.0], [0.0, 0.0]]  # for x and y, by observer
        self.swings: tuple[Swings, Swings] = (), ()

    @property
    def doubt(self) -> float:
        return self._handicap + self._surprise

    def update(self, offset: Sequence[float], radps: Sequence[float], now_s: float, speeds: Sequence[float]) -> None:
        plain, obedient = self._observers
        self.swings = plain.update(offset, radps, now_s), obedient.update(offset, radps, now_s, speeds)
        if not self.swings[0]:
            return
        self._surprise *= _KEPT_SHARE
        for axis, misses_m2 in enumerate(self._misses_m2):
            for index, observer in enumerate(self._observers):
                misses_m2[index] += _RECENT_SHARE * (observer.misses[axis] ** 2 - misses_m2[index])
            # The logarithm keeps a jog that nobody asked for from outweighing the quiet seconds.
            self._surprise += math.log1p(min(misses_m2) / _NOISE_M**2)


class Ropes:
    def __init__(self, settings: PilotSettings, size_ft: int, offset: Sequence[float], now_s: float) -> None:
        self._crane, self._size_ft, usual_m = settings.crane, size_ft, settings.cue.rope_m
        least, most = (round(math.log(length_m / usual_m, _RATIO)) for length_m in _LENGTHS_M)
        self._guesses = [
            _Guess(usual_m * _RATIO**step, _HEAD_START * abs(step), offset, now_s)
            for step in range(min(least, 0), max(most, 0) + 1)
        ]

    def update(self, estimate: Estimate, rope_m: float, now_s: float, speeds: Sequence[float]) -> tuple[Swings, Swings]:
        """As the cameras show them, and as they are if the drives run at `speeds`. An unknown `rope_m` is 0."""
        guesses = self._guesses[:1] if rope_m else self._guesses
        for guess in guesses:
            length_m = rope_m or max(guess.length_m - estimate.gap_m, _SHORTEST_M)
            guess.update(estimate.offset.planar, self._crane.sway_radps(length_m, self._size_ft), now_s, speeds)
        return min(guesses, key=lambda guess: guess.doubt).swings
