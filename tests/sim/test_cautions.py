"""When the operator's cue holds back, and what it says then."""

import math
from dataclasses import replace

import pytest

from cranepilot.app.hud.banner import banner, is_alarm
from cranepilot.controller.events import Event
from cranepilot.controller.service import Service
from cranepilot.controller.settings import CueSettings, PilotSettings
from cranepilot.hal.messages import Advice, State
from cranepilot.sim import driver, setup
from cranepilot.sim.driver import Driver, DriverSettings
from cranepilot.sim.scenario import BUILT_IN
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.sighting import Observation
from cranepilot.vision.lockholes.target import find_target
from cranepilot.vision.rig import load_rig

from .test_cue import advice_in_turn, driven, is_calm, watch

RIG = load_rig("corners")
DOWNWARDS = {Advice.LOWER, Advice.ALIGNED, Advice.BLIND}


def refed(signals=lambda _: {}, count=None, settings=None, **changes):
    """The inputs of a good landing, with the PLC's signals changed as a function of time."""
    service, ticks = Service(RIG, settings or PilotSettings()), []
    for tick in driven()[1][:count]:
        received = tick.inputs.status
        status = received and replace(received, message=replace(received.message, **signals(tick.time_s)))
        ticks.append(service.step(replace(tick.inputs, status=status, **changes)))
    return ticks


def first_s(advice):
    return next(tick.time_s for tick in driven()[1] if tick.cue.advice is advice)


def begun(ticks):
    return [notice.event for tick in ticks for notice in tick.events]


def test_a_box_that_the_plc_does_not_tell_of_is_lowered_by_eye_and_hides_the_holes_calmly():
    class ByEye(Driver):
        def scan(self, io, messages):
            said = super().scan(io, messages)
            if io.time_s > 14:
                io.speeds = (0.0, 0.0, -0.5, 0.0)
            return said

    scenario = BUILT_IN["stack"].model_copy(update={"pilot": PilotSettings(), "time_limit_s": 20.5})
    _, ticks, truths = watch(scenario, 0, make_plc=lambda: ByEye(DriverSettings(plc_reports=False), 0))
    lowering_m = [-truth[2, 3] for tick, truth in zip(ticks, truths, strict=True) if tick.cue.advice in DOWNWARDS]
    assert min(lowering_m) > 2.9 + 2.3
    assert is_calm(ticks)
    assert (ticks[-1].offset, ticks[-1].command.event) == (None, Event.MAY_CARRY)
    assert banner(ticks[-1], auto=False)[:2] == ("calm", "Lower by eye")


@pytest.mark.parametrize("rope_m", [6, 25])
def test_it_lands_on_a_rope_whose_length_it_is_not_told(rope_m):
    result, ticks, _ = driven(1, plc_reports=False, rope_m=rope_m, time_limit_s=30)
    assert (result.outcome, result.attempts, is_calm(ticks)) == ("done", 1, True)


def test_arrows_that_feed_the_swing_stop():
    slow = DriverSettings(enabled=True, reaction_s=1.4)
    _, ticks, _ = driven(driver=slow, rope_m=6, time_limit_s=42)
    stopped = ticks[next(count for count, tick in enumerate(ticks) if Event.SWING_GROWS in begun([tick])) :]
    assert {(tick.cue.arrows, tick.command.event) for tick in stopped} == {((0, 0, 0), Event.SWING_GROWS)}
    assert banner(ticks[-1], auto=False).title == "No arrows"


@pytest.mark.parametrize(
    ("signal", "event"),
    [("twin_boxes", Event.TWIN_BOXES), ("overload", Event.OVERLOAD), ("emergency_stop", Event.EMERGENCY_STOP)],
)
def test_nothing_asks_for_a_landing_while_the_plc_warns(signal, event):
    ticks = refed(lambda _: {signal: True})
    assert not {*DOWNWARDS, Advice.LANDED} & set(advice_in_turn(ticks))
    assert begun(ticks).count(event) == 1
    assert {(tick.notices[0].event, tick.command.event) for tick in ticks if tick.cue.settle and tick.time_s > 1} == {
        (event, event)
    }


