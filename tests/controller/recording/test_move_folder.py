"""How a service's days are cut into a file for each move, and which files a budget keeps."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from cranepilot.controller.planners import MpcPlanner
from cranepilot.controller.recording import cutter, retention, scribe
from cranepilot.controller.recording.contents import Look, Mark, Seen, Take
from cranepilot.controller.recording.places import MoveFolder
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.replay import check
from cranepilot.controller.recording.settings import RecordingSettings
from cranepilot.controller.tick import Inputs
from cranepilot.hal.messages import Job, Locks, State, Status


def names(folder):
    return [re.sub(r"move-0*(\d+)-\w+-(\w+)\.mcap", r"\1 \2", path.name) for path in sorted(folder.iterdir())]


def replayed(folder, networks):
    for path in sorted(folder.iterdir()):
        with Recording(path) as recording:
            found = check(recording, networks, MpcPlanner)
            assert (found.differences, found.unchecked, recording.finished) == (0, 0, True), found.first
            yield found, [moment.tick for moment in recording if not moment.mark.lead_in]


def test_each_automatic_move_has_a_file_that_replays_alone(crane, tmp_path, networks):
    with crane(MoveFolder(tmp_path, 1e9)) as running:
        running.wait(1, consent=True, job=Job.PICK)  # held since before the start
        running.wait(20, gantry_m=3.0, gantry_mps=0.4)
        running.wait(6)
        running.hear_nothing(30)
        running.move()
        running.wait(0.2)
        running.move(40)
        running.hear_nothing(60)
        running.wait(60)
        running.service.stop()
        running.wait(0.2)
    assert names(tmp_path) == ["1 good", "2 fault"]
    (_, first), (exact, second) = replayed(tmp_path, networks)
    assert (first[0].state, first[-1].state, second[-1].state) == (State.ACQUIRE, State.DONE, State.FAULT)
    assert (exact.lead_in, len(second)) == (0, pytest.approx(40 + 42, abs=2))


def test_an_advisory_pilot_that_lives_on_leaves_a_file_for_each_container(crane, tmp_path, networks):
    with crane(MoveFolder(tmp_path, 1e9), "advisory") as running:
        running.wait(30)
        assert not list(tmp_path.iterdir())
        running.move()
        running.wait(30, locks=Locks.LOCKED)
        running.wait(2, slack_rope=True, landed_pins=15)
        running.wait(1)
        running.move(80)
        running.hear_nothing(1)
    assert names(tmp_path) == ["1 good", "2 fault"]
    # The second pilot remembers having just left a box, which a fresh one cannot.
    for (found, ticks), least in zip(replayed(tmp_path, networks), (120, 30), strict=True):
        assert found.compared + found.lead_in < 600
        assert sum(tick.offset is not None for tick in ticks) > least


def cable_fails(running, last):
    for count in range(10):
        running.feed(Inputs(0, last.status, camera_problem="front_left: frames have stopped" * (count > 4)))


def holes_vanish(running, last):
    for _ in range(10):
        running.feed(Inputs(0, last.status))


def misses(running, last):
    for _ in range(20):
        running.feed(last, slack_rope=True, landed_pins=1)


@pytest.mark.parametrize("trouble", [cable_fails, holes_vanish, misses])
def test_an_advisory_move_that_went_wrong_is_a_fault(crane, tmp_path, networks, trouble):
    with crane(MoveFolder(tmp_path, 1e9), "advisory") as running:
        running.move(60)
        trouble(running, running.ticks[-1].inputs)
    assert names(tmp_path) == ["1 fault"]
    assert len(list(replayed(tmp_path, networks))) == 1


@pytest.mark.parametrize("signals", [{"landed_pins": 15}, {"slack_rope": True}, {"locks": Locks.UNLOCKED}])
def test_a_set_down_with_no_offset_has_a_file(crane, tmp_path, networks, signals):
    with crane(MoveFolder(tmp_path, 1e9), "advisory") as running:
        running.wait(2, locks=Locks.LOCKED)
        running.wait(12, **{"locks": Locks.LOCKED} | signals)
    assert names(tmp_path) == ["1 good"]
    ((_, ticks),) = replayed(tmp_path, networks)
    assert (len(ticks), any(tick.offset for tick in ticks)) == (pytest.approx(240, abs=2), False)


def test_a_parked_spreader_keeps_few_pixels_and_at_last_nothing(crane, tmp_path):
    with crane(MoveFolder(tmp_path, 1e9), "advisory") as running:
        running.move(12)
    tick, moves, kept = running.ticks[-1], cutter.Moves(auto=False, most_bytes=1e9), []
    seen = [Seen(Look(40, 0, (), (), tick.inputs.observation), [np.zeros(1)], {})]
    status = SimpleNamespace(message=Status())
    for count in range(30_000):
        offset = SimpleNamespace(x_m=0.1 * np.sin(count / 20), y_m=0, z_m=-1 if count < 29_900 else -0.8)
        now = SimpleNamespace(
            time_s=count / 20,
            state=State.ALIGN,
            offset=offset,
            command=tick.command,
            inputs=SimpleNamespace(status=status, camera_problem=""),
        )
        kept += moves.cut(Take(now, Mark(), [], [], seen))
    parked, woken = ([take for reel, take in kept if (reel is kept[0][0]) == first] for first in (True, False))
    assert parked[-1].tick.time_s == pytest.approx(1210, abs=1)
    assert sum(bool(take.seen) for take in parked) < 600 + 400
    assert all(take.seen for take in woken[-100:])


@pytest.fixture
def stocked(crane, tmp_path):
    """A folder of old moves and of others' files, all of one size."""
    with crane(MoveFolder(tmp_path, 1e9)) as running:
        running.wait(0.1)
        running.move(10)
    (made,) = tmp_path.iterdir()
    content = made.read_bytes().ljust(1_000_000, b"\0")
    made.unlink()
    # The clock was set back between them.
    for number, ending in enumerate(["fault", "good", "unfinished", "good", "good"], 2):
        (tmp_path / f"move-{number:06}-{2040 - number}0101T000000Z-{ending}.mcap").write_bytes(content)
    (tmp_path / "worth-keeping.mcap").write_bytes(content)
    (tmp_path / "move-000001-20200101T000000Z-good.mcap").write_text("someone's notes")
    (tmp_path / "move-000000-20200101T000000Z-good.mcap").symlink_to("worth-keeping.mcap")
    return tmp_path


