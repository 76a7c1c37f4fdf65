"""A pilot for move after move. A move begins only when the PLC asks anew, so nothing restarts by itself."""

from cranepilot.controller.cue import Cue
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.machine import FINAL
from cranepilot.controller.pilot import Pilot
from cranepilot.controller.planners.mpc import MpcPlanner
from cranepilot.controller.planners.planner import MakePlanner
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Inputs, Tick
from cranepilot.core.arrays import Floats
from cranepilot.hal.messages import Command, Job, Quality, State, Status
from cranepilot.vision.rig import Rig

_SHOWN_S = 1.0  # an ending stays on the wire for this long, unless the next move is asked for sooner


class Service:
    """Takes a `Pilot`'s place in the loop."""

    def __init__(
        self, rig: Rig, settings: PilotSettings, make_planner: MakePlanner = MpcPlanner, released: bool = False
    ) -> None:
        """`released` says that a request standing now is known to be new."""
        self._rig, self._settings, self._make_planner = rig, settings, make_planner
        self._pilot = Pilot(rig, settings, make_planner)
        self._auto = settings.mode == "auto"
        # Whether the PLC has been heard not asking, since this program started or the last move ended.
        self._released = released or not self._auto
        self._ending: Tick | None = None
        self._job = Job.NONE
        self._stopping = False
        self._said: Event | None = None

    @property
    def size_ft(self) -> int | None:
        return self._pilot.size_ft

    @property
    def least_depth_m(self) -> float:
        return self._pilot.least_depth_m

    @property
    def wants_photo(self) -> bool:
        return self._pilot.wants_photo

    def predict(self, time_s: float) -> Floats | None:
        return self._pilot.predict(time_s)

    def stop(self) -> None:
        """From the next tick on, command nothing and say why."""
        self._stopping = True

    def step(self, inputs: Inputs) -> Tick:
        if self._stopping:
            return self._standing_by(inputs, State.FAULT, Event.SHUTTING_DOWN)
        status = inputs.status.message if inputs.status else None
        # Consent that drops for an emergency stop or the like does not show that the operator let go.
        overruled = self._auto and status is not None and status.taken_over
        asking = self._auto and status is not None and status.consent and status.job is not Job.NONE and not overruled
        if status and (not asking or self._follows_on(status)):
            self._released = not overruled
        if self._ending and self._released and (asking or inputs.time_s - self._ending.time_s > _SHOWN_S):
            self._pilot, self._ending = Pilot(self._rig, self._settings, self._make_planner), None
        if asking and not (self._released or self._ending):
            return self._standing_by(inputs, State.IDLE, Event.ASK_ANEW)
        self._said, tick = None, self._pilot.step(inputs)
        if status and not self._ending:
            self._job = status.job
        if tick.state in FINAL and not self._ending:
            self._ending, self._released = tick, status is not None and not (asking or overruled)
        return tick

    def _follows_on(self, status: Status) -> bool:
        """After a job that was done, another job is a new request, as when a carry follows a lift."""
        return self._ending is not None and self._ending.state is State.DONE and status.job is not self._job

    def _standing_by(self, inputs: Inputs, state: State, event: Event) -> Tick:
        notice = Notice(event)
        began, self._said = (notice,) if event is not self._said else (), event
        command, cue = Command(state=state, event=event), Cue(automatic=self._auto)
        return Tick(inputs, state, Quality.NONE, None, None, (), began, notice.text, command, (notice,), cue)
