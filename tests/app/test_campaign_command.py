"""Small real campaigns, run as a user would."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest
from distributed import LocalCluster

from cranepilot.core.errors import InputError
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.campaign.trial import Trial

ROOT = Path(__file__).parents[2]
MODEL = ("--sensor", "model")
CHATTY_PLANNER = """
from cranepilot.controller.planners.mpc import MpcPlanner
def make(crane):
    print("making a planner")
    return MpcPlanner(crane)
"""


def simulated(rows):
    return [{key: value for key, value in row.items() if key != "wall_s"} for row in rows]


def test_a_small_campaign_passes_and_is_the_same_in_workers(cranepilot, tmp_path):
    words = ("campaign", "pick", *MODEL, "--wind", "0:4", "--json")
    alone = cranepilot(*words, "--runs", 2, "--seed", 6, "--jobs", 1, "--junit", "out/j.xml", "--report", "out/r.html")
    assert alone.returncode == 0, alone.stderr
    assert [(row["seed"], row["outcome"]) for row in alone.rows] == [(6, "done"), (7, "done")]
    for row in alone.rows:
        assert abs(row["touchdown_x_mm"] + 1j * row["touchdown_y_mm"]) == pytest.approx(
            row["touchdown_error_mm"], abs=0.02
        )
    assert ElementTree.parse(tmp_path / "out/j.xml").find(".//testcase[@name='seed 7']") is not None
    assert "Passed" in (tmp_path / "out/r.html").read_text()

    (tmp_path / "base.jsonl").write_text(alone.stdout)
    (tmp_path / "chatty.py").write_text(CHATTY_PLANNER)
    shared = cranepilot(*words, "--jobs", 2, "--controller", "chatty:make", "--against", "base.jsonl")
    assert (shared.returncode, simulated(shared.rows)) == (0, simulated(alone.rows))
    assert "worse on 0 seeds" in shared.stderr


def test_an_edited_copy_fails_and_its_command_repeats_the_failure(cranepilot, tmp_path):
    copy = tmp_path / "my crane's.toml"
    assert cranepilot("scenario", "pick", "--out", copy.name).returncode == 0
    copy.write_text(edited := copy.read_text().replace("time_limit_s = ", "time_limit_s = 1 # "))
    again = cranepilot("scenario", "pick", "--out", copy.name)
    assert (again.returncode, copy.read_text()) == (2, edited)

    done = cranepilot("campaign", copy.name, *MODEL, "--runs", 2, "--wind", "1:9", "--jobs", 1, "--json")
    assert done.returncode == 1
    command = [line for line in done.stderr.splitlines() if "cranepilot campaign" in line][-1]
    assert simulated(cranepilot(*shlex.split(command)[1:], "--json").rows) == simulated(done.rows[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "pik"}, "no such scenario; .* pick"),
        ({"name": "absent.toml"}, "absent.toml: No such file"),
        ({"wind": "5,5"}, "--wind 5,5: .*give a speed"),
        ({"wind": "nan"}, "--wind nan"),
        ({"rig": "corner"}, "no such rig"),
        ({"plc": "my_plc.py"}, "give MODULE:FACTORY"),
        ({"models": Path("runs")}, "uses no networks"),
        ({"models": Path("absent"), "sensor": "cameras"}, "no detector.onnx"),
    ],
)
def test_bad_options_are_refused_before_any_move(options, message):
    with pytest.raises(InputError, match=message):
        Campaign(**{"name": "pick", "sensor": "model", **options})


@pytest.mark.parametrize(("kill", "how"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupted_campaign_keeps_its_moves_and_ends_its_workers(kill, how, tmp_path):
    (tmp_path / "short.toml").write_text("time_limit_s = 1")
    words = ["campaign", "short.toml", *MODEL, "--runs", "5000", "--jobs", "2", "--json", "--junit", "j.xml"]
    command = [Path(sys.executable).with_name("cranepilot"), *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes) as process:
        first = process.stdout.readline()
        kill(process.pid, how)
        # Workers share these pipes, so this returns only once every one of them has gone.
        rest, log = process.communicate(timeout=120)
    seeds = [json.loads(line)["seed"] for line in (first + rest).splitlines()]
    assert (process.returncode, b"Traceback" in log) == (130, False), log.decode()
    checks, moves = ElementTree.parse(tmp_path / "j.xml").getroot()
    assert [case.get("name") for case in moves] == [f"seed {seed}" for seed in seeds]
    assert f"{len(seeds)} of 5000" in checks.find(".//failure").get("message")


def test_a_cluster_gives_the_same_moves_and_runs_a_planner_as_last_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "on_cluster.py").write_text(CHATTY_PLANNER)
    campaign = Campaign("pick", 3, sensor="model", controller="on_cluster:make", folder=tmp_path)
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        trial = Trial(campaign, runs=1)
        trial.run(scheduler=cluster.scheduler_address)
        assert simulated(map(vars, trial.moves)) == simulated([vars(campaign.run(0))])
        (tmp_path / "on_cluster.py").write_text("def make(crane): raise ValueError('edited')")
        with pytest.raises(InputError, match="ValueError: edited"):
            Trial(campaign, runs=1).run(scheduler=cluster.scheduler_address)


def test_the_examples_pass_and_the_fixture_fails_a_campaign_that_does(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "short.toml").write_text("time_limit_s = 1\n[thresholds]\ndone_percent = 50")
    (tmp_path / "test_short.py").write_text(
        "def test_short(cranepilot_campaign): cranepilot_campaign('short.toml', runs=1, sensor='model')"
    )
    (plugin,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["pytest11"].values()
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", plugin]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "1 failed, 1 passed" in done.stdout, done.stdout
    assert "cranepilot campaign short.toml --seed 0" in done.stdout


def test_the_plugin_loads_nothing_else():
    code = "import sys, pytest; had = {*sys.modules}; import cranepilot.app.pytest_plugin; print(*{*sys.modules} - had)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert sorted(loaded) == ["cranepilot", "cranepilot.app", "cranepilot.app.pytest_plugin"]
