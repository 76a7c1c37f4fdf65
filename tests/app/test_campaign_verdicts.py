"""Statistics, verdicts and reports, on made-up moves."""

import json
import math
import re
import shlex
from dataclasses import asdict, replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest

from cranepilot.app.reports.charts import charts
from cranepilot.app.reports.files import reporting
from cranepilot.app.reports.junit import junit_xml
from cranepilot.app.reports.page import html_page
from cranepilot.core.errors import InputError
from cranepilot.sim.campaign import trial as trial_module
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.campaign.figures import Figures, Rate
from cranepilot.sim.campaign.regression import FEWEST_SEEDS, regression_checks
from cranepilot.sim.campaign.trial import Trial

REFUSED = {"outcome": "refused", "attempts": 0, "touchdown_error_mm": None, "touchdown_x_mm": None, "reason": "Wind"}
UNSAFE = {"outcome": "unsafe", "reason": "Struck a neighbour"}


@pytest.fixture(scope="module")
def moves():
    """`moves((count, changes), ...)` gives that many good moves with those changes, on rising seeds."""
    real = Campaign("pick", sensor="model").run(0)
    good = replace(real, outcome="done", attempts=1, touchdown_error_mm=5.0, duration_s=10.0)

    def make(*groups):
        each = [changes for count, changes in groups for _ in range(count)]
        return [replace(good, seed=seed, **changes) for seed, changes in enumerate(each)]

    return make


def trial_of(moves, name="pick", wind=5, **options):
    trial = Trial(Campaign(name, wind, sensor="model"), **{"runs": len(moves), **options})
    trial.finished = {move.seed: move for move in moves}
    return trial


def failed_checks(trial):
    return [check.name for check in trial.checks if not check.passed]


def save(path, moves, **conditions):
    path.write_text("".join(json.dumps(asdict(move) | conditions) + "\n" for move in moves))
    return path


@pytest.mark.parametrize(
    ("count", "total", "bounds"), [(0, 10, (0, 30.85)), (5, 10, (18.71, 81.29)), (200, 200, (98.17, 100))]
)
def test_bounds_are_the_exact_binomial_ones(count, total, bounds):
    assert Rate(count, total).bounds_percent == pytest.approx(bounds, abs=0.01)


def test_no_touchdown_counts_as_infinite_and_a_quick_refusal_is_not_fast(moves):
    assert Figures(moves((19, {}), (1, REFUSED))).error_p95_mm == 5
    assert Figures(moves((18, {}), (2, REFUSED))).error_p95_mm == math.inf
    assert Figures(moves((1, {}), (2, REFUSED | {"duration_s": 1.0}))).median_time_s == math.inf


@pytest.mark.parametrize(
    ("count", "changes", "failed"),
    [
        (1, REFUSED, []),
        (2, {"attempts": 2}, ["Done at the first attempt"]),
        (6, {"touchdown_error_mm": 10.0}, []),
        (6, {"touchdown_error_mm": 10.1}, ["Touchdown error, p95"]),
        (51, {"duration_s": 15.5}, ["Median time"]),
        (1, UNSAFE, ["Unsafe"]),
    ],
)
def test_each_threshold_fails_alone_and_junit_agrees(moves, count, changes, failed):
    trial = trial_of(moves((100 - count, {}), (count, changes)))
    assert failed_checks(trial) == failed
    suites = ElementTree.fromstring(junit_xml(trial))
    assert [suite.get("tests") for suite in suites] == ["4", "100"]
    assert [int(suite.get("failures")) for suite in suites] == [len(failed), changes is UNSAFE]


@pytest.mark.parametrize(
    ("count", "changes", "failed"),
    [
        (FEWEST_SEEDS - 1, REFUSED, []),
        (FEWEST_SEEDS, {"attempts": 2}, ["Done at the first attempt, against the base"]),
        (50, {"touchdown_error_mm": 5.3, "duration_s": 10.05}, []),
        (15, {"touchdown_error_mm": 7.0}, ["Touchdown error, against the base"]),
        (15, {"duration_s": 12.0}, ["Time, against the base"]),
        (50, {"duration_s": 5.0}, []),
        (1, UNSAFE, ["Unsafe"]),
    ],
)
def test_a_comparison_fails_only_on_harm_or_beyond_luck(moves, tmp_path, count, changes, failed):
    base = save(tmp_path / "base.jsonl", moves((50, {})))
    assert failed_checks(trial_of(moves((50 - count, {}), (count, changes)), against=base)) == failed


