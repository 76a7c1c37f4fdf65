"""One simulated session, solved as users would, and then spoilt in the ways that cranes are."""

import itertools
import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from cranepilot.app.cli.main import cli
from cranepilot.app.config import read_config
from cranepilot.app.mounts import saving
from cranepilot.app.mounts.prompts import Prompter
from cranepilot.app.mounts.recorded import SessionFacts
from cranepilot.app.mounts.rehearsal import Rehearsal
from cranepilot.controller.events import Event
from cranepilot.controller.mounts.calibration import Calibration, CameraFigures, DriveFigures, calibrate
from cranepilot.controller.mounts.session import Session
from cranepilot.controller.mounts.steps import PROMPTS, Checklist
from cranepilot.controller.recording.contents import Header
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.errors import InputError
from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.settings import LinkSettings, open_link
from cranepilot.hal.links.terminals import NullModem
from cranepilot.hal.messages import Command, Status
from cranepilot.sim.move import run_move
from cranepilot.sim.rehearsal import Truth, drive_session
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import modelled_sensors
from cranepilot.vision.lens_file import write_lens
from cranepilot.vision.lockholes.sighting import Observation
from cranepilot.vision.rig import BUILT_IN_RIGS, load_rig

RIG, SCENARIO, SETTINGS = load_rig("diagonal"), Scenario(rig="diagonal"), PilotSettings()
GUESSED_S = {"front_left": 0.05, "rear_right": 0.0}
CRANE = """# Crane 7
rig = "rig.toml"
[link]
kind = "modbus"
pilot_address = "127.0.0.1"
plc_address = "127.0.0.1"
[[camera]]
name = "front_left"
source = "rtsp://viewer:sesame@127.0.0.1/1"
delay_s = 0.05  # a guess
[[camera]]
name = "rear_right"
source = "rtsp://127.0.0.1/2"
"""


def settings_in(folder, text=CRANE):
    folder.mkdir(exist_ok=True)
    shutil.copy(BUILT_IN_RIGS["diagonal"], folder / "rig.toml")
    lens = RIG["front_left"].lens
    write_lens(folder / "corner-lens.yaml", replace(lens, distortion=lens.distortion * 1.000001), "No stand-in")
    (folder / "crane.toml").write_text(text, "utf-8-sig", newline="\r\n")
    return folder / "crane.toml"


def command(*words):
    return CliRunner().invoke(cli, ["calibrate", "mount", *map(str, words)])


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    truth, session, said, ticks = Truth.draw(RIG, 1), Session(RIG, SETTINGS.crane, skew=True), [], []
    setup, prompter = truth.setup(SCENARIO, 1, RIG, GUESSED_S), Prompter(session.checklist, said.append)
    recorder = Recorder(OneFile(path := tmp_path_factory.mktemp("session") / "mount.mcap"), real_time=False)
    with recorder.recording(
        Header(RIG, SETTINGS, source=SessionFacts(delays_s=GUESSED_S, skew=True).model_dump_json())
    ):
        for tick in drive_session(setup, session, modelled_sensors):
            recorder.note(tick)
            ticks.append(tick)
            if prompter.follow(tick):
                break
    return SimpleNamespace(truth=truth, site=setup.site, said=said, ticks=ticks, path=path)


