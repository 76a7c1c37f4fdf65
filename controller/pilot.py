"""The pilot of one move. A step has no I/O, clock or thread, so the same inputs always give the same ticks."""

from dataclasses import replace

from cranepilot.controller import hoist
from cranepilot.controller.adviser import Adviser
from cranepilot.controller.compensation import Compensated
from cranepilot.controller.cue import Cue, described
from cranepilot.controller.delay import AnswerDelay
from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.estimator import Offset
from cranepilot.controller.events import Action, Notice
from cranepilot.controller.machine import FINAL
from cranepilot.controller.planners.mpc import MpcPlanner
from cranepilot.controller.planners.planner import MakePlanner, Plan
from cranepilot.controller.safety import gate
from cranepilot.controller.senses import IN_TRANSIT, WATCHING, Senses
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.supervisor import Supervisor
from cranepilot.controller.task import Task, unslewed
from cranepilot.controller.tick import Inputs, Tick
from cranepilot.core.arrays import Floats
from cranepilot.hal.messages import STOPPED, Command, Quality, Speeds, State, Status
from cranepilot.vision.rig import Rig

_GUIDED_GAP_M = 0.08  # below this, the cones do the steering
_NO_OFFSET = Offset(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class Pilot:
    def __init__(self, rig: Rig, settings: PilotSettings, make_planner: MakePlanner = MpcPlanner) -> None:
        self._rig, self._crane, self._auto = rig, settings.crane, settings.mode == "auto"
        self._delay = AnswerDelay(self._crane)
        self._planner = Compensated(make_planner(self._crane), self._crane, self._delay)
        self._settings = settings
        self._spreader: tuple[int, bool] | None = None  # its size, and whether it is slewed
        self._alarms: tuple[Notice, ...] = ()
        self._begin()

    def _begin(self) -> None:
        self._supervisor = Supervisor(self._settings)
        self._machine = self._supervisor.machine
        self._drives = DriveHistory()
        self._senses: Senses | None = None
        self._adviser: Adviser | None = None

    @property
    def size_ft(self) -> int | None:
        """The size of container to look for, or None while there is no point in looking."""
        state, track = self._machine.state, self._senses.track if self._senses else None
        if not track or state not in WATCHING or track.behind_load or (state is State.LAND and not track.estimate):
            return None
        return track.geometry.size_ft

    @property
    def least_depth_m(self) -> float:
        """How far below the spreader the holes must be to show past a carried box."""
        task, load = self._supervisor.task, self._senses.track.load if self._senses else None
        return load.height_m + task.settings.hidden_below_m if task and load else 0.0

    @property
    def wants_photo(self) -> bool:
        """Of the roof of the container that it is tracking."""
        measured = self._senses is not None and self._senses.track.quality is Quality.MEASURED
        return measured and self._supervisor.identity.wants_photo

    def predict(self, time_s: float) -> Floats | None:
        return self._senses.track.predict(time_s) if self._senses else None

    def step(self, inputs: Inputs) -> Tick:
        if inputs.status and not self._auto:
            self._follow_spreader(inputs.status.message)
        squared, status, senses = inputs, None, self._senses
        if received := inputs.status:
            status = unslewed(received.message)
            squared = replace(inputs, status=replace(received, message=status))
            self._drives.record(received.sent_s, status)
        believed = senses.update(squared, self._machine.state) if senses else []
        quality, estimate = (senses.track.quality, senses.track.estimate) if senses else (Quality.NONE, None)
        plan = self._planner.plan(senses.sway) if senses and senses.sway and self._auto else None

        events = self._supervisor.step(squared, senses, plan)
        state, cause, task = self._machine.state, self._machine.cause, self._supervisor.task
        speeds = STOPPED
        if status and task and state not in FINAL:
            self._senses = senses or Senses(self._rig, task, status, self._drives)
            speeds = self._speeds(task, self._senses, status, plan)

        offset, pose = (estimate.offset, estimate.pose) if estimate else (None, None)
        command = gate(self._wanted(speeds, quality, offset, inputs.alarms), status, self._crane, self._auto)
        if received and plan:
            self._delay.watch(received.message.speeds, command.speeds)
        supervisor, swings = self._supervisor, estimate.swings if estimate and self._auto else ()
        tick = Tick(
            inputs,
            state,
            quality,
            offset,
            pose,
            tuple(believed),
            events,
            cause.text if cause else "",
            command,
            supervisor.notices,
            described(command, status, supervisor.sinking, swings) if self._auto else Cue(),
            supervisor.identity.inspection,
        )
        if not self._auto and self._senses and task:
            tick = self._advised(tick, task, self._senses, status)
        return self._with_alarms(tick)

    def _wanted(self, speeds: Speeds, quality: Quality, offset: Offset | None, alarms: tuple[Notice, ...]) -> Command:
        """Before the safety gate has its say."""
        state, sent = self._machine.state, offset or _NO_OFFSET
        return Command(
            *speeds,
            drive=state not in (State.IDLE, *FINAL),
            lock=state is State.LOCK,
            unlock=state is State.UNLOCK,
            state=state,
            event=self._supervisor.event_code or (alarms[0].event if alarms else 0),
            quality=quality,
            offset_x_m=sent.x_m,
            offset_y_m=sent.y_m,
            offset_z_m=sent.z_m,
            offset_yaw_rad=sent.yaw_rad,
            sigma_m=sent.sigma_m,
        )

    def _advised(self, tick: Tick, task: Task, senses: Senses, status: Status | None) -> Tick:
        """With the cue for the person who drives."""
        adviser = self._adviser = self._adviser or Adviser(task.settings, task.size_ft)
        before = adviser.caution
        cue = adviser.step(senses, status, tick.state, tick.inputs, self._supervisor.identity.floor_m)
        if tick.command.quality is not tick.quality:  # the gate took the offset away
            cue = Cue()
        x, y, yaw = cue.arrows
        command = replace(tick.command, advice=cue.advice, arrow_x=x, arrow_y=y, arrow_yaw=yaw)
        tick = replace(tick, command=command, cue=cue)
        return self._cautioned(tick, adviser.caution, before) if adviser.caution else tick

    def _cautioned(self, tick: Tick, caution: Notice, before: Notice | None) -> Tick:
        """The adviser's caution comes first, unless something graver stands."""
        began = () if before and before.event is caution.event else (caution,)
        graver = self._machine.cause or any(notice.action > caution.action for notice in tick.notices)
        notices, command = (*tick.notices, caution) if graver else (caution, *tick.notices), tick.command
        if not command.event or (caution.action is Action.FAULT and not graver):
            command = replace(command, event=caution.event)
        return replace(tick, events=tick.events + began, notices=notices, command=command)

    def _with_alarms(self, tick: Tick) -> Tick:
        alarms = tick.inputs.alarms
        began, self._alarms = tuple(alarm for alarm in alarms if alarm not in self._alarms), alarms
        return replace(tick, events=tick.events + began, notices=tick.notices + alarms) if alarms else tick

    def _follow_spreader(self, status: Status) -> None:
        """A person telescopes and slews at will, and nothing that was known holds afterwards."""
        before, self._spreader = self._spreader, (status.size_ft, status.slewed)
        if before not in (None, self._spreader) and self._machine.state not in FINAL:
            self._begin()

    def _speeds(self, task: Task, senses: Senses, status: Status, plan: Plan | None) -> Speeds:
        settings, state, track = task.settings, self._machine.state, senses.track
        estimate = track.estimate
        if state is State.RETREAT:
            return 0.0, 0.0, hoist.retreat_mps(settings, self._supervisor.retreat_rope_m, status, track.load), 0.0
        if state is State.TRIAL and plan is None:
            return 0.0, 0.0, settings.trial_mps, 0.0
        if state is State.LAND and (not estimate or (track.set_down if track.load else estimate.gap_m < _GUIDED_GAP_M)):
            return 0.0, 0.0, hoist.seating_mps(settings, status), 0.0
        if plan is None:
            return STOPPED
        if state is State.TRIAL:
            hoist_mps = settings.trial_mps
        elif state in IN_TRANSIT:
            hoist_mps = max(0.0, hoist.to_rope_mps(settings, status.clear_rope_m, status))
        elif self._supervisor.giving_up and estimate:
            hoist_mps = max(0.0, hoist.approach_mps(settings, estimate, senses.room.clear_m, status.hoist_mps))
        elif state is State.ALIGN:
            hoist_mps = 0.0
        elif self._supervisor.sinking:
            hoist_mps = -settings.drop_mps
        elif state is State.DESCEND and estimate:
            floor_m = senses.room.floor_m if plan.may_lower else estimate.gap_m
            floor_m = max(floor_m, min(estimate.gap_m, self._supervisor.identity.floor_m))
            hoist_mps = hoist.approach_mps(settings, estimate, floor_m, status.hoist_mps)
        elif state is State.LAND and estimate:
            hoist_mps = -settings.drop_mps if track.load else hoist.drop_mps(settings, estimate.gap_m)
        else:
            return STOPPED
        gantry_mps, trolley_mps, skew_radps = plan.speeds.tolist()
        sign = -1 if task.slewed else 1
        return sign * gantry_mps, sign * trolley_mps, hoist_mps, skew_radps
