"""The pilot alone, on the inputs of a simulated landing, bent as each test needs."""

from dataclasses import replace

import pytest

from cranepilot.controller.events import Event
from cranepilot.controller.pilot import Pilot
from cranepilot.controller.settings import PilotSettings
from cranepilot.hal.messages import STOPPED, Job, Locks, Quality, State
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import modelled_sensors
from cranepilot.vision.lockholes.sighting import Observation
from cranepilot.vision.rig import load_rig


@pytest.fixture(scope="module")
def landing():
    ticks = []
    run_move(Scenario(), 1, modelled_sensors, lambda tick, *_: ticks.append(tick))
    return ticks


def replay(inputs, mode="auto"):
    pilot = Pilot(load_rig("corners"), PilotSettings(mode=mode))
    return [pilot.step(each) for each in inputs]


def first(ticks, state):
    return [tick.state for tick in ticks].index(state)


def with_status(inputs, **changes):
    return replace(inputs, status=replace(inputs.status, message=replace(inputs.status.message, **changes)))


def test_the_same_inputs_give_the_same_commands(landing):
    assert [tick.command for tick in replay(tick.inputs for tick in landing)] == [tick.command for tick in landing]


def test_hidden_holes_are_predicted_not_stale(landing):
    qualities = [tick.quality for tick in landing if tick.state is State.LAND]
    assert list(dict.fromkeys(qualities)) == [Quality.MEASURED, Quality.PREDICTED, Quality.NONE]
    assert not any(tick.reason for tick in landing)


def test_advisory_mode_needs_no_consent_and_never_drives(landing):
    ticks = replay((with_status(tick.inputs, consent=False, job=Job.NONE) for tick in landing[:60]), "advisory")
    assert (ticks[-1].state, ticks[-1].offset) == (State.ALIGN, landing[59].offset)
    assert not any(tick.command.drive or any(tick.command.speeds) for tick in ticks)


def test_it_waits_for_the_plc_and_then_for_consent(landing):
    start = landing[0].inputs
    ticks = replay([replace(start, status=None), *[with_status(start, consent=False)] * 2])
    assert {tick.state for tick in ticks} == {State.IDLE}
    events = [[notice.event for notice in tick.events] for tick in ticks]
    assert events == [[Event.WAITING_FOR_PLC], [Event.WAITING_FOR_CONSENT], []]


@pytest.mark.parametrize(
    ("state", "changes", "event"),
    [
        (State.DESCEND, None, Event.LINK_STALE),
        (State.LOCK, None, Event.LINK_STALE),
        (State.LAND, {"consent": False}, Event.CONSENT_WITHDRAWN),
        (State.ALIGN, {"size_ft": 45}, Event.BAD_STATUS),
        (State.ALIGN, {"rope_m": 0}, Event.BAD_STATUS),
        (State.ACQUIRE, {"locks": Locks.LOCKED}, Event.NOT_READY),
        (State.DESCEND, {"slack_rope": True}, Event.NOT_READY),
        (State.LOCK, {"landed_pins": 7}, Event.UNSEATED),
    ],
)
def test_one_bad_tick_stops_it_for_good(landing, state, changes, event):
    at = first(landing, state) + 1
    inputs = [tick.inputs for tick in landing[: at + 10]]
    inputs[at] = with_status(inputs[at], **changes) if changes else replace(inputs[at], status=None)
    for tick in replay(inputs)[at:]:
        command = tick.command
        assert (tick.state, command.event, command.speeds, command.lock) == (State.FAULT, event, STOPPED, False)


def test_locks_that_never_finish_turning_are_a_fault(landing):
    inputs = [tick.inputs for tick in landing[: first(landing, State.LOCK) + 5]]
    assert replay([*inputs, replace(inputs[-1], time_s=inputs[-1].time_s + 5)])[-1].command.event == Event.LOCKS_STUCK


def test_a_gap_in_vision_holds_and_then_carries_on(landing):
    inputs = [tick.inputs for tick in landing[:70]]
    inputs[40:60] = [replace(each, observation=Observation()) for each in inputs[40:60]]
    ticks = replay(inputs)
    assert all(tick.state is State.HOLD and tick.command.speeds == STOPPED and not tick.offset for tick in ticks[43:60])
    assert ticks[-1].quality is Quality.MEASURED
    assert ticks[-1].offset.y_m == pytest.approx(landing[69].offset.y_m, abs=0.003)


def test_a_wild_sighting_is_left_out(landing):
    inputs = [tick.inputs for tick in landing[:41]]
    wild, *others = inputs[40].observation.sightings
    wild = replace(wild, centre_px=(wild.centre_px[0] + 8, wild.centre_px[1]))
    inputs[40] = replace(inputs[40], observation=Observation((wild, *others)))
    assert replay(inputs)[-1].sightings == tuple(others)


def test_a_camera_that_runs_late_is_fused_at_its_own_time(landing):
    def of(tick, late):
        return [seen for seen in tick.inputs.observation.sightings if seen.camera.startswith("rear") == late]

    inputs = [tick.inputs for tick in landing[:70]]
    for index in range(20, 70):
        mixed = of(landing[index], late=False) + (of(landing[index - 6], late=True) if index >= 26 else [])
        inputs[index] = replace(inputs[index], observation=Observation(tuple(mixed)))
    for late, prompt in zip(replay(inputs)[26:], landing[26:70], strict=True):
        assert len(late.sightings) == len(late.inputs.observation.sightings) == 2
        assert late.pose[:2] == pytest.approx(prompt.pose[:2], abs=0.003)


def test_a_miss_after_the_time_limit_still_lifts_clear():
    late = Scenario(pilot=PilotSettings(mode="auto", move_timeout_s=7), mount_shift_mm=(0, 45, 0))
    snapshots = []
    result = run_move(late, 1, modelled_sensors, lambda _tick, _frames, snapshot: snapshots.append(snapshot))
    assert result.states[-3:] == ("land", "retreat", "fault")
    assert snapshots[-1].world_from_spreader[2, 3] - snapshots[-1].containers[0].world_from_container[2, 3] > 0.8
