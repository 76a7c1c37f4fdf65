"""The operator's cue, against the simulator's truth."""

import math
from dataclasses import replace
from functools import cache
from itertools import groupby

import numpy as np
import pytest

from cranepilot.controller.events import Event
from cranepilot.controller.pilot import Pilot
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.container import hole_centres_m
from cranepilot.core.errors import InputError
from cranepilot.core.transforms import apply, invert, yaw_of
from cranepilot.hal.messages import Advice, Locks, State
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.driver import DriverSettings
from cranepilot.sim.hands import NOTCHES, Hands, Levers
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import BUILT_IN, Scenario
from cranepilot.sim.sensors import modelled_sensors
from cranepilot.vision.lockholes.sighting import Observation
from cranepilot.vision.rig import load_rig


def watch(scenario, seed, **more):
    """The result, each tick, and the target in the spreader frame at each."""
    ticks, truths = [], []

    def note(tick, _frames, yard):
        ticks.append(tick)
        truths.append(invert(yard.world_from_spreader) @ yard.containers[0].world_from_container)

    return run_move(scenario, seed, modelled_sensors, note, **more), ticks, truths


@cache
def driven(seed=0, plc_reports=True, **changes):
    driver = DriverSettings(enabled=True, plc_reports=plc_reports)
    return watch(BUILT_IN["advisory"].model_copy(update={"driver": driver} | changes), seed)


def held(levers, seed=0, reports=True, **scenario):
    """`levers` gives them for each time."""
    scans = iter(range(10**6))
    hands = Hands(lambda: levers(0.02 * next(scans)), reports)
    return watch(Scenario(pilot=PilotSettings(), **scenario), seed, make_plc=lambda: hands)


def advice_in_turn(ticks):
    return [advice for advice, _ in groupby(tick.cue.advice for tick in ticks)]


def is_calm(ticks):
    return not any(tick.reason or any(notice.action for notice in tick.notices) for tick in ticks)


@pytest.mark.parametrize(
    "changes", [{}, {"plc_reports": False, "seed": 18}, {"wind_mps": 10, "seed": 24, "slewed": True}]
)
def test_a_driver_who_obeys_the_lamps_lands_calmly_and_aligned_is_true(changes):
    result, ticks, truths = driven(**changes)
    assert (result.outcome, result.attempts, is_calm(ticks)) == ("done", 1, True)
    assert ticks[-1].inputs.status.message.locks is (
        Locks.LOCKED if changes.get("plc_reports", True) else Locks.NEITHER
    )
    turns = advice_in_turn(ticks)
    assert turns.index(Advice.LOWER) < turns.index(Advice.ALIGNED) < turns.index(Advice.BLIND)
    holes_m = hole_centres_m(result.size_ft)
    for tick, truth in zip(ticks, truths, strict=True):
        cue, command = tick.cue, tick.command
        assert (command.advice, (command.arrow_x, command.arrow_y, command.arrow_yaw)) == (cue.advice, cue.arrows)
        assert any(cue.arrows) == (cue.advice in (Advice.MOVE, Advice.CATCH))
        assert tick.offset or not (cue.settle or any(cue.arrows) or cue.advice in (Advice.LOWER, Advice.ALIGNED))
        if cue.advice is Advice.ALIGNED:
            assert (np.abs(apply(truth, holes_m) - holes_m)[:, :2] < [0.05, 0.025]).all()


def test_a_first_notch_twice_as_fast_as_its_setting_is_learnt(monkeypatch):
    monkeypatch.setattr("cranepilot.sim.hands.NOTCHES", ((0.0, 0.06, 0.2),) * 2 + NOTCHES[2:])
    result, _, _ = watch(BUILT_IN["advisory"].model_copy(update={"time_limit_s": 40}), 41)
    assert (result.outcome, result.attempts) == ("done", 1)


def test_move_points_to_where_it_will_settle_and_arrows_stay_long_enough_to_follow():
    _, ticks, _ = driven()
    moves = [tick.cue for tick in ticks if tick.cue.advice is Advice.MOVE]
    assert len(moves) > 40
    assert all(arrow * settle >= 0 for cue in moves for arrow, settle in zip(cue.arrows, cue.settle, strict=True))
    for axis in range(3):
        spells = [len(list(run)) for way, run in groupby(np.sign(tick.cue.arrows[axis]) for tick in ticks) if way]
        assert len(spells) < 8
        assert min(spells, default=6) >= 6


