"""A soak's faults, its rule for growth and its verdict, and one short soak in real time."""

import json
import mmap
from collections import Counter
from contextlib import nullcontext
from io import BytesIO
from itertools import islice
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from cranepilot.app.hil.bench import Timing
from cranepilot.app.hil.controller import Controller
from cranepilot.app.hil.footprint import Footprint, footprints
from cranepilot.app.hil.soak import Lap, Tally
from cranepilot.app.hil.soak_report import checks, soak_junit, soak_row, soak_text
from cranepilot.app.journal import Journal
from cranepilot.app.timing import TickTimes
from cranepilot.hal.messages import State
from cranepilot.sim.faults.lottery import random_faults
from cranepilot.sim.faults.table import FAULTS, Fault


def tallied(moves=100, outcome=lambda _: "done", views=lambda move: 200 * (move + 1), not_begun=(), end=(), **figures):
    """Each figure of the one process is a function of the move's number. `end` is what is known only afterwards."""
    well = {"timing": Timing(ticks=9000, late_ticks=3), "recorded_mb": 199.0, "budget_mb": 200}
    tally, steady = Tally(**well | dict(end)), Footprint(7, 150.0, 12, 9)
    for number in range(moves):
        move = SimpleNamespace(seed=number, outcome=outcome(number), faults_not_begun=not_begun)
        result = SimpleNamespace(move=move, punctuality=SimpleNamespace(complaint=""))
        footprint = steady._replace(**{name: figure(number) for name, figure in figures.items()})
        fault = Fault(name="link-cut") if number % 2 else None
        tally.add(Lap(result, fault, 15.0 * number, views(number), {"controller": footprint}))
    return tally


def failed(tally):
    return {check.name: check.text.rpartition("; ")[2] for check in checks(tally) if not check.passed}


def test_faults_repeat_with_the_seed_and_every_kind_has_its_turn():
    first, again, other = (list(islice(random_faults(list(FAULTS), "cycle", "ab", seed), 200)) for seed in (3, 3, 4))
    assert first == again != other
    assert 70 < first.count(None) < 130
    assert Counter(fault.name for fault in islice(filter(None, first), 2 * len(FAULTS))) == dict.fromkeys(FAULTS, 2)


def test_warming_up_and_passing_peaks_are_flat():
    assert not failed(tallied(memory_mb=lambda move: min(150, 50 + 5 * move) + 80 * (move % 7 == 0)))
    assert not failed(tallied(files=lambda move: 12 + 3 * (move % 5 == 0) - (move % 3 == 0)))


