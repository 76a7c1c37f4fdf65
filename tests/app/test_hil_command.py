"""`cranepilot hil` in real time. A slow computer may end a move early, but only safely and with signs of it."""

import json
import os
import re
import signal
import subprocess
import sys
import tomllib
import warnings
from contextlib import ExitStack, suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest

from cranepilot.sim.ending import OUT_OF_TIME, SILENT
from tests.helpers import until

COMMAND = [sys.executable, "-m", "cranepilot.app"]
PATIENT = "weather = 'overcast'\ntime_limit_s = {}\n[pilot]\nstale_vision_s = 0.7\nacquire_timeout_s = 20\n"
STALLED = re.compile("frames arrive late|frames have stopped coming")
# What a starved controller can end with. A camera that is called black or frozen, say, is not among them.
STARVED = re.compile(f"{STALLED.pattern}|lost the lockholes|too uncertain|went silent|{SILENT}|{OUT_OF_TIME}")


def starved(row, log):
    """Whether the ending is one that stalls bring, and the controller itself saw a stall once the move had begun."""
    slow = row["tick_ms"]["max"] > 50 or (row["latency_ms"] or {"max": 0})["max"] > 100
    return STARVED.search(row["reason"]) and (slow or STALLED.search(log.partition("gives the job")[2]))


def state_of(pid):
    """As `ps` shows it; None once the process has ended."""
    with suppress(OSError):
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        return None if state == "Z" else state
    return None


def children_of(pid):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(path.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(path.parent.name))
    return found


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def started(*words):
            environment = os.environ | {"TMPDIR": str(tmp_path)}
            process = subprocess.Popen([*COMMAND, *words], cwd=tmp_path, env=environment, stdout=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield started


@pytest.mark.realtime
def test_a_pick_through_the_virtual_plc_as_a_process_of_its_own(cranepilot, tmp_path):
    (tmp_path / "patient.toml").write_text(PATIENT.format(20))
    words = "--link", "can", "--io", "--timeout-s", 2, "--headless", "--json", "--junit", "hil.xml"
    done = cranepilot("hil", "patient.toml", *words)
    (row,) = done.rows
    assert row["states"][:2] == ["idle", "acquire"]
    assert row["outcome"] != "unsafe", done.stderr
    assert set(row["tick_ms"]) == {"p50", "p99", "max"}
    if row["outcome"] == "done":
        assert set(row["latency_ms"]) == {"p50", "p99", "max"}
    else:
        assert "did not keep real time" in row["reason"] or starved(row, done.stderr), done.stderr
        warnings.warn(f"This computer was too busy to land: {row['reason']}", stacklevel=1)
    assert done.returncode == (row["outcome"] != "done")
    suite = ElementTree.parse(tmp_path / "hil.xml").find("testsuite")
    missed, other = ("failures", "errors") if row["real_time"] else ("errors", "failures")
    assert (suite.get(missed), suite.get(other)) == (str(done.returncode), "0")


@pytest.mark.realtime
def test_the_halves_start_apart_and_a_cut_link_stops_the_move(start, tmp_path):
    # So early that no stall of the streams can end the move first.
    fault = "[[faults]]\nname = 'link-cut'\nstate = 'acquire'\nafter_s = 0.1\n"
    (tmp_path / "cut.toml").write_text(PATIENT.format(15) + fault)
    yard = start("hil", "cut.toml", "--yard-only", "--timeout-s", "1", "--pilot-config", "crane.toml", "--json")
    until((tmp_path / "crane.toml").exists)
    cameras = tomllib.loads((tmp_path / "crane.toml").read_text())["camera"]
    assert [camera["source"].startswith("http://127.0.0.1:") for camera in cameras] == [True, True]
    pilot = start("run", "--config", "crane.toml", "--json")
    row = json.loads(yard.communicate(timeout=120)[0])
    pilot.terminate()
    assert (yard.returncode, row["outcome"], row["latency_ms"]) == (1, "refused", None)
    assert (row["stop_ms"] is not None, row["faults_not_begun"]) == (True, [])
    log = pilot.communicate(timeout=60)[0].decode()
    events = [json.loads(line)["event"] for line in log.splitlines()]
    assert "link_stale" in events or ("cameras_lost" in events and STALLED.search(log)), log


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_no_process_is_left_even_a_frozen_one(start, tmp_path, number, status):
    (tmp_path / "frozen.toml").write_text("[[faults]]\nname = 'controller-frozen'\nafter_s = 0\nfor_s = 100\n")
    hil = start("hil", "frozen.toml", "--link", "serial", "--timeout-s", "2")
    until(lambda: "T" in map(state_of, children_of(hil.pid)))
    children = children_of(hil.pid)
    assert len(children) == 2
    hil.send_signal(number)
    assert hil.wait(60) == status
    until(lambda: not any(map(state_of, children)))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--fault gremlins", "no fault 'gremlins'; choose from"),
        ("--fault controller-frozen --yard-only", "has no hold on the controller"),
        ("--fault link-cut --io", "the yard is not on the link"),
        ("--config crane.toml", "add --yard-only"),
        ("--plc-only", "--plc-only takes --config"),
        ("--soak-min 1 --yard-only", "which --yard-only does not start"),
        ("--soak-min 1 --fault controller-killed", "one controller from start to end"),
        ("--junit .", "it is a folder"),
    ],
)
def test_bad_options_get_one_message(cranepilot, words, message):
    done = cranepilot("hil", *words.split())
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr
