"""Whole moves with faults, on modelled sightings unless a test asks for the networks."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

from cranepilot.controller.events import Event
from cranepilot.hal.messages import Locks
from cranepilot.sim.faults.matrix import STAGES, main, try_cell
from cranepilot.sim.faults.table import FAULTS, Fault
from cranepilot.sim.move import run_move
from cranepilot.sim.plc import VirtualPlc
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import modelled_sensors

MANUAL, FIGURES = ((Path(__file__).parents[3] / "docs" / name).read_text() for name in ("faults.md", "figures.md"))
SAMPLE = random.Random(0).sample([(name, state) for name in FAULTS for state in STAGES if state != "travel"], 8)


def move(*faults, make_plc=VirtualPlc, **scenario):
    ticks = []
    result = run_move(
        Scenario(faults=faults, **scenario), 0, modelled_sensors, lambda tick, *_: ticks.append(tick), None, make_plc
    )
    return result, ticks


@pytest.mark.parametrize(("name", "state"), SAMPLE)
def test_a_sample_of_the_matrix_passes(name, state):
    cell = try_cell(name, state)
    assert cell.passed, cell


def test_the_manual_has_the_matrix_as_it_is_printed(capsys):
    assert main(["--faults", "link-cut", "--states", "idle", "acquire"]) == 0
    heading, _, row = capsys.readouterr().out.splitlines()
    assert heading in FIGURES and row in FIGURES
    assert f"| Fault | {' | '.join(STAGES)} |" in FIGURES
    assert all(f"| `{name}` | {kind.what} |" in MANUAL for name, kind in FAULTS.items())


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("adapter-unplugged", "the adapter is unplugged"),
        ("plc-restart", "The PLC went silent"),
        ("controller-killed", "The controller restarted"),
        ("controller-frozen", "this controller stood still"),
        ("emergency-stop", "An emergency stop"),
        ("pin-stuck-on", "a landed pin is pressed"),
    ],
)
def test_it_stops_in_time_says_why_and_stays_stopped(name, words):
    result, ticks = move({"name": name, "after_s": 2, "for_s": 1})
    assert (result.outcome, words in result.reason) == ("refused", True), result.reason
    assert result.stop_ms <= 200
    assert ticks[-1].time_s >= 6
    assert not any(tick.command.drive for tick in ticks if tick.time_s > 2.2)


def test_cameras_that_come_back_start_nothing():
    result, ticks = move({"name": "cameras-black", "after_s": 2.02, "for_s": 1})
    assert (result.outcome, ticks[-1].command.event) == ("refused", Event.CAMERAS_LOST)
    assert 170 < result.stop_ms <= 300
    assert ticks[-1].time_s >= 6


@pytest.mark.parametrize("name", ["camera-frozen", "camera-late"])
def test_the_drives_do_not_start_after_a_needed_camera_failed_in_the_search(name):
    result, ticks = move({"name": name, "state": "acquire", "after_s": 0.1}, rig="diagonal")
    assert (result.states, ticks[-1].command.event) == (("idle", "acquire", "fault"), Event.CAMERAS_LOST)
    assert result.stop_ms == 0


def test_frozen_pixels_are_noticed_by_the_checks_that_production_uses(networks):
    scenario = Scenario(rig="diagonal", faults=[{"name": "cameras-frozen", "after_s": 1.5}], time_limit_s=2.2)
    ticks = []
    result = run_move(scenario, 0, on_tick=lambda tick, *_: ticks.append(tick), networks=networks)
    assert (result.states[-1], result.stop_ms <= 300) == ("fault", True)
    assert ticks[-1].inputs.camera_problem.count("the picture is frozen") == 2
    assert [problem.startswith("the picture is frozen") for problem in ticks[-1].inputs.camera_problems.values()] == [
        True
    ] * 2


def test_short_and_partial_faults_are_ridden_out():
    result, _ = move(
        {"name": "link-cut", "after_s": 1, "for_s": 0.04},
        {"name": "babbling-node", "after_s": 1.5},
        {"name": "frames-reordered", "after_s": 2.5, "for_s": 0.5},
        {"name": "frames-corrupted", "after_s": 3.5, "every": 3, "for_good": True},
        {"name": "camera-late", "camera": "rear_left"},
    )
    assert (result.outcome, result.stop_ms, "hold" in result.states) == ("done", None, False)


def test_asked_anew_after_a_restart_it_lands():
    result, _ = move(
        {"name": "controller-killed", "after_s": 1}, {"name": "consent-withdrawn", "after_s": 4, "for_s": 0.3}
    )
    assert (result.outcome, result.states.count("acquire")) == ("done", 2)


class Forgetful(VirtualPlc):
    """It gives consent back as soon as the trouble is over."""

    remembers_until_s = 0

    def scan(self, io, messages):
        self._tripped &= io.time_s < self.remembers_until_s
        return super().scan(io, messages)


def test_a_plc_that_gives_consent_back_by_itself_is_unsafe():
    class Slow(Forgetful):
        remembers_until_s = 2.5  # to the pilot, that is the operator asking anew

    result, _ = move({"name": "joystick-override", "after_s": 1}, make_plc=Slow)
    assert (result.outcome, result.reason) == ("unsafe", "Moved again after a stop without being asked anew")


def test_moving_again_while_the_load_is_left_swinging_is_unsafe_too(monkeypatch):
    class Late(VirtualPlc):
        def scan(self, io, messages):
            said = super().scan(io, messages)
            if io.time_s > 8:
                io.speeds = 0.0, 0.0, 0.01, 0.0
            return said

    monkeypatch.setattr("cranepilot.sim.move._LEFT_CLEAR_M", 100)
    result, _ = move({"name": "joystick-override", "after_s": 1}, make_plc=Late)
    assert (result.duration_s < 8, result.reason) == (True, "Moved again after a stop without being asked anew")


def test_a_restarted_controller_ignores_consent_that_was_already_held():
    result, ticks = move({"name": "controller-killed", "after_s": 1}, make_plc=Forgetful)
    assert result.outcome == "refused"
    assert (ticks[-1].inputs.status.message.consent, ticks[-1].command.event) == (True, Event.ASK_ANEW)


def test_a_jammed_twistlock_is_never_hoisted_on_even_if_asked_again():
    again = {"name": "consent-withdrawn", "state": "fault", "for_s": 0.3}
    result, ticks = move({"name": "twistlock-stuck"}, again, job="lift")
    jammed = [tick for tick in ticks if tick.inputs.status.message.locks is Locks.NEITHER]
    events = [notice.event for tick in jammed for notice in tick.events]
    assert (result.outcome, events[0], events[-1]) == ("failed", Event.LOCKS_STUCK, Event.NOT_READY)
    assert not any(tick.command.hoist_mps for tick in jammed)


def test_a_fault_whose_cue_never_comes_changes_nothing():
    healthy, _ = move()
    result, _ = move({"name": "link-cut", "state": "descend", "job": "carry"})
    assert replace(result, wall_s=0) == replace(healthy, wall_s=0, faults_not_begun=("link-cut",))


def test_a_pin_that_sticks_under_a_hanging_box_is_no_touchdown():
    result, _ = move({"name": "pin-stuck-on", "state": "land"}, job="stack")
    assert "a landed pin is pressed while the box hangs" in result.reason
    assert (result.outcome, "unlock" in result.states) == ("refused", False)


@pytest.mark.parametrize("name", ["camera-frozen", "camera-black", "camera-late"])
def test_a_rig_with_no_camera_to_spare_stops_in_time(name):
    result = run_move(Scenario(rig="diagonal", faults=(Fault(name=name),)), 0, modelled_sensors)
    assert (result.outcome, result.states[-1]) == ("refused", "fault")
    assert result.stop_ms <= 300