@pytest.mark.parametrize("reports", [True, False])
def test_the_settle_point_stands_still_in_the_middle_of_a_swing_and_the_path_comes_true(reports):
    _, ticks, truths = held(lambda _: Levers(), seed=3, reports=reports, time_limit_s=11)
    places = np.array([[*truth[:2, 3], yaw_of(truth)] for truth in truths[80:]])
    low, high = places.min(axis=0), places.max(axis=0)
    assert max(high - low) > 0.08
    for tick in ticks[80:]:
        assert tick.cue.settle == pytest.approx((low + high) / 2, abs=0.02)
        assert tick.cue.swing_m == pytest.approx((high - low)[:2] / 2, abs=0.02)
    half_swing = round(math.pi * math.sqrt(9 / 9.81) / 0.05)
    assert ticks[80].cue.path_m[0] == pytest.approx(places[0, :2], abs=0.01)
    assert ticks[80].cue.path_m[-1] == pytest.approx(places[half_swing, :2], abs=0.02)


@pytest.mark.parametrize("reports", [True, False])
@pytest.mark.parametrize("levers", [Levers(trolley=2), Levers(gantry=-2, hoist=2)])
def test_driving_away_is_calm(reports, levers):
    _, ticks, _ = held(lambda _: levers, reports=reports, time_limit_s=12, yard={"gap_m": 1.0})
    assert is_calm(ticks)
    assert (ticks[-1].cue.advice, ticks[-1].offset) == (Advice.TRAVELLING, None)


def test_a_real_loss_of_vision_is_a_hold_with_no_cue():
    _, ticks, _ = held(lambda _: Levers(), time_limit_s=4, black_cameras=tuple(load_rig("corners")), black_from_s=2)
    assert (ticks[-1].state, ticks[-1].notices[0].event) == (State.HOLD, Event.VISION_STALE)
    assert (ticks[-1].cue.advice, ticks[-1].cue.arrows, ticks[-1].cue.path_m) == (Advice.NONE, (0, 0, 0), ())


def test_a_miss_says_raise_and_the_move_ends_after_three():
    result, ticks, _ = driven(mount_shift_mm=(0, 45, 0))
    assert (result.outcome, result.reason, is_calm(ticks)) == ("failed", "No attempt seated the spreader", True)
    assert advice_in_turn(ticks).count(Advice.RAISE) == 3


def test_lowering_off_the_holes_says_raise_and_the_interlocks_keep_the_locks_open():
    result, ticks, _ = held(lambda time_s: Levers(hoist=-2 if time_s < 5 else -1, lock=True), time_limit_s=8)
    assert not {Advice.ALIGNED, Advice.BLIND} & set(advice_in_turn(ticks))
    assert (ticks[-1].cue.advice, result.outcome != "done") == (Advice.RAISE, True)
    assert {tick.inputs.status.message.locks for tick in ticks} == {Locks.UNLOCKED}


def test_carrying_is_calm_and_it_does_not_call_the_spreader_back_to_a_box_just_set_down():
    _, landing, _ = driven()
    pilot, last = Pilot(load_rig("corners"), PilotSettings()), landing[-1].inputs
    hovering = next(tick.inputs for tick in landing if tick.cue.advice is Advice.ALIGNED)
    for tick in landing:
        pilot.step(tick.inputs)

    def later(inputs, by_s, sightings=(), **status):
        seen = tuple(replace(each, time_s=each.time_s + by_s) for each in sightings)
        received = replace(inputs.status, sent_s=inputs.status.sent_s + by_s)
        received = replace(received, message=replace(received.message, **status))
        return pilot.step(replace(inputs, time_s=inputs.time_s + by_s, status=received, observation=Observation(seen)))

    carried = [later(last, 0.05 * count, landed_pins=0, slack_rope=False) for count in range(1, 20)]
    released = [later(last, 1 + 0.05 * count, locks=Locks.UNLOCKED) for count in range(20)]
    before = [tick.inputs for tick in landing if hovering.time_s - 1.5 < tick.time_s <= hovering.time_s]
    risen = [later(inputs, last.time_s + 4 - before[0].time_s, inputs.observation.sightings) for inputs in before]
    assert advice_in_turn(carried + released + risen) == [Advice.CARRYING, Advice.LANDED, Advice.TRAVELLING]
    assert is_calm(carried + released + risen)
    assert risen[-1].offset


def test_in_auto_mode_the_cue_describes_and_lights_no_lamp():
    _, ticks, _ = watch(Scenario(), 0)
    assert advice_in_turn(ticks)[-3:] == [Advice.ALIGNED, Advice.BLIND, Advice.LANDED]
    assert all(tick.cue.automatic and not any(tick.cue.arrows) and not tick.command.advice for tick in ticks)
    assert [notice.event for notice in ticks[-1].notices] == [Event.LOCKED]


def test_a_driver_needs_advisory_mode_and_the_plc_to_itself(tmp_path):
    (tmp_path / "driven.toml").write_text("[driver]\nenabled = true\n")
    with pytest.raises(InputError, match='mode = "advisory"'):
        Campaign(str(tmp_path / "driven.toml"), sensor="model")
    with pytest.raises(InputError, match="driver works a PLC of its own"):
        Campaign("advisory", sensor="model", plc="my_plc:MyPlc")
