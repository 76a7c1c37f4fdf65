"""What the operator is shown: one piece of advice, an arrow for each axis, and where the swing will carry the load."""

import cmath
import math
from dataclasses import dataclass

from cranepilot.controller.swing import Swings
from cranepilot.hal.messages import ALL_PINS, Advice, Command, Locks, Quality, State, Status

Arrows = tuple[int, int, int]
NO_ARROWS: Arrows = (0, 0, 0)
_PATH_POINTS = 12
_LOWERING_MPS = 0.05


@dataclass(frozen=True)
class Cue:
    """All is in the spreader frame and has the offset's sign: move or turn the spreader this way."""

    advice: Advice = Advice.NONE
    arrows: Arrows = NO_ARROWS  # x, y and yaw, each from -2 to 2: 1 is creep, and 2 is move
    settle: tuple[float, float, float] | None = None  # the offset once the swing has died: x_m, y_m and yaw_rad
    swing_m: tuple[float, float] | None = None  # the sway's amplitude in x and y
    swing_phase_rad: tuple[float, float] = (0.0, 0.0)  # the offset is settle + swing * cos(phase), and the phase grows
    automatic: bool = False  # the pilot drives: the advice tells what it is doing, and asks nothing of a person

    @property
    def path_m(self) -> tuple[tuple[float, float], ...]:
        """The offset's x and y over the next half swing if the drives stand still, starting now."""
        if self.settle is None or self.swing_m is None:
            return ()
        (x_m, y_m, _), (x_swing_m, y_swing_m), (x_rad, y_rad) = self.settle, self.swing_m, self.swing_phase_rad
        turns_rad = (math.pi * point / (_PATH_POINTS - 1) for point in range(_PATH_POINTS))
        return tuple(
            (x_m + x_swing_m * math.cos(x_rad + turn_rad), y_m + y_swing_m * math.cos(y_rad + turn_rad))
            for turn_rad in turns_rad
        )


def cue_of(advice: Advice, swings: Swings, arrows: Arrows = NO_ARROWS, automatic: bool = False) -> Cue:
    if not swings:
        return Cue(advice, automatic=automatic)
    x, y, yaw = swings
    (x_m, x_rad), (y_m, y_rad) = cmath.polar(x.phasor), cmath.polar(y.phasor)
    return Cue(advice, arrows, (x.settle, y.settle, yaw.settle), (x_m, y_m), (x_rad, y_rad), automatic)


def described(command: Command, status: Status | None, sinking: bool, swings: Swings) -> Cue:
    """What the pilot is doing in auto mode. A stick that moves takes the crane over, so there are no arrows."""
    state, advice = command.state, Advice.NONE
    if state is State.RETREAT:
        advice = Advice.RAISE
    elif state in (State.TRIAL, State.HOIST, State.TRAVEL):
        advice = Advice.CARRYING
    elif status and state in (State.LAND, State.LOCK, State.UNLOCK, State.DONE) and status.landed_pins == ALL_PINS:
        advice = Advice.LANDED
    elif status and state is State.DONE and status.locks is Locks.LOCKED:
        advice = Advice.CARRYING
    elif state is State.LAND or sinking:
        advice = Advice.ALIGNED if command.quality is Quality.MEASURED else Advice.BLIND
    elif state in (State.ACQUIRE, State.ALIGN, State.DESCEND):
        advice = Advice.LOWER if command.hoist_mps < -_LOWERING_MPS else Advice.WAIT
    return cue_of(advice, swings, automatic=True)
