"""Full, stuck and unwritable disks, and a writer that is killed."""

import errno
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from cranepilot.app.replaying import summary
from cranepilot.controller.planners import MpcPlanner
from cranepilot.controller.recording import scribe
from cranepilot.controller.recording.contents import Cutout, Expected, Look, Seen
from cranepilot.controller.recording.places import MoveFolder, OneFile
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.replay import check
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import Window
from cranepilot.vision.lockholes.sighting import Observation

KILLED = """
import sys, time
from pathlib import Path
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.sim.move import Scenario, run_move
from cranepilot.sim.sensors import modelled_sensors

def in_real_time(tick, *_):
    print(tick.time_s, flush=True)
    time.sleep(0.05)

run_move(Scenario(), 1, modelled_sensors, in_real_time, recorder=Recorder(OneFile(Path(sys.argv[1])), real_time=True))
"""


@pytest.fixture
def disk(monkeypatch):
    """It takes a few bytes at a time, as a disk may that is nearly full."""
    state = SimpleNamespace(full=False, answers=threading.Event())
    state.answers.set()

    def write(descriptor, data):
        state.answers.wait()
        if state.full:
            raise OSError(errno.ENOSPC, "No space left on device")
        return os.write(descriptor, data[:999])

    monkeypatch.setattr(scribe, "os", SimpleNamespace(write=write, fsync=os.fsync))
    monkeypatch.setattr(scribe, "_RETRY_S", 0.01)
    yield state
    state.answers.set()


@pytest.mark.parametrize(("trouble", "words"), [("full", "No space left"), ("stuck", "does not answer")])
def test_ticks_go_on_and_the_file_resumes_after_a_marked_gap(
    crane, disk, tmp_path, monkeypatch, networks, trouble, words
):
    monkeypatch.setattr(scribe, "_MOST_TICKS", 50)
    monkeypatch.setattr(scribe, "_STUCK_TICKS", 10**6 if trouble == "full" else 60)
    with crane(OneFile(path := tmp_path / "all.mcap"), real_time=True) as running:
        recorder = running.recorder
        running.wait_until(lambda: path.exists() and path.stat().st_size)
        disk.full = trouble == "full"
        if trouble == "stuck":
            disk.answers.clear()
        running.wait_until(lambda: recorder.problem)
        problem = recorder.problem
        running.move()
        assert recorder.problem == problem
        assert words in problem or "too slow" in problem
        disk.full = False
        disk.answers.set()
        monkeypatch.setattr(scribe, "_MOST_TICKS", 2400)
        running.wait_until(lambda: not recorder.problem)
        running.move(30)
        running.wait(0.2)
        running.move(20)
    with Recording(path) as recording:
        lost = sum(moment.mark.lost_ticks for moment in recording)
        assert (lost > 100, len(recording) + lost, recording.finished) == (True, len(running.ticks), True)
        found = check(recording, networks, MpcPlanner)
    assert (found.differences, found.unchecked > 0, found.compared >= 20) == (0, True, True)


def test_pixels_are_given_up_before_ticks(crane, disk, tmp_path, monkeypatch):
    monkeypatch.setattr(scribe, "_MOST_PIXEL_BYTES", 1000)
    cutout = Cutout("front_left", 0.0, Window(0, 0, 10, 10), 1)
    look = Look(40, 0.0, (Expected("front_left", 0, np.zeros(3)),), (cutout,), Observation())
    disk.answers.clear()
    with crane(OneFile(tmp_path / "all.mcap"), real_time=True) as running:
        for _ in range(20):
            running.recorder._seen.append(Seen(look, [np.ones((10, 10, 3), np.uint8)], {}))
            running.wait(0.05)
        disk.answers.set()
    with Recording(tmp_path / "all.mcap") as recording:
        row, kept = summary(recording)[0], sum(len(moment.frames) for moment in recording)
    assert (row["ticks"], row["lost_ticks"], kept + row["ticks_with_lost_pixels"], kept in (3, 4)) == (20, 0, 20, True)


def test_a_move_whose_end_was_dropped_does_not_pass_for_whole(crane, disk, tmp_path, monkeypatch):
    monkeypatch.setattr(scribe, "_MOST_TICKS", 50)
    disk.answers.clear()
    with crane(MoveFolder(tmp_path, 1e9), real_time=True) as running:
        running.wait(0.1)
        running.move()
        disk.answers.set()
    (path,) = tmp_path.iterdir()
    with Recording(path) as recording:
        assert (path.name.endswith("-unfinished.mcap"), recording.finished, len(recording) >= 50) == (True, False, True)


def test_a_stuck_disk_does_not_keep_the_program_from_ending(crane, disk, tmp_path, monkeypatch):
    monkeypatch.setattr(scribe, "_STUCK_S", 0.05)
    disk.answers.clear()
    with crane(OneFile(tmp_path / "all.mcap")) as running:
        running.wait(150)
    assert "does not answer" in running.recorder.problem


def test_a_folder_that_cannot_be_made_is_told_at_once_and_used_once_it_can(crane, disk, tmp_path):
    (blocker := tmp_path / "disk").touch()
    with crane(MoveFolder(blocker / "moves", 1e9)) as running:
        running.wait_until(lambda: running.recorder.problem)
        running.move(30)
        blocker.unlink()
        running.wait(0.2)
        running.move()
    with Recording(max((blocker / "moves").iterdir())) as recording:
        assert recording[-1].tick.command == running.ticks[-1].command
    assert not running.recorder.problem


def test_an_earlier_recording_is_kept_and_any_other_file_refused(crane, tmp_path):
    for ticks in (3, 4, 5):
        with crane(OneFile(tmp_path / "move.mcap")) as running:
            running.move(ticks)
    for name, ticks in (("move.1.mcap", 3), ("move.2.mcap", 4), ("move.mcap", 5)):
        with Recording(tmp_path / name) as recording:
            assert len(recording) == ticks
    (tmp_path / "crane.toml").write_text("rig = 'corners'")
    for path in (tmp_path / "crane.toml", tmp_path, tmp_path / "crane.toml" / "move.mcap"):
        with pytest.raises(InputError, match="choose another"):
            OneFile(path)
    assert (tmp_path / "crane.toml").read_text() == "rig = 'corners'"


@pytest.mark.realtime
def test_a_killed_process_loses_at_most_its_last_second(tmp_path, networks):
    with subprocess.Popen([sys.executable, "-c", KILLED, tmp_path / "move.mcap"], stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if float(line) > 2.3)
        process.kill()
        last_s = max([2.35, *map(float, process.stdout)])
    with Recording(tmp_path / "move.mcap") as recording:
        assert not recording.finished
        assert recording.times_s[-1] >= last_s - 1
        assert check(recording, networks, MpcPlanner).compared == len(recording)
