"""The pilot of one move. A step has no I/O, clock or thread, so the same inputs always give the same ticks."""

import math

from cranepilot.controller import hoist
from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.estimator import Estimate, Offset
from cranepilot.controller.machine import FINAL
from cranepilot.controller.planners.mpc import MpcPlanner
from cranepilot.controller.planners.planner import MakePlanner, Plan, corner_error_m
from cranepilot.controller.safety import gate
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.supervisor import WATCHING, Supervisor, usable
from cranepilot.controller.tick import Inputs, Tick
from cranepilot.controller.track import Track
from cranepilot.core.arrays import Floats
from cranepilot.hal.messages import STOPPED, Command, Quality, Speeds, State, Status
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.rig import Rig

_GUIDED_GAP_M = 0.08  # below this, the cones do the steering
_NO_OFFSET = Offset(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class Pilot:
    def __init__(self, rig: Rig, settings: PilotSettings, make_planner: MakePlanner = MpcPlanner) -> None:
        self._rig, self._settings, self._auto = rig, settings, settings.mode == "auto"
        self._planner = make_planner(settings.crane)
        self._supervisor = Supervisor(settings)
        self._machine = self._supervisor.machine
        self._drives = DriveHistory()
        self._track: Track | None = None

    @property
    def size_ft(self) -> int | None:
        """The size of container to look for, or None while there is no point in looking."""
        return self._track.geometry.size_ft if self._track and self._machine.state in WATCHING else None

    def predict(self, time_s: float) -> Floats | None:
        return self._track.predict(time_s) if self._track else None

    def step(self, inputs: Inputs) -> Tick:
        status = inputs.status.message if inputs.status else None
        believed = self._sense(inputs)
        quality, estimate = (self._track.quality, self._track.estimate) if self._track else (Quality.NONE, None)
        plan = self._planner.plan(estimate.sway) if estimate and self._auto else None
        forecast_mm = 1000 * corner_error_m(status.size_ft, plan.forecast) if status and plan else math.inf

        events = self._supervisor.step(inputs, self._track, forecast_mm)
        state, cause = self._machine.state, self._machine.cause
        if status and state is State.ACQUIRE and not self._track:
            self._track = Track(HoleGeometry(self._rig, status.size_ft), self._settings, self._drives)

        offset, pose = (estimate.offset, estimate.pose) if estimate else (None, None)
        sent = offset or _NO_OFFSET
        wanted = Command(
            *(self._speeds(status, estimate, plan) if status else STOPPED),
            drive=state not in (State.IDLE, *FINAL),
            lock=state is State.LOCK,
            state=state,
            event=cause.event if cause else 0,
            quality=quality,
            offset_x_m=sent.x_m,
            offset_y_m=sent.y_m,
            offset_z_m=sent.z_m,
            offset_yaw_rad=sent.yaw_rad,
            sigma_m=sent.sigma_m,
        )
        command = gate(wanted, status, self._settings.crane, self._auto)
        return Tick(inputs, state, quality, offset, pose, tuple(believed), events, cause.text if cause else "", command)

    def _sense(self, inputs: Inputs) -> list[Sighting]:
        received, track = inputs.status, self._track
        if received and usable(received.message, track):
            self._drives.record(received.sent_s, received.message)
            # Once a pin is down, the spreader is no longer a pendulum.
            if track and self._machine.state in WATCHING and not received.message.landed_pins:
                return track.update(inputs.observation, inputs.time_s)
        if track:
            track.forget()
        return []

    def _speeds(self, status: Status, estimate: Estimate | None, plan: Plan | None) -> Speeds:
        settings, state = self._settings, self._machine.state
        gap_m = estimate.gap_m if estimate else 0.0
        if state is State.RETREAT:
            climb_m = status.rope_m - self._supervisor.retreat_rope_m
            return 0.0, 0.0, hoist.climb_mps(settings, climb_m, status.hoist_mps), 0.0
        if state is State.LAND and gap_m < _GUIDED_GAP_M:
            return 0.0, 0.0, hoist.drop_mps(settings, gap_m), 0.0
        if estimate is None or plan is None:
            return STOPPED
        match state:
            case State.ALIGN:
                hoist_mps = 0.0
            case State.DESCEND:
                hoist_mps = hoist.approach_mps(settings, gap_m, estimate.offset.corner_error_m, status.hoist_mps)
                hoist_mps = hoist_mps if plan.may_lower else max(hoist_mps, 0.0)
            case State.LAND:
                hoist_mps = hoist.drop_mps(settings, gap_m)
            case _:
                return STOPPED
        gantry_mps, trolley_mps, skew_radps = plan.speeds.tolist()
        return gantry_mps, trolley_mps, hoist_mps, skew_radps
