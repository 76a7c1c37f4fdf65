"""What comes of the arrows: whether a drive answers them at all, and whether they feed the swing."""

import math

from cranepilot.controller.settings import TICK_S
from cranepilot.controller.swing import Swing

_FUTILE_AFTER_S = 4.0
_ANSWER_S = 0.7  # of creep: the least travel that counts as an answer
_SMOOTHING = 0.1
_RESTS_S = 10.0

_SPELL_S = 7.0  # about one swing
_GROWN, _HARMLESS_M, _STEADIED = 1.3, 0.08, 0.5
_GROWING_SPELLS = 2  # travelling to the box stirs up one


class Answer:
    """One axis. A drive may be missing or at its end stop, or the person may be busy with another lever."""

    def __init__(self, creep: float) -> None:
        self._least = _ANSWER_S * creep
        self._settle = self._from = self._asked_s = 0.0
        self._futile_s: float | None = None  # for how long

    @property
    def futile(self) -> bool:
        return self._futile_s is not None

    @property
    def resting(self) -> bool:
        """A futile arrow is offered again now and then."""
        return self._futile_s is not None and self._futile_s % (_RESTS_S + _FUTILE_AFTER_S) < _RESTS_S

    def watch(self, arrow: int, settle: float) -> None:
        self._settle += _SMOOTHING * (settle - self._settle)
        if abs(self._settle - self._from) > self._least:
            self._from, self._asked_s, self._futile_s = self._settle, 0.0, None
        if self._futile_s is not None:
            self._futile_s += TICK_S
        elif arrow:
            self._asked_s = math.copysign(TICK_S, arrow) + (self._asked_s if arrow * self._asked_s > 0 else 0.0)
            self._futile_s = 0.0 if abs(self._asked_s) > _FUTILE_AFTER_S else None


class Growth:
    """One axis. Jogs that are timed for another rope, lever or person feed the swing that they should take out."""

    def __init__(self) -> None:
        self._sizes_m: list[float] = []
        self._ways: set[bool] = set()
        self._least_m, self._spells = math.inf, 0
        self.grown_m = 0.0  # the swing that the arrows were given up at, until it has been steadied

    def watch(self, arrow: int, swing: Swing, gust_m: float) -> None:
        """`gust_m` is the swing that the wind accounts for."""
        if arrow:
            self._ways.add(arrow > 0)
        if self._least_m == math.inf:
            self._least_m = abs(swing.phasor)
        self._sizes_m.append(abs(swing.phasor))
        if len(self._sizes_m) * TICK_S < _SPELL_S:
            return
        size_m, to_and_fro = sum(self._sizes_m) / len(self._sizes_m), len(self._ways) > 1
        self._sizes_m, self._ways, self._least_m = [], set(), min(self._least_m, size_m)
        grown = to_and_fro and size_m > max(_GROWN * self._least_m, _HARMLESS_M) + gust_m
        self._spells = self._spells + 1 if grown else 0
        if self._spells >= _GROWING_SPELLS:
            self.grown_m = size_m
        elif size_m < _STEADIED * self.grown_m:
            self.grown_m = 0.0
