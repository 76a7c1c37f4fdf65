"""The number check, on the inputs of a recorded landing with findings and an expected number laid over them."""

from dataclasses import replace

import pytest

from cranepilot.controller.events import Event
from cranepilot.controller.inspection import Finding, Verdict
from cranepilot.controller.pilot import Pilot
from cranepilot.controller.settings import PilotSettings
from cranepilot.hal.messages import Advice, Locks, State
from cranepilot.sim.inspection import InspectionScene
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import BUILT_IN, Scenario
from cranepilot.sim.sensors import modelled_sensors
from cranepilot.vision.lockholes.sighting import Observation
from cranepilot.vision.rig import load_rig

OURS, OTHER = "CSQU3054383", "MSKU9070323"


def inputs_of(scenario):
    seen = []
    run_move(scenario, 1, modelled_sensors, lambda tick, *_: seen.append(tick.inputs))
    return seen


@pytest.fixture(scope="module")
def hanging():
    return inputs_of(Scenario(pilot=PilotSettings(), time_limit_s=10))


@pytest.fixture(scope="module")
def landing():
    return inputs_of(Scenario())


def replay(inputs, mode, expected=lambda _: OURS, read=OURS, taken_s=0.5, status=lambda _: {}, blind=lambda _: False):
    """The finding arrives at 1 s."""
    pilot, ticks = Pilot(load_rig("corners"), PilotSettings(mode=mode)), []
    for count, each in enumerate(inputs):
        place, number = count // 2 % 11, expected(each.time_s)
        spelt = (
            {"number_expected": True, "number_place": place, "number_character": ord(number[place])} if number else {}
        )
        received = replace(each.status, message=replace(each.status.message, **spelt, **status(each.time_s)))
        finding = Finding(taken_s, read, photo_jpeg=b"photo") if count == 20 else None
        seen = Observation() if blind(each.time_s) else each.observation
        ticks.append(pilot.step(replace(each, status=received, inspection=finding, observation=seen)))
    return ticks


def test_a_number_that_changes_during_the_drop_is_never_locked_on(landing):
    ticks = replay(landing, "auto")
    assert (ticks[-1].state, ticks[-1].inspection.verdict) == (State.DONE, Verdict.MATCH)
    drop_s = next(tick.time_s for tick in ticks if tick.state is State.LAND)
    ticks = replay(landing, "auto", lambda time_s: OURS if time_s < drop_s else OTHER)
    assert (ticks[-1].command.event, any(tick.command.lock for tick in ticks)) == (Event.NUMBER_CHANGED, False)


def test_a_photograph_from_before_this_box_was_tracked_does_not_count(hanging):
    last = replay(hanging, "auto", taken_s=-1)[-1]
    assert (last.state, last.inspection.verdict, last.inspection.photo_jpeg) == (State.HOLD, Verdict.UNREAD, b"")


@pytest.mark.parametrize(
    ("pressed", "verdict"),
    [(lambda _: True, Verdict.MISMATCH), (lambda time_s: 3 < time_s < 3.5, Verdict.OVERRIDDEN)],
    ids=["stuck", "pressed"],
)
def test_only_a_fresh_press_overrides(hanging, pressed, verdict):
    ticks = replay(hanging[:100], "auto", read=OTHER, status=lambda time_s: {"number_override": pressed(time_s)})
    assert (ticks[-1].inspection.verdict, ticks[-1].state is State.HOLD) == (verdict, verdict is Verdict.MISMATCH)


def test_an_override_is_for_one_expected_number(hanging):
    def expected(time_s):
        return OURS if time_s < 5 else "TGHU1234567"

    ticks = replay(hanging, "auto", expected, OTHER, status=lambda time_s: {"number_override": 3 < time_s < 3.5})
    assert [ticks[at].inspection.verdict for at in (90, -1)] == [Verdict.OVERRIDDEN, Verdict.MISMATCH]


def test_in_advisory_mode_the_operator_and_the_plc_are_told_and_the_offset_goes_on(hanging):
    assert Advice.LOWER in {tick.cue.advice for tick in replay(hanging, "advisory")}
    ticks = replay(hanging, "advisory", read=OTHER)
    last = ticks[-1]
    assert (last.state, last.command.event, last.offset is not None) == (State.ALIGN, Event.WRONG_NUMBER, True)
    assert f"{OTHER} ≠ {OURS}" in last.notices[0].text
    assert Advice.LOWER not in {tick.cue.advice for tick in ticks}


@pytest.mark.parametrize(
    "change",
    [
        {"blind": lambda time_s: 4 < time_s < 6},
        {"status": lambda time_s: {"locks": Locks.LOCKED if 4 < time_s < 6 else Locks.UNLOCKED}},
    ],
    ids=["out of sight", "carried and released"],
)
def test_in_advisory_mode_a_result_does_not_outlive_its_container(hanging, change):
    ticks = replay(hanging, "advisory", **change)
    assert [(ticks[at].inspection.verdict, ticks[at].inspection.number) for at in (70, -1)] == [
        (Verdict.MATCH, OURS),
        (Verdict.PENDING, None),
    ]


def test_a_hold_for_a_number_outlasts_the_patience_with_wind_and_an_override_then_lands():
    scenario = BUILT_IN["pick"].model_copy(update={"inspection": InspectionScene(expected="target", override_at_s=40)})
    result = run_move(scenario, 1, modelled_sensors)
    assert (result.outcome, result.states.count("hold"), result.duration_s > 40) == ("done", 1, True)


@pytest.mark.parametrize(("blind_s", "number"), [(2, OTHER), (6, None)], ids=["a glare", "another truck"])
def test_a_box_that_was_long_out_of_sight_in_a_hold_is_read_again(hanging, blind_s, number):
    def expected(time_s):
        return OURS if time_s < 1.5 + blind_s else OTHER

    ticks = replay(hanging, "auto", expected, OTHER, blind=lambda time_s: 2 < time_s < 2 + blind_s)
    last = ticks[-1].inspection
    assert (last.number, last.verdict) == (number, Verdict.MATCH if number else Verdict.PENDING)


def test_in_advisory_mode_a_box_that_was_landed_on_unseen_is_not_cleared_for_locking(hanging):
    def status(time_s):
        return {"landed_pins": 15 if 1.5 < time_s < 9 or time_s > 9.4 else 0, "number_override": 8.2 < time_s < 8.4}

    ticks = replay(hanging, "advisory", status=status, blind=lambda _: True)
    assert [(ticks[at].command.event, ticks[at].inspection.verdict) for at in (40, 160, 175, -1)] == [
        (Event.READING_NUMBER, Verdict.PENDING),
        (Event.NUMBER_UNREAD, Verdict.UNREAD),
        (0, Verdict.OVERRIDDEN),
        (Event.READING_NUMBER, Verdict.PENDING),
    ]
