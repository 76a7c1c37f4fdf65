"""`cranepilot replay`, and the recordings that a campaign keeps."""

import csv
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest

from cranepilot.app.replaying import summary
from cranepilot.app.reports.ticks import write_csv
from cranepilot.controller.recording.contents import Header
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.sim.campaign import failures
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.campaign.trial import Trial

FORMAT_1 = Path(__file__).parents[1] / "controller" / "recording" / "format-1.mcap"
MARKING_PLANNER = """
from pathlib import Path
from cranepilot.controller.planners.mpc import MpcPlanner as make
Path("imported").touch()
"""


def test_a_campaigns_failure_is_linked_and_replays_only_with_the_planner_named_anew(cranepilot, tmp_path):
    (tmp_path / "mine.py").write_text(MARKING_PLANNER)
    (tmp_path / "brief.toml").write_text("time_limit_s = 1")
    words = "--sensor", "model", "--runs", 1, "--controller", "mine:make", "--recordings", "kept #1"
    (row,) = cranepilot("campaign", "brief.toml", *words, "--json", "--report", "out/r.html").rows
    (link,) = re.findall('<a href="([^#"]+)"', (tmp_path / "out/r.html").read_text())
    assert (tmp_path / "out" / unquote(link)).samefile(tmp_path / row["recording"])

    (tmp_path / "imported").unlink()
    refused = cranepilot("replay", row["recording"], "--check")
    assert (refused.returncode, "--controller" in refused.stderr, (tmp_path / "imported").exists()) == (2, True, False)
    done = cranepilot("replay", row["recording"], "--check", "--controller", "mine:make", "--json")
    assert (done.returncode, done.rows[0]["ticks"], done.rows[0]["differences"]) == (0, 21, 0)


@pytest.fixture
def failing(tmp_path):
    (tmp_path / "brief.toml").write_text("time_limit_s = 0.5")

    def run(folder, runs):
        trial, told = Trial(Campaign(str(tmp_path / "brief.toml"), sensor="model"), runs), []
        trial.run(1, failures=failures.Failures(trial.campaign, folder, told.append))
        assert len(trial.failures) == runs
        return trial.recordings, told

    return run


def test_a_campaign_keeps_only_its_first_failures_and_the_folder_its_budget(failing, tmp_path, monkeypatch):
    monkeypatch.setattr(failures, "_MOST", 2)
    first, _ = failing(folder := tmp_path / "kept", 3)
    assert (list(first), sorted(folder.iterdir())) == ([0, 1], list(first.values()))
    monkeypatch.setattr(failures, "_BUDGET_BYTES", 3.5 * first[0].stat().st_size)
    assert failing(folder, 3)[0] == first
    assert len(list(folder.iterdir())) == 3
    assert all(path.exists() for path in first.values())


def test_a_folder_that_cannot_be_written_is_told_once_and_the_campaign_goes_on(failing, tmp_path):
    recordings, (told,) = failing(tmp_path / "brief.toml" / "kept", 2)
    assert (recordings, told.startswith("No more failures are recorded")) == ({}, True)


def test_text_in_a_recording_stays_text_in_a_spreadsheet_and_a_terminal(tmp_path):
    with Recording(FORMAT_1) as recording:
        tick, header = recording[-1].tick, Header(recording.rig, recording.settings, version="\x1b[2J")
    with Recorder(OneFile(tmp_path / "move.mcap"), real_time=False).recording(header) as recorder:
        recorder.note(replace(tick, reason=" =1+1", inputs=replace(tick.inputs, camera_problem="@前, \n")))
    with Recording(tmp_path / "move.mcap") as recording:
        write_csv(recording, tmp_path / "ticks.csv")
        assert "\x1b" not in summary(recording)[1]
    with (tmp_path / "ticks.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["reason"], row["camera_problem"], row["state"]) == ("' =1+1", "'@前, \n", "DESCEND")
    assert (float(row["offset.z_m"]), row["status.consent"], row["cue.arrows.0"]) == (tick.offset.z_m, "1", "0")
