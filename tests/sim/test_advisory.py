"""Offsets for a person who drives, from a PLC that sends only a heartbeat and the spreader's size."""

import math

import numpy as np
import pytest

from cranepilot.controller.events import Event
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.transforms import invert, yaw_of
from cranepilot.hal.codec import Sender
from cranepilot.hal.messages import Locks, Quality, Status
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import camera_sensors, modelled_sensors


class Person:
    """Jogs every drive, lowers at full speed, and then sinks slowly out of the cameras' sight."""

    def __init__(self):
        self._sender = Sender(Status)

    def scan(self, io, _messages):
        jog = math.copysign(1, math.cos(2.5 * io.time_s)) * (io.time_s < 5)
        hoist_mps = -1.0 if 1 < io.time_s < 3.2 else -0.1 * (io.inputs.rope_m < 11.82)
        io.speeds = 0.15 * jog, 0.25 * jog, hoist_mps, 0.01 * jog
        return self._sender.pack(Status(size_ft=io.inputs.size_ft), io.time_s)


@pytest.mark.parametrize("sensors", [modelled_sensors, camera_sensors])
def test_offsets_follow_the_spreader_and_end_soon_after_the_holes_are_hidden(sensors):
    seen = []
    scenario = Scenario(pilot=PilotSettings(), wind_mps=5, time_limit_s=13, weather="overcast")
    run_move(scenario, 3, sensors, lambda tick, _, yard: seen.append((tick, yard)), make_plc=Person)
    assert not any(tick.command.drive for tick, _ in seen)
    in_sight = 0
    for tick, yard in seen[12:]:
        truth, offset = invert(yard.world_from_spreader) @ yard.containers[0].world_from_container, tick.offset
        if truth[2, 3] < -0.35:
            in_sight += 1
            assert tick.quality is Quality.MEASURED
            assert np.hypot(offset.x_m - truth[0, 3], offset.y_m - truth[1, 3]) < 0.01
            assert (offset.z_m, offset.yaw_rad) == (
                pytest.approx(truth[2, 3], abs=0.05),
                pytest.approx(yaw_of(truth), abs=0.002),
            )
    assert in_sight > 100
    assert seen[-1][0].quality is Quality.NONE
    assert 0 < sum(tick.quality is Quality.PREDICTED for tick, _ in seen) < 30


def advised(speeds=(0, 0, 0, 0), status=lambda _: {}, **scenario):
    """The ticks of four seconds in which a person holds these speeds."""

    class Steady(Person):
        def scan(self, io, _messages):
            io.speeds = speeds
            return self._sender.pack(Status(size_ft=io.inputs.size_ft, **status(io.time_s)), io.time_s)

    ticks = []
    scenario = Scenario(**{"pilot": PilotSettings(), "time_limit_s": 4} | scenario)
    run_move(scenario, 3, modelled_sensors, lambda tick, *_: ticks.append(tick), make_plc=Steady)
    return ticks


def test_one_hole_gives_no_offset():
    ticks = advised(rig="diagonal", black_cameras=("rear_right",), black_from_s=2)
    assert ticks[39].quality is Quality.MEASURED
    assert {tick.quality for tick in ticks[46:]} == {Quality.NONE}


def test_the_offset_does_not_stay_with_a_box_that_was_left_behind():
    offsets_m = [abs(tick.offset.y_m) for tick in advised((0, 0.5, 0, 0), time_limit_s=7) if tick.offset]
    assert 1.1 < max(offsets_m) < 1.22


def test_there_is_no_offset_while_a_box_is_locked_on():
    ticks = advised(status=lambda time_s: {"locks": Locks.LOCKED if 1 < time_s < 2 else Locks.UNLOCKED})
    assert {(tick.quality, tick.command.event) for tick in ticks[22:40]} == {(Quality.NONE, Event.CARRYING)}
    assert ticks[-1].quality is Quality.MEASURED
