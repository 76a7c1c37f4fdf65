"""What takes the pilot's place while a person drives the steps of a calibration. It commands nothing."""

from dataclasses import replace
from functools import partial

from cranepilot.controller.crane import Crane
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.mounts.steps import Checklist
from cranepilot.controller.tick import Inputs, Tick
from cranepilot.hal.messages import Command, Quality, State
from cranepilot.vision.rig import ROUGH_SIGMA_M, ROUGH_SIGMA_RAD, Rig

_NOTICE = Notice(Event.CALIBRATING)


def roughly(rig: Rig) -> Rig:
    rough = partial(replace, position_sigma_m=ROUGH_SIGMA_M, rotation_sigma_rad=ROUGH_SIGMA_RAD)
    return {name: rough(camera) for name, camera in rig.items()}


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