@pytest.mark.parametrize(
    ("budget_bytes", "free_bytes", "left"),
    [
        (3.5e6, 1e12, ["2 fault", "4 unfinished", "6 good"]),
        (1.5e6, 1e12, ["4 unfinished"]),
        (1e9, 1e6, ["2 fault", "4 unfinished"]),
    ],
)
def test_old_good_moves_go_first_and_others_files_never(crane, stocked, monkeypatch, budget_bytes, free_bytes, left):
    monkeypatch.setattr(retention.shutil, "disk_usage", lambda _: SimpleNamespace(free=free_bytes))
    with crane(MoveFolder(stocked, budget_bytes)) as running:
        running.wait(0.1)
        running.move(10)
    assert names(stocked) == ["0 good", "1 good", *left, "7 good", "worth-keeping.mcap"]


def test_a_move_larger_than_the_budget_is_cut_up_to_fit(crane, tmp_path, monkeypatch, networks):
    monkeypatch.setattr(scribe, "_MOST_TICKS", 10)  # so that the writer keeps up, as in real time
    with crane(MoveFolder(tmp_path, 100_000)) as running:
        running.wait(0.1)
        running.move()
    assert 0 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 110_000
    times_s = [tick.time_s for tick in running.ticks]
    kept_s = []
    for path in sorted(tmp_path.iterdir()):
        with Recording(path) as recording:
            kept_s += [moment.tick.time_s for moment in recording]
            assert check(recording, networks, MpcPlanner).differences == 0
    assert kept_s == times_s[-len(kept_s) :]


def test_the_folder_is_the_given_one_or_systemds_or_beside_the_settings(tmp_path, monkeypatch):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    assert RecordingSettings().place(tmp_path).path == tmp_path / "recordings"
    monkeypatch.setenv("STATE_DIRECTORY", f"{tmp_path}/state:{tmp_path}/other")
    assert RecordingSettings().place(tmp_path).path == tmp_path / "state/recordings"
    assert RecordingSettings(folder="moves").place(tmp_path).path == tmp_path / "moves"
    assert RecordingSettings(enabled=False).place(tmp_path) is None
