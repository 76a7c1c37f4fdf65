"""All that the pilot believes about where the spreader is, from whichever sensors the stage of the move allows."""

from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.planners.planner import Sway
from cranepilot.controller.room import Room
from cranepilot.controller.task import Load, Task
from cranepilot.controller.tick import Inputs
from cranepilot.controller.track import Track
from cranepilot.controller.transit import Transit
from cranepilot.hal.messages import State, Status
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.rig import Rig

WATCHING = (State.ACQUIRE, State.ALIGN, State.DESCEND, State.LAND, State.HOLD)
IN_TRANSIT = (State.HOIST, State.TRAVEL)


class Senses:
    def __init__(self, rig: Rig, task: Task, status: Status, drives: DriveHistory) -> None:
        self._task, self._drives = task, drives
        load = Load.weighed(status, task.settings.crane) if task.stacking else None
        self.track = Track(HoleGeometry(rig, task.size_ft), task.settings, drives, load)
        self.room = Room(rig, status, load.height_m if load else 0.0)
        self.transit: Transit | None = None
        self.sway: Sway | None = None  # from the target, or in transit from the goal
        self._state = State.IDLE

    def update(self, inputs: Inputs, state: State) -> list[Sighting]:
        """Returns the sightings that it believed."""
        received, track, believed = inputs.status, self.track, []
        if state is not self._state:
            self._state, self.transit = state, None
        # Once a pin is down, the spreader is no longer a pendulum.
        if received and (received.message.landed_pins or self._task.misfit(received.message)):
            received = None
        if received and state in WATCHING:
            believed = track.update(inputs.observation, received, inputs.time_s)
        else:
            track.forget()
        self.sway = track.estimate.sway if track.estimate else None
        self.room.watch(track.estimate.offset if track.estimate else None, inputs.time_s)
        if received and state in IN_TRANSIT:
            settings, to_slot = self._task.settings, state is State.TRAVEL
            self.transit = self.transit or Transit(received, settings, self._drives, track.geometry, to_slot)
            self.sway = self.transit.update(received, inputs.time_s)
        return believed

    def sway_silent_s(self, now_s: float) -> float:
        """For how long the sway sensor has been needed and not believed."""
        if self.transit:
            return now_s - self.transit.sway_believed_s
        return now_s - self.track.sway_believed_s if self.track.load and self.track.estimate else 0.0