@pytest.fixture(scope="module")
def solved(driven, tmp_path_factory):
    path = settings_in(tmp_path_factory.mktemp("solved") / "grúa 7")
    done = command(driven.path, "--config", path, "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout), path


def solve(driven, status=lambda message: message, sighting=lambda seen: seen, until_s=np.inf, skew=True):
    checklist = Checklist(RIG, SETTINGS.crane, skew)
    for inputs in (tick.inputs for tick in driven.ticks if tick.time_s < until_s and tick.inputs.status):
        seen = Observation(tuple(filter(None, map(sighting, inputs.observation.sightings))))
        heard = replace(inputs.status, message=status(inputs.status.message))
        checklist.note(replace(inputs, status=heard, observation=seen))
    return calibrate(checklist, RIG, SETTINGS)


def test_it_prompts_for_each_step_and_sends_neither_set_points_nor_offsets(driven):
    assert [line.split(": ", 1)[1] for line in driven.said if line.startswith("Step")] == list(PROMPTS.values())
    assert driven.said[-1] == "  Done"
    assert {tick.command for tick in driven.ticks} == {Command(event=Event.CALIBRATING)}


def test_the_written_settings_land_within_10_mm(driven, solved):
    row, path = solved
    config, truth = read_config(path), driven.truth
    delays_s = {camera.name: camera.delay_s for camera in config.settings.camera}
    assert delays_s == pytest.approx(truth.delays_s, abs=0.004)
    assert 1000 * truth.offset_error_m(config.rig, 40, 0.32) < 2 * row["sigma_mm"] < 8
    assert truth.offset_error_m(RIG, 40, 0.32) > 0.025
    for seed in (2, 3):
        move = run_move(SCENARIO, seed, modelled_sensors, setup=truth.setup(SCENARIO, seed, config.rig, delays_s))
        assert (move.outcome, move.attempts) == ("done", 1)
        assert move.touchdown_error_mm < 10


def test_it_finds_each_drives_sign_lag_and_dead_band(driven, solved):
    row, path = solved
    lags_s = 0.15 * np.array(driven.site.drive_lag_shares)
    assert [drive["lag_s"] for drive in row["drives"]] == pytest.approx(lags_s, abs=0.01)
    assert [drive["scale"] for drive in row["drives"]] == pytest.approx([1] * 4, abs=0.02)
    assert {drive["dead_band_share"] for drive in row["drives"]} == {0}
    assert read_config(path).settings.pilot.crane.drive_lag_s == pytest.approx(lags_s[[0, 1, 3]].mean(), abs=0.01)


def test_comments_and_old_values_survive(solved):
    row, path = solved
    assert b"  # a guess\r\n" in path.read_bytes()
    assert "# One camera at each" in path.with_name("rig.toml").read_text()
    old_rig, old_settings = map(Path, row["old_files"])
    assert old_rig.read_bytes() == BUILT_IN_RIGS["diagonal"].read_bytes()
    assert old_settings.read_text("utf-8-sig") == CRANE
    assert old_settings.stat().st_mode & 0o077 == 0


def test_the_drive_figures_do_not_pass_for_a_data_sheet(solved, tmp_path):
    text = (
        solved[1].read_text().replace("[pilot]\n", "").replace("[pilot.crane]", "[pilot]\nmode='auto'\n[pilot.crane]")
    )
    with pytest.raises(InputError, match="data sheet"):
        read_config(settings_in(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        CRANE + "[pilot]\nhover_m = 0.4\n[pilot.stack]\nretreat_m = 3\n",
        CRANE + "[pilot.crane]\nspreader_kg = 8000\n[pilot]\nhover_m = 0.4\n",
        "pilot = { hover_m = 0.4 }\n" + CRANE,
        "pilot.hover_m = 0.4\n" + CRANE,
        "pilot.hover_m = 0.4\npilot.crane.spreader_kg = 8000\n" + CRANE,
    ],
)
def test_the_drive_figures_go_into_any_spelling_of_the_table(tmp_path, text):
    path, cameras = settings_in(tmp_path, text), dict.fromkeys(RIG, CameraFigures(0, 0, 0.1, 0, 1))
    found = Calibration([], RIG, cameras, {"gantry": DriveFigures(1, 0.2, 0.02), "hoist": DriveFigures(1, 0.5, None)})
    saving.save(found, SessionFacts(delays_s=GUESSED_S, skew=False), path, tmp_path / "rig.toml")
    pilot = read_config(path).settings.pilot
    assert (pilot.hover_m, pilot.crane.drive_lag_s, pilot.crane.dead_band_share) == (0.4, 0.2, 0.02)


def test_outliers_and_a_missing_skew_drive_do_no_harm(driven):
    rng = np.random.default_rng(0)

    def stray(seen):
        return replace(seen, centre_px=tuple(seen.centre_px + rng.normal(0, 20, 2))) if rng.random() < 0.1 else seen

    found = solve(driven, sighting=stray, skew=False)
    assert not found.problems
    assert "skew" not in found.drives
    assert driven.truth.offset_error_m(found.rig, 40, 0.32) < 2 * found.landing_sigma_m < 0.008


@pytest.mark.parametrize(
    ("status", "told"),
    [
        (lambda s: replace(s, trolley_m=-s.trolley_m, trolley_mps=-s.trolley_mps), "The trolley's sign is wrong"),
        (lambda s: replace(s, rope_m=30 - s.rope_m), "The hoist's sign is wrong"),
        (lambda s: replace(s, skew_radps=-s.skew_radps), "The sign of the skew's speed is wrong"),
    ],
)
def test_a_wrong_sign_is_told(driven, status, told):
    (problem,) = solve(driven, status).problems
    assert problem.startswith(told)


def test_a_missing_step_is_named(driven):
    (problem,) = solve(driven, until_s=driven.ticks[-1].time_s - 45).problems
    assert "more" in problem
    assert PROMPTS["landings"] in problem


def test_nothing_counts_while_a_camera_sees_nothing(driven):
    problems = solve(driven, sighting=lambda seen: seen.camera == "front_left" and seen, until_s=50).problems
    assert PROMPTS["hoist"] in problems[0]
    assert "rear_right" in " ".join(problems)


@pytest.mark.parametrize(
    ("old", "new", "words", "told"),
    [
        ('"rig.toml"', '"diagonal"', (), "is built in"),
        ("", "", ("nowhere.mcap",), "check the path"),
        ("", "", ("old.mcap", "--rehearse"), "makes its own"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, old, new, words, told):
    path = settings_in(tmp_path, CRANE.replace(old, new))
    error = command("--config", path, *words).exception
    assert isinstance(error, InputError)
    assert told in str(error)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_stand_in_lens_is_refused_before_the_session(tmp_path):
    path = settings_in(tmp_path)
    shutil.copy(BUILT_IN_RIGS["diagonal"].with_name("corner-lens.yaml"), tmp_path)
    assert "front_left, rear_right is a stand-in" in str(command("--config", path, "unread.mcap").exception)


def test_a_rehearsal_finds_a_rig_whose_path_has_backslashes(tmp_path, monkeypatch):
    path = settings_in(tmp_path, CRANE.replace('"rig.toml"', r"'.\rig.toml'"))
    monkeypatch.setattr(Rehearsal, "drive", lambda self, *_: sys.exit(" ".join(self.rig)))
    assert str(command("--config", path, "--rehearse").exception) == "front_left rear_right"


def cameras_recorded(folder):
    for path in folder.glob("mount-*.mcap"):
        with suppress(InputError), Recording(path) as recording:  # it may hold no tick yet
            return {seen.camera for moment in recording for seen in moment.tick.inputs.observation.sightings}
    return set()


def test_on_a_crane_it_follows_the_holes_records_and_ends_on_ctrl_c(tmp_path, corner_views):
    with ExitStack() as stack:
        modem = stack.enter_context(NullModem(tmp_path))
        text = f'rig = "rig.toml"\n[link]\nkind = "serial"\ndevice = "{modem.pilot}"\ntimeout_s = 2\n'
        for name in RIG:
            (tmp_path / name).mkdir()
            shutil.copy(corner_views[1][name], tmp_path / name)
            text += f'[[camera]]\nname = "{name}"\nsource = "{name}"\nloop = true\ncheck_frozen = false\n'
            text += "rate_hz = 10\nmax_late_s = 2\n"
        path = settings_in(tmp_path, text)
        before = path.read_bytes()
        link = stack.enter_context(open_link(LinkSettings(kind="serial", device=str(modem.plc), timeout_s=2), "plc"))
        words = [sys.executable, "-m", "cranepilot.app", "calibrate", "mount", "--config", path]
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = stack.enter_context(subprocess.Popen(words, **piped))
        stack.callback(process.kill)
        sender, receiver, heard, deadline_s = Sender(Status), Receiver(Command, 2), set(), time.monotonic() + 90
        for cycle in itertools.count(1):
            if cycle % 20 == 0 and cameras_recorded(tmp_path) == set(RIG):
                break
            assert process.poll() is None, process.stderr.read()
            assert time.monotonic() < deadline_s
            time.sleep(0.05)
            link.send(sender.pack(Status(size_ft=40, rope_m=11), time.monotonic()))
            if received := receiver.poll(link.receive(), time.monotonic()):
                heard.add(received.message)
        process.send_signal(signal.SIGINT)
        said, prompted = process.communicate(timeout=60)
    assert PROMPTS["land"] in prompted
    assert (process.returncode, path.read_bytes()) == (1, before)
    assert "step 1" in said
    assert heard == {Command(event=Event.CALIBRATING)}
