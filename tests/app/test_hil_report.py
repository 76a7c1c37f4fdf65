"""The verdict on moves with faults, with no real time."""

from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from cranepilot.app.hil.bench import BenchResult, Timing
from cranepilot.app.hil.report import result_junit
from cranepilot.app.reports.text import summary_text
from cranepilot.controller.settings import PilotSettings
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.campaign.trial import Trial
from cranepilot.sim.faults.table import Fault
from cranepilot.sim.scenario import Scenario

FAULTS = """faults = [
    { name = "link-cut", state = "travel" },
    { name = "camera-black", after_s = 500 },
    { name = "emergency-stop", state = "align" },
]"""


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    (path := tmp_path_factory.mktemp("faults") / "faults.toml").write_text(FAULTS)
    made = Trial(Campaign(str(path), sensor="model"), runs=1)
    made.finished[0] = made.campaign.run(0)
    return made


def misses(move, fault, timeout_s=0.14, complaint="", **pilot):
    result = BenchResult(move, LinkSettings(kind="modbus", timeout_s=timeout_s), SimpleNamespace(complaint=complaint))
    scenario = Scenario(faults=(Fault(name=fault),), pilot=PilotSettings(mode="auto", **pilot))
    cases = ElementTree.fromstring(result_junit(result, Timing(), "pick", scenario)).iter("testcase")
    return {case.get("name"): child.tag for case in cases for child in case if child.tag != "system-out"}


def test_a_fault_that_never_began_fails_a_campaign(trial):
    assert [check.name for check in trial.checks if not check.passed] == ["Fault link-cut", "Fault camera-black"]
    assert "link-cut, camera-black never began" in summary_text(trial)


def test_a_fault_that_never_began_fails_the_bench(trial):
    assert misses(trial.moves[0], "link-cut") == {"fault link-cut": "failure"}
    assert misses(trial.moves[0], "emergency-stop") == {}


def test_a_slow_computer_excuses_a_late_stop_but_never_an_unsafe_move(trial):
    move = replace(trial.moves[0], outcome="unsafe", stop_ms=900, faults_not_begun=())
    assert misses(move, "link-cut", complaint="Too slow") == {"seed 0": "failure", "stop": "error"}


@pytest.mark.parametrize(
    ("fault", "settings", "limit_ms"),
    [
        ("link-cut", {}, 200),
        ("controller-frozen", {"timeout_s": 1}, 1060),
        ("cameras-frozen", {"timeout_s": 1}, 300),
        ("cameras-frozen", {"stale_vision_s": 0.7}, 830),
    ],
)
def test_the_limit_for_a_stop_follows_the_time_out(trial, fault, settings, limit_ms):
    moves = [replace(trial.moves[0], stop_ms=limit_ms + more, faults_not_begun=()) for more in (0, 1)]
    assert [misses(move, fault, **settings) for move in moves] == [{}, {"stop": "failure"}]
