import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cranepilot.controller.crane import Crane
from cranepilot.controller.safety import gate
from cranepilot.hal.messages import STOPPED, Command, Locks, Quality, State, Status
from cranepilot.sim.plc import forbidden

FREE = Status(locks=Locks.UNLOCKED, consent=True)
MOVING = Command(0.1, 0.2, -0.5, 0.01, drive=True, state=State.DESCEND, quality=Quality.MEASURED, offset_x_m=0.05)


@pytest.mark.parametrize(
    ("command", "status", "speeds"),
    [
        ({}, {}, MOVING.speeds),
        ({"gantry_mps": 9, "hoist_mps": -9}, {}, (0.75, 0.2, -1, 0.01)),
        ({"state": State.LAND}, {}, (0.1, 0.2, -0.28, 0.01)),
        ({"state": State.HOLD}, {}, STOPPED),
        ({"quality": Quality.NONE}, {}, STOPPED),
        ({"quality": Quality.NONE, "hoist_mps": 0.5}, {}, (0, 0, 0.5, 0)),
        ({"quality": Quality.NONE}, {"landed_pins": 1}, (0, 0, -0.5, 0)),
        ({"trolley_mps": math.nan}, {}, STOPPED),
        ({}, {"slack_rope": True}, (0.1, 0.2, 0, 0.01)),
        ({}, {"locks": Locks.NEITHER}, (0.1, 0.2, 0, 0.01)),
        ({}, {"skew_rad": math.radians(5)}, (0.1, 0.2, -0.5, 0)),
        ({}, {"skew_rad": math.radians(-5)}, MOVING.speeds),
        ({}, {"consent": False}, STOPPED),
        ({"state": State.TRAVEL, "quality": Quality.NONE}, {"sway_valid": True}, (0.1, 0.2, 0, 0.01)),
        ({"state": State.TRAVEL, "quality": Quality.NONE}, {}, STOPPED),
        ({"state": State.TRIAL, "hoist_mps": 0.5}, {}, (0.1, 0.2, 0.05, 0.01)),
        ({"hoist_mps": 0.5}, {"overload": True}, (0.1, 0.2, 0, 0.01)),
        ({"hoist_mps": 0.5}, {"twin_boxes": True, "locks": Locks.LOCKED}, (0.1, 0.2, 0, 0.01)),
    ],
)
def test_what_gets_through(command, status, speeds):
    assert gate(replace(MOVING, **command), replace(FREE, **status), Crane(), auto=True).speeds == speeds


@pytest.mark.parametrize(("status", "auto"), [(FREE, False), (None, True)])
def test_advisory_mode_and_a_stale_link_leave_only_the_offset(status, auto):
    command = gate(replace(MOVING, lock=True), status, Crane(), auto)
    assert (command.speeds, command.drive, command.lock, command.offset_x_m) == (STOPPED, False, False, 0.05)


def test_an_offset_that_is_not_a_number_is_no_offset():
    assert gate(replace(MOVING, sigma_m=math.inf), FREE, Crane(), auto=True) == Command(state=State.DESCEND)


speed = st.floats()


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.builds(Command, speed, speed, speed, speed, drive=st.just(True), lock=..., unlock=..., state=..., quality=...),
    st.builds(
        Status,
        landed_pins=st.sampled_from([0, 1, 7, 15]),
        slack_rope=...,
        locks=...,
        consent=...,
        overload=...,
        twin_boxes=...,
        sway_valid=...,
    ),
)
def test_nothing_that_passes_the_gate_runs_into_an_interlock(command, status):
    assert not forbidden(gate(command, status, Crane(), auto=True), status)


@pytest.mark.parametrize("takeover", ["emergency_stop", "joystick_override", "own_anti_sway"])
def test_a_takeover_ends_driving_even_if_the_plc_leaves_consent_on(takeover):
    command = gate(MOVING, replace(FREE, **{takeover: True}), Crane(), auto=True)
    assert (command.speeds, command.drive) == (STOPPED, False)
