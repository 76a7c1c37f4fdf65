"""All that the pilot believes about where the spreader is, from whichever sensors the stage of the move allows."""

from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.gusts import GustGauge
from cranepilot.controller.hanging import Hanging
from cranepilot.controller.motion import FreeMotion
from cranepilot.controller.pendulum import Pendulums
from cranepilot.controller.planners.planner import Sway
from cranepilot.controller.room import Room
from cranepilot.controller.task import Load, Task
from cranepilot.controller.tick import Inputs
from cranepilot.controller.track import Track
from cranepilot.controller.transit import Transit
from cranepilot.hal.messages import Job, Quality, State, Status
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.rig import Rig

WATCHING = (State.ACQUIRE, State.ALIGN, State.DESCEND, State.LAND, State.HOLD)
IN_TRANSIT = (State.TRIAL, State.HOIST, State.TRAVEL)
_CLOSE_SET_M = 0.3  # with more room than this, the sway sensor shows a lean that matters
_GAUGE_BELOW_M = 0.6


class Senses:
    def __init__(self, rig: Rig, task: Task, status: Status, drives: DriveHistory) -> None:
        self._rig, self._task, self._drives = rig, task, drives
        load = Load.weighed(status, task.settings.crane) if task.stacking else None
        motion = Pendulums(task.settings.crane, task.size_ft, load, drives) if task.drives_report else FreeMotion()
        self.track = Track(HoleGeometry(rig, task.size_ft), task.settings, motion, load)
        self.gauge, self.hanging = GustGauge(), Hanging()
        self.room = Room(rig, status, load.height_m if load else 0.0, self.gauge)
        self.transit: Transit | None = None
        self.sway: Sway | None = None  # from the target, or in transit from the goal
        self.close_set = task.job is Job.LIFT and 0 < status.neighbour_gap_m < _CLOSE_SET_M

    def update(self, inputs: Inputs, state: State) -> list[Sighting]:
        """Returns the sightings that it believed."""
        received, track, believed = inputs.status, self.track, []
        to_slot = state is State.TRAVEL
        if state not in IN_TRANSIT or (self.transit and self.transit.to_slot != to_slot):
            self.transit = None
        # Once a pin is down, the spreader is no longer a pendulum.
        if received and (received.message.landed_pins or self._task.misfit(received.message)):
            received = None
        if received and state in WATCHING and not self._task.has_no_advice(received.message):
            believed = track.update(inputs.observation, received, inputs.time_s)
        else:
            track.forget()
        self.sway = track.estimate.sway if track.estimate else None
        if received and self._task.settings.mode == "advisory" and not self.room.is_as_told(received.message):
            self.room = Room(self._rig, received.message, 0.0, self.gauge)  # one pilot sees many boxes
        if inputs.status and self._task.settings.mode == "advisory":
            self.hanging.watch(inputs.status.message, track, inputs.time_s)
        if state is State.ACQUIRE:
            self.gauge.restart()
        elif self.close_set or self.room.height_m:
            self._gauge_gusts(inputs.time_s)
        self.room.watch(track.estimate.offset if track.estimate else None, inputs.time_s)
        if received and state in IN_TRANSIT:
            settings = self._task.settings
            self.transit = self.transit or Transit(received, settings, self._drives, track.geometry, to_slot)
            self.sway = self.transit.update(received, inputs.time_s)
        return believed

    def _gauge_gusts(self, now_s: float) -> None:
        track, estimate = self.track, self.track.estimate
        watched = track.quality is Quality.MEASURED or track.load
        if watched and self.sway and estimate and estimate.gap_m < self.room.height_m + _GAUGE_BELOW_M:
            self.gauge.watch(self.sway.rest[:2] - self._drives.positions(now_s)[:2])

    def sway_silent_s(self, now_s: float) -> float:
        """For how long the sway sensor has been needed and not believed."""
        if self.transit:
            return now_s - self.transit.sway_believed_s
        return now_s - self.track.sway_believed_s if self.track.load and self.track.estimate else 0.0
