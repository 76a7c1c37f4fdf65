"""The three arrows over one container, less those that do no good."""

import math
from collections.abc import Sequence

from cranepilot.controller.cue import Arrows
from cranepilot.controller.effects import Answer, Growth
from cranepilot.controller.estimator import Estimate
from cranepilot.controller.jog import Jog
from cranepilot.controller.settings import CueSettings
from cranepilot.controller.swing import Swings

_CLOSE_ENOUGH_SHARES = (0.4, 0.4, 0.25)  # of each axis's tolerance
_GUST_SWINGS = 8.0  # the swing that the wind keeps up, in the estimator's typical throws
_YAW = 2
_DRIVES = ("the gantry", "the trolley", "the skew drive")


class Jogs:
    def __init__(self, cue: CueSettings, half_length_m: float, late_s: float) -> None:
        notches = [(cue.creep_mps, cue.move_mps)] * 2 + [(math.radians(cue.creep_degps), math.radians(cue.move_degps))]
        self._tolerances = cue.along_mm / 1000, cue.across_mm / 1000, cue.across_mm / 1000 / half_length_m
        self._jogs = [
            Jog(*speeds, share * tolerance, late_s)
            for speeds, share, tolerance in zip(notches, _CLOSE_ENOUGH_SHARES, self._tolerances, strict=True)
        ]
        self._answers, self._growths = [Answer(creep) for creep, _ in notches], (Growth(), Growth())

    @property
    def arrows(self) -> Arrows:
        x, y, yaw = (jog.arrow for jog in self._jogs)
        return x, y, yaw

    @property
    def speeds(self) -> list[float]:
        return [jog.speed for jog in self._jogs]

    @property
    def busy(self) -> bool:
        return any(jog.busy for jog in self._answered)

    @property
    def asking(self) -> bool:
        return any(jog.arrow for jog in self._answered)

    @property
    def _answered(self) -> list[Jog]:
        """A futile arrow that is offered again holds nothing up."""
        return [jog for jog, answer in zip(self._jogs, self._answers, strict=True) if not answer.futile]

    @property
    def catching(self) -> bool:
        return any(jog.catching for jog in self._jogs)

    @property
    def feed_the_swing(self) -> bool:
        return any(growth.grown_m for growth in self._growths)

    @property
    def futile_drives(self) -> Sequence[str]:
        return [drive for drive, answer in zip(_DRIVES, self._answers, strict=True) if answer.futile]

    def step(self, estimate: Estimate | None, swings: Swings, obeyed: Swings, now_s: float) -> None:
        """`swings` are as the sensors show them. `obeyed` is empty if no arrow may show."""
        sway = estimate.sway if estimate else None
        drive_speeds = sway.drive_speeds.tolist() if sway else (0.0, 0.0, 0.0)
        if estimate and swings:
            for answer, arrow, swing in zip(self._answers, self.arrows, swings, strict=True):
                answer.watch(arrow, swing.settle)
            for growth, arrow, swing in zip(self._growths, self.arrows, swings, strict=False):
                growth.watch(arrow, swing, _GUST_SWINGS * estimate.gust_m if sway else 0.0)
        for axis, jog in enumerate(self._jogs):
            shows = obeyed and not self.feed_the_swing and not self._is_dropped(axis, swings[axis].settle)
            jog.step(obeyed[axis] if shows else None, drive_speeds[axis], now_s)

    def _is_dropped(self, axis: int, settle: float) -> bool:
        """Every crane travels, so a person who has yet to set off keeps those arrows."""
        return self._answers[axis].resting and (axis == _YAW or abs(settle) < self._tolerances[axis])
