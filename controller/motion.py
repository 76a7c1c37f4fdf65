"""How the estimator expects the spreader to move: what such a model holds, and the one for drives that tell nothing."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from cranepilot.controller.planners.planner import SWAYING, Sway
from cranepilot.core.arrays import Floats
from cranepilot.vision.lockholes.geometry import PITCH, POSE_SIZE, SHAPE_SIGMAS, Z

# Every model has this many states. Three each are for x, y and yaw: the spreader's place from the target, its rate,
# and the push that changes that rate unannounced. Five are the container's shape. The others are the model's own.
CORE = 19
PLACE, RATE, PUSH, SHAPE = slice(0, 3), slice(3, 6), slice(9, 12), slice(13, 18)
SHAPE_WANDER = (5e-5, 2e-4, 0, 0, 1e-3)  # the spreader rocks on its ropes
IDENTITY = np.eye(CORE)


class Moment(NamedTuple):
    """The core states at one time."""

    time_s: float
    core: list[float]
    drives: Sequence[float]  # their positions
    transition: Floats = IDENTITY  # the core's derivatives by that of the moment which it was carried from


class Motion(Protocol):
    mixing: int  # only this many of the first states depend on others as time passes
    first_sigmas: Floats
    wander: Floats  # how far each state strays in a second

    def first(self, pose: Floats, time_s: float) -> Floats:
        """The core states of a first fix."""

    def carried(self, core: list[float], from_s: float, to_s: float) -> Moment:
        """To a nearby time, earlier or later."""

    def pose(self, moment: Moment) -> tuple[Floats, Floats]:
        """The pose vector, and its derivatives by the moment's core states."""

    def pose_rate(self, moment: Moment, by_core: Floats) -> Floats: ...

    def sway(self, moment: Moment) -> Sway | None: ...


_HEIGHT, _CLIMB, _CLIMB_PUSH = 6, 7, 8
_RATE_BY_CORE = np.zeros((CORE, CORE))
_RATE_BY_CORE[PLACE, RATE] = _RATE_BY_CORE[RATE, PUSH] = np.eye(3)
_RATE_BY_CORE[_HEIGHT, _CLIMB] = _RATE_BY_CORE[_CLIMB, _CLIMB_PUSH] = 1
_PUSH_BY_CORE = _RATE_BY_CORE @ _RATE_BY_CORE
_POSE_BY_CORE = np.zeros((POSE_SIZE, CORE))
_POSE_BY_CORE[SWAYING, PLACE], _POSE_BY_CORE[Z, _HEIGHT] = -np.eye(3), -1
_POSE_BY_CORE[PITCH:, SHAPE] = np.eye(POSE_SIZE - PITCH)


class FreeMotion:
    """A person drives and the PLC reports no drives, so all that is known is that speeds change smoothly."""

    mixing = _CLIMB + 1
    first_sigmas = np.array([0.05, 0.05, 0.01, 0.4, 0.4, 0.01, 0.2, 0.6, 0.3, 0.2, 0.2, 0.01, 0, *SHAPE_SIGMAS, 0])
    wander = np.array([0, 0, 0, 5e-3, 5e-3, 3e-4, 1.5e-3, 0.05, 0.5, 0.1, 0.15, 5e-3, 0, *SHAPE_WANDER, 0])

    def first(self, pose: Floats, time_s: float) -> Floats:
        core = np.zeros(CORE)
        core[PLACE], core[_HEIGHT] = -pose[SWAYING], -pose[Z]
        return core

    def carried(self, core: list[float], from_s: float, to_s: float) -> Moment:
        step_s = to_s - from_s
        transition = IDENTITY + step_s * _RATE_BY_CORE + step_s**2 / 2 * _PUSH_BY_CORE
        return Moment(to_s, transition.dot(core).tolist(), (), transition)

    def pose(self, moment: Moment) -> tuple[Floats, Floats]:
        return _POSE_BY_CORE.dot(moment.core), _POSE_BY_CORE

    def pose_rate(self, moment: Moment, by_core: Floats) -> Floats:
        rate: Floats = by_core.dot(_RATE_BY_CORE.dot(moment.core))
        return rate

    def sway(self, moment: Moment) -> None:
        """Nothing tells the swing from the drives' travel."""