@pytest.mark.parametrize(
    ("trouble", "verdict"),
    [
        ({"memory_mb": lambda move: 150 + 0.25 * move}, {"controller": "memory grew"}),
        ({"files": lambda move: 12 + move // 20}, {"controller": "open files grew"}),
        ({"threads": lambda move: 9 + move // 20}, {"controller": "threads grew"}),
        ({"pid": lambda move: 7 + (move > 40)}, {"controller": "it did not last from the first move to the last"}),
        ({"outcome": lambda move: "unsafe" if move == 31 else "done"}, {"safe": "unsafe at seed 31"}),
        ({"outcome": lambda move: "refused" if move > 69 else "done"}, {"lands": "30 moves since the last was done"}),
        ({"views": lambda move: 200 * min(move + 1, 90)}, {"viewer": "18000 views, and 10 moves with none"}),
        ({"not_begun": ["link-cut"]}, {"faults": "a fault began in 0 moves"}),
        ({"end": {"timing": Timing()}}, {"lasts": "the controller did not stop cleanly at the end"}),
        ({"end": {"troubles": ["recorder: the disk is full"]}}, {"parts": "recorder: the disk is full"}),
        ({"end": {"recorded_mb": 0}}, {"recording": "0.0 MB kept, of a budget of 200 MB"}),
        ({"end": {"recorded_mb": 201}}, {"recording": "201.0 MB kept, of a budget of 200 MB"}),
    ],
)
def test_each_kind_of_trouble_fails_it_in_every_report(trouble, verdict):
    tally = tallied(**trouble)
    assert failed(tally) == verdict
    assert (len(json.loads(json.dumps(soak_row(tally)))["failed"]), soak_text(tally).count("FAILED")) == (1, 1)
    assert ElementTree.fromstring(soak_junit(tally, "pick")).find("testsuite").get("failures") == "1"


def test_a_soak_too_short_to_warm_up_is_not_called_flat():
    tally = tallied(8, memory_mb=lambda move: 100 + 20 * move)
    assert (failed(tally), soak_row(tally)["growth_judged"], "flat" in soak_text(tally)) == ({}, False, False)


def test_what_a_short_soak_cannot_judge_is_skipped_and_not_passed():
    tally = tallied(8, outcome=lambda _: "refused", not_begun=["link-cut"])
    cases = ElementTree.fromstring(soak_junit(tally, "pick")).iterfind(".//testcase[skipped]")
    assert [case.get("name") for case in cases] == ["lands", "faults", "controller"]
    assert (failed(tally), soak_text(tally).count("skipped")) == ({}, 3)


@pytest.mark.parametrize("flags", [mmap.MAP_PRIVATE, mmap.MAP_SHARED], ids=["private", "shared"])
def test_memory_of_either_kind_is_counted(flags):
    piece, before_mb = b"x" * 100_000, footprints()["yard"].memory_mb
    with mmap.mmap(-1, 400 * len(piece), flags) as memory:
        for _ in range(400):
            memory.write(piece)
        assert footprints()["yard"].memory_mb - before_mb == pytest.approx(40, abs=10)


def test_the_controllers_own_troubles_are_kept_and_those_that_faults_cause_are_not(monkeypatch, tmp_path):
    lines, tick = BytesIO(), SimpleNamespace(state=State.IDLE, events=(), inspection=None)
    with Journal(lambda row: lines.write(f"{json.dumps(row)}\n".encode())) as journal:
        for problem in ("", "the disk is full", "the disk is too slow", ""):
            journal.note(tick, {"link": "silent", "hud": "", "recorder": problem})
    lines.seek(0)
    process = SimpleNamespace(stdout=lines, poll=lambda: None)
    monkeypatch.setattr("cranepilot.app.hil.controller.child", lambda *_, **__: nullcontext(process))
    with Controller(tmp_path, lambda _: None, None) as controller:
        pass
    assert controller.troubles == {"recorder": "recorder: the disk is full"}


def test_a_tick_is_late_if_it_overruns_or_the_link_waits_for_it():
    ticks = TickTimes()
    for woke_s, took_s in [(9.0, 0.01), (9.02, 0.01), (9.1, 0.02), (9.15, 0.06), (9.21, 0.01), (10.0, 0.01)]:
        ticks.add(woke_s, woke_s + took_s)
    assert (ticks.late, ticks.count) == (2, 6)


@pytest.mark.realtime
def test_one_controller_takes_move_after_move_with_a_viewer_and_a_recording(cranepilot, tmp_path):
    (tmp_path / "brief.toml").write_text("time_limit_s = 1\n")
    words = "--soak-min", 0.06, "--timeout-s", 2, "--fault", "emergency-stop", "--record", "soak.mcap", "--json"
    done = cranepilot("hil", "brief.toml", *words)
    *moves, soak = done.rows
    assert (done.returncode, soak["failed"]) == (0, []), done.stderr
    assert [move["seed"] for move in moves] == list(range(soak["moves"]))
    assert set(soak["processes"]) == {"yard", "cameras", "controller", "hud"}
    assert (done.stderr.count("Running in auto mode"), done.stderr.count("From idle to acquire")) == (1, len(moves))
    assert min(soak["views"], soak["ticks"] - soak["late_ticks"], (tmp_path / "soak.mcap").stat().st_size) > 0
