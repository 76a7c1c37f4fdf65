"""Stacks, lifts, lesser sites and traps in the closed loop, on modelled sightings."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from cranepilot.controller.events import Event
from cranepilot.controller.planners import PLANNERS
from cranepilot.controller.planners.baseline import TUNED
from cranepilot.core.errors import InputError
from cranepilot.core.settings import validate
from cranepilot.hal.messages import Quality, State
from cranepilot.sim.move import run_move
from cranepilot.sim.plc import VirtualPlc
from cranepilot.sim.scenario import BUILT_IN, Scenario
from cranepilot.sim.sensors import modelled_sensors


def move(name, seed=0, make_plc=VirtualPlc, **changes):
    """The result, and each tick with its snapshot."""
    seen, scenario = [], BUILT_IN[name].model_copy(update={"wind_mps": 3} | changes)
    result = run_move(
        scenario, seed, modelled_sensors, lambda tick, _, yard: seen.append((tick, yard)), make_plc=make_plc
    )
    return result, seen


def misreporting(from_s=0.0, **changes):
    class Plc(VirtualPlc):
        def scan(self, io, messages):
            if io.time_s >= from_s:
                io.inputs = replace(io.inputs, **changes)
            return super().scan(io, messages)

    return Plc


@cache
def stack():
    return move("stack", 1, wind_mps=5)


def gap_m(yard):
    target, carried, *_ = yard.containers
    return carried.top_m - carried.height_m - target.top_m


def test_a_stack_is_seated_and_released():
    result, seen = stack()
    assert result.states == ("idle", "acquire", "align", "descend", "land", "unlock", "done")
    assert (result.outcome, result.attempts) == ("done", 1)
    assert result.touchdown_error_mm <= 20
    (_, first), (_, last) = seen[0], seen[-1]
    assert (gap_m(first), gap_m(last)) == pytest.approx((4, 0), abs=0.005)
    assert [old is new for old, new in zip(first.containers, last.containers, strict=True)].count(False) == 1


def test_the_carried_box_hides_the_holes_and_the_sway_sensor_takes_over():
    _, seen = stack()
    assert 1.65 < min(gap_m(yard) for tick, yard in seen if tick.inputs.observation.sightings) < 2.0
    assert {tick.quality for tick, yard in seen if 0.05 < gap_m(yard) < 1.4} == {Quality.PREDICTED}


@pytest.mark.parametrize(
    ("plc", "event"),
    [
        (misreporting(5, sway_valid=False), Event.SWAY_LOST),
        (misreporting(5, sway_y_m=2.0), Event.SWAY_LOST),
        (misreporting(box_height_m=0), Event.BAD_STATUS),
    ],
)
def test_it_does_not_stack_on_signals_that_it_cannot_trust(plc, event):
    result, seen = move("stack", make_plc=plc)
    assert (result.outcome, seen[-1][0].command.event) == ("refused", event)


def test_a_cycle_carries_the_box_to_another_stack_and_arrives_without_sway():
    result, seen = move("cycle", 1, wind_mps=5, slewed=True)
    assert (result.outcome, result.attempts) == ("done", 1)
    assert result.states[5:11] == ("lock", "trial", "hoist", "done", "hoist", "travel")
    (_, first), (_, last) = seen[0], seen[-1]
    assert last.containers[1].look_seed == first.containers[0].look_seed
    assert abs(last.containers[1].world_from_container[1, 3]) == pytest.approx(3 * 2.838, abs=0.025)
    arrived = max(index for index, (tick, _) in enumerate(seen) if tick.state is State.TRAVEL)
    assert np.ptp([yard.world_from_spreader[1, 3] for _, yard in seen[arrived : arrived + 20]]) < 0.1


@pytest.mark.parametrize(
    ("name", "outcome", "event"),
    [
        ("wagon", "done", 0),
        ("old-drives", "done", 0),
        ("ip-cameras", "done", 0),
        ("tilted", "done", 0),
        ("taller-neighbours", "done", 0),
        ("45-ft", "done", 0),
        ("blocked-hole", "failed", Event.OUT_OF_ATTEMPTS),
        ("locked-down", "failed", Event.OVERLOAD),
        ("wrong-size", "refused", Event.NO_TARGET),
        ("twin-20", "refused", Event.TWIN_BOXES),
        ("wagon-high-cubes", "refused", Event.NO_ROOM),
    ],
)
def test_each_site_and_trap_ends_as_it_should(name, outcome, event):
    result, seen = move(name, 1)
    assert (result.outcome, seen[-1][0].command.event) == (outcome, event)


def test_it_does_not_lift_with_the_ropes_far_from_plumb():
    result, seen = move("wagon", make_plc=misreporting(sway_y_m=0.1))
    assert (result.outcome, seen[-1][0].command.event) == ("failed", Event.WOULD_SWING)


def test_the_baseline_settles_before_it_lowers():
    ticks = []
    result = run_move(
        Scenario(), 1, modelled_sensors, lambda tick, *_: ticks.append(tick), make_planner=PLANNERS["baseline"]
    )
    assert result.outcome == "done"
    assert next(tick.offset.corner_error_m for tick in ticks if tick.command.hoist_mps < -0.01) < TUNED.settled_m


@pytest.mark.parametrize("job", ["pick", "stack"])
def test_results_hold_when_the_physics_step_is_halved(job):
    whole, halved = (run_move(Scenario(job=job, wind_mps=3), 2, modelled_sensors, step_s=s) for s in (0.005, 0.0025))
    assert (halved.outcome, halved.states) == ("done", whole.states)
    assert halved.touchdown_error_mm == pytest.approx(whole.touchdown_error_mm, abs=1)
    assert halved.duration_s == pytest.approx(whole.duration_s, rel=0.05)


def test_a_range_is_drawn_from_the_seed():
    ropes_m = [
        move("pick", seed, rope_m=(6, 25), time_limit_s=0.01)[1][0][0].inputs.status.message.rope_m
        for seed in (0, 1, 0)
    ]
    assert ropes_m[0] == ropes_m[2] != ropes_m[1]
    assert all(3 <= rope_m <= 22 for rope_m in ropes_m)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"rope_m": [20, 10]}, "rope_m: give a number from 4 to 40"),
        ({"load_kg": "heavy"}, "load_kg: give a number"),
        ({"job": "cycle", "rope_m": 6}, "rope_m: a cycle needs 9 m"),
        ({"yard": {"twin": True}}, "set size_ft = 40"),
    ],
)
def test_a_scenario_that_cannot_be_is_refused_with_the_cure(content, message):
    with pytest.raises(InputError, match=message):
        validate(Scenario, content, "site.toml")