def test_luck_rarely_fails_a_comparison_and_a_real_loss_rarely_passes(moves):
    rng = np.random.default_rng(0)

    def draw(typical_mm):
        return moves(*((1, {"touchdown_error_mm": mm}) for mm in rng.rayleigh(typical_mm, 100)))

    def fails(typical_mm):
        return not all(check.passed for check in regression_checks(dict(enumerate(draw(4))), draw(typical_mm)))

    assert sum(fails(4) for _ in range(100)) <= 1
    assert sum(fails(8) for _ in range(20)) >= 19


def test_a_comparison_takes_the_seeds_of_its_base(moves, tmp_path):
    base = save(tmp_path / "base.jsonl", moves((9, {}))[3::2])
    assert trial_of([], runs=None, against=base).seeds == [3, 5, 7]


@pytest.mark.parametrize(
    ("conditions", "runs", "message"),
    [
        ({}, 4, "no seed 3"),
        ({"wind_mps": 9}, 3, "seed 0 had wind_mps 9.0, but now has 5.0"),
        ({"sensor": "cameras"}, 3, "seed 0 had sensor cameras"),
        ({"seed": 1}, 1, "line 2: seed 1 appears twice"),
        ({"outcome": "fine"}, 1, "line 1: outcome"),
    ],
)
def test_a_base_that_does_not_pair_is_refused(moves, tmp_path, conditions, runs, message):
    with pytest.raises(InputError, match=message):
        trial_of([], runs=runs, against=save(tmp_path / "base.jsonl", moves((3, {})), **conditions))


def test_an_error_keeps_the_moves_that_finished_out_of_order(moves, monkeypatch, tmp_path):
    def workers(*_):
        yield from (moves((5, {}))[seed] for seed in (1, 4, 0, 3))
        raise InputError("broken")

    monkeypatch.setattr(trial_module, "on_this_computer", workers)
    trial, told = trial_of([], runs=5), []
    with pytest.raises(InputError, match="broken"), reporting(trial, None, tmp_path / "report.html"):
        trial.run(on_move=told.append)
    assert [move.seed for move in told] == [0, 1, 3, 4]
    assert failed_checks(trial) == ["Finished"]
    assert "4 of 5 moves" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("place", ["base.jsonl", "junit.xml", ".", "base.jsonl/report.html"])
def test_a_report_never_takes_the_place_of_something_else(moves, tmp_path, place):
    trial = trial_of(moves((1, {})), against=save(tmp_path / "base.jsonl", moves((1, {}))))
    with pytest.raises(InputError, match="choose another"), reporting(trial, tmp_path / "junit.xml", tmp_path / place):
        pytest.fail("the moves would have started")
    assert [path.name for path in tmp_path.iterdir()] == ["base.jsonl"]


def test_a_users_text_stays_text(moves, tmp_path):
    name, reason = tmp_path / "Bay 3's <b> & $HOME.toml", "<script>alert(1)</script>\x1b"
    name.touch()
    trial = trial_of(moves((1, REFUSED | {"reason": reason})), str(name))
    page = html_page(trial)
    assert not re.search(r"<script|<b>|https?:|src=|url\(", page)
    skipped = ElementTree.fromstring(junit_xml(trial)).find(".//skipped")
    assert reason[:-1] in skipped.get("message")
    assert unescape(re.search("<code>(.*)</code>", page)[1]) == skipped.text
    assert shlex.split(skipped.text)[:5] == ["cranepilot", "campaign", str(name), "--seed", "0"]


def test_charts_place_each_move_and_keep_a_wild_miss_on_the_edge(moves):
    made = moves((1, {"touchdown_x_mm": 0.0, "touchdown_y_mm": 50.0}), (1, {"touchdown_x_mm": -900.0}), (8, REFUSED))
    trial = trial_of(made, wind="0:20")
    touchdowns, errors, times = charts(trial)
    near, wild = touchdowns.dots
    assert (touchdowns.across.share(near.x), touchdowns.up.share(near.y)) == (0.5, 0.75)
    assert touchdowns.across.share(wild.x) == 0
    assert len(errors.dots) == 2
    assert [dot.x for dot in times.dots] == [trial.campaign.scenario.wind_for(seed) for seed in range(10)]
    assert "15 to 20" in html_page(trial)
