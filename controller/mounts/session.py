"""What takes the pilot's place while a person drives the steps of a calibration. It commands nothing."""

import math
from dataclasses import replace

from cranepilot.controller.crane import Crane
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.mounts.steps import Checklist
from cranepilot.controller.tick import Inputs, Tick
from cranepilot.hal.messages import Command, Quality, State
from cranepilot.vision.rig import Rig

# One sigma on each axis, for mounts from a tape measure and a spirit level.
ROUGH_M, ROUGH_RAD = 0.025, math.radians(2)
_NOTICE = Notice(Event.CALIBRATING)


def roughly(rig: Rig) -> Rig:
    return {name: replace(each, position_sigma_m=ROUGH_M, rotation_sigma_rad=ROUGH_RAD) for name, each in rig.items()}


class Session:
    """A `Stepper`."""

    least_depth_m, wants_photo = 0.0, False

    def __init__(self, rig: Rig, crane: Crane, skew: bool) -> None:
        self.checklist = Checklist(rig, crane, skew)
        self._began: tuple[Notice, ...] = (_NOTICE,)

    @property
    def size_ft(self) -> int | None:
        return self.checklist.size_ft or None

    def predict(self, time_s: float) -> None:
        """A `Follower` makes its own predictions."""

    def step(self, inputs: Inputs) -> Tick:
        self.checklist.note(inputs)
        began, self._began = self._began, ()
        command = Command(event=Event.CALIBRATING)
        return Tick(inputs, State.IDLE, Quality.NONE, None, None, (), began, "", command, (_NOTICE,))
