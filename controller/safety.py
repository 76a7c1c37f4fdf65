"""The last check on all that goes to the PLC. It knows nothing of estimators or planners, and can only take away."""

import math
from dataclasses import replace

from cranepilot.controller.crane import Crane
from cranepilot.hal.messages import STOPPED, Command, Locks, Quality, State, Status

_BY_SWAY_SENSOR = (State.TRIAL, State.HOIST, State.TRAVEL)
_MOVING = (State.ALIGN, State.DESCEND, State.LAND, State.RETREAT, *_BY_SWAY_SENSOR)
_FASTEST_LANDING_MPS = 0.28
_FASTEST_TRIAL_MPS = 0.05


def gate(command: Command, status: Status | None, crane: Crane, auto: bool) -> Command:
    """`status` is None when the link is stale."""
    offset = (command.offset_x_m, command.offset_y_m, command.offset_z_m, command.offset_yaw_rad, command.sigma_m)
    sound = all(map(math.isfinite, (*offset, *command.speeds)))
    if not sound:
        command = Command(state=command.state, event=command.event)
    if not (auto and command.drive and status and status.consent) or status.taken_over:
        return _with(command, STOPPED, drive=False, lock=False, unlock=False)

    tops = crane.top_speeds if command.state in _MOVING else STOPPED
    gantry, trolley, hoist, skew = (min(max(speed, -top), top) for speed, top in zip(command.speeds, tops, strict=True))
    blind = command.quality is Quality.NONE
    if status.landed_pins or (blind and not (command.state in _BY_SWAY_SENSOR and status.sway_valid)):
        gantry = trolley = skew = 0.0
    if abs(status.skew_rad) >= math.radians(crane.skew_deg) and skew * status.skew_rad > 0:
        skew = 0.0
    # Once a pin is down the holes cannot be seen, and all that is left is to let the ropes go slack.
    if status.slack_rope or (blind and not status.landed_pins):
        hoist = max(hoist, 0.0)
    if command.state is State.LAND:
        hoist = max(hoist, -_FASTEST_LANDING_MPS)
    if command.state is State.TRIAL:
        hoist = min(hoist, _FASTEST_TRIAL_MPS)
    if status.overload or (status.twin_boxes and status.locks is Locks.LOCKED):
        hoist = min(hoist, 0.0)
    if status.locks is Locks.NEITHER:
        hoist = 0.0
    lock = command.lock and command.state is State.LOCK and status.seated
    unlock = command.unlock and command.state is State.UNLOCK and status.seated
    return _with(command, (gantry, trolley, hoist, skew), drive=True, lock=lock, unlock=unlock)


def _with(command: Command, speeds: tuple[float, ...], drive: bool, lock: bool, unlock: bool) -> Command:
    gantry, trolley, hoist, skew = speeds
    return replace(
        command,
        gantry_mps=gantry,
        trolley_mps=trolley,
        hoist_mps=hoist,
        skew_radps=skew,
        drive=drive,
        lock=lock,
        unlock=unlock,
    )