def test_a_rejected_box_is_explained_and_an_empty_yard_is_not():
    rejected, nothing = "the lockholes do not fit a 40 ft container", find_target(HoleGeometry(RIG, 40), {})
    for reason, detail in ((rejected, rejected), (nothing, "")):
        (notice,) = refed(count=10, observation=Observation(reason=reason))[-1].notices
        assert (notice.event, notice.detail) == (Event.SEARCHING, detail)


def test_a_pin_that_is_pressed_in_the_air_is_an_alarm():
    last = refed(lambda _: {"landed_pins": 1}, 50)[-1]
    assert (last.cue.advice, last.command.event, is_alarm(last.notices[0])) == (Advice.NONE, Event.PIN_PRESSED, True)


@pytest.mark.parametrize(("yaw_deg", "lands"), [(0.25, True), (0.6, False)])
def test_without_a_skew_drive_the_misfit_decides(monkeypatch, yaw_deg, lands):
    obeying, draw = driver._obeying, setup.Setup.draw

    def askew(scenario, seed):
        drawn = draw(scenario, seed)
        return replace(drawn, site=replace(drawn.site, yaw_rad=math.radians(yaw_deg)))

    monkeypatch.setattr(driver, "_obeying", lambda *lamps: obeying(*lamps)._replace(skew=0))
    monkeypatch.setattr(setup.Setup, "draw", askew)
    result, ticks, _ = watch(
        BUILT_IN["advisory"].model_copy(update={"size_ft": 20, "time_limit_s": 30 if lands else 12}), 1
    )
    assert (result.outcome == "done", Advice.ALIGNED in advice_in_turn(ticks)) == (lands, lands)
    assert lands or ticks[-1].notices[0].text.startswith("An arrow has had no effect (the skew drive)")


@pytest.mark.parametrize("signals", [{"size_ft": 0}, {"size_ft": 45}, {"slewed": True}])
def test_telescoping_and_slewing_are_calm(signals):
    ticks = refed(lambda time_s: signals if 1 < time_s < 2 else {}, 60)
    assert is_calm(ticks)
    assert {banner(tick, auto=False).look for tick in ticks[2:]} <= {"calm", "wait", "move"}
    assert (ticks[30].command.event == Event.TELESCOPING) == (signals == {"size_ft": 0})
    assert ticks[-1].offset


def test_a_size_that_no_spreader_has_is_still_a_fault():
    last = refed(lambda time_s: {"size_ft": 33} if time_s > 1 else {}, 30)[-1]
    assert (last.state, last.command.event) == (State.FAULT, Event.BAD_STATUS)


@pytest.mark.parametrize(("across_mm", "advice"), [(20, Advice.BLIND), (11, Advice.RAISE)])
def test_blind_needs_the_tolerance_unless_it_follows_aligned(across_mm, advice):
    """A warning keeps `ALIGNED` away until the holes go. The tighter tolerance is then missed by a sixth."""
    blind_s, settings = first_s(Advice.BLIND), PilotSettings(cue=CueSettings(across_mm=across_mm))
    ticks = refed(lambda time_s: {"overload": time_s < blind_s}, round(blind_s / 0.05) + 2, settings)
    assert advice_in_turn(ticks)[-1] is advice
    assert Advice.ALIGNED not in advice_in_turn(ticks)


def test_the_neighbours_are_those_of_the_latest_status():
    tight, until_s = {"neighbour_height_m": 2.6, "neighbour_gap_m": 0.05}, first_s(Advice.LOWER)
    assert Advice.ALIGNED in advice_in_turn(refed(lambda time_s: tight if time_s < until_s else {}))
    assert Advice.ALIGNED not in advice_in_turn(refed(lambda time_s: tight if time_s > until_s else {}))
