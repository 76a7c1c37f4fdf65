"""Ctrl-C, a full disk, a read-only folder and a closed pipe leave no half-written file, process or traceback."""

import errno
import io
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from cranepilot.app.cli.main import main

COMMAND = [sys.executable, "-m", "cranepilot.app"]
BOARD = "--board 9x6 --square-mm 25"
WRITERS = [
    f"calibrate board {BOARD} --out out/board.png",
    f"calibrate lens {BOARD} --model plumb-bob --out out/lens.yaml boards",
    "campaign brief.toml --sensor model --runs 1 --jobs 1 --no-recordings --junit out/a.xml --report out/a.html",
    "evaluate tiles --split all --sheet out/sheet.png",
    "init out",
    "inspect number photos --csv out/a.csv --report out/a.html",
    "locate photos --overlay out",
    "plan --height-m 1 --out out/plan.png",
    "plc export --out out",
    "prelabel photos",
    "replay move.mcap --csv out/a.csv",
    "replay move.mcap --video out/a.mp4",
    "scenario pick --out pick.toml",
    "synth --count 1 --jobs 1 --out out",
    "synth --numbers --count 1 --jobs 1 --out out",
    "synth --tankers --count 1 --jobs 1 --out out",
    "tanker check tankers --overlay out",
    "train tiles --network rim --preset tiny --steps 1 --threads 1 --out out",
]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def ending(site, monkeypatch, capsys, quick_export):
    """Runs a command in this process, to save its start. Gives its status and complaints, if it left no file."""
    (site / "brief.toml").write_text("time_limit_s = 0.2")
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    signal.signal(signal.SIGINT, signal.default_int_handler)  # even if the tests run in the background

    def run(words):
        before = files_in(site)
        monkeypatch.setattr(sys, "argv", ["cranepilot", *words.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        assert files_in(site) == before
        return ended.value.code, [line for line in capsys.readouterr().err.splitlines() if "cranepilot:" in line]

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("words", WRITERS)
def test_ctrl_c_in_the_middle_of_a_write(words, ending, site, monkeypatch):
    real_open = io.open

    def interrupted_open(file, mode="r", *arguments, **options):
        opened = real_open(file, mode, *arguments, **options)
        if (
            mode[0] in "wx"
            and not isinstance(file, int)
            and Path(file).resolve().is_relative_to(site)
            and Path(file).is_file()
        ):
            with opened:
                os.write(opened.fileno(), b"half")
            signal.raise_signal(signal.SIGINT)
        return opened

    monkeypatch.setattr("io.open", interrupted_open)
    monkeypatch.setattr("builtins.open", interrupted_open)
    assert ending(words) == (130, [])


@pytest.mark.parametrize("words", WRITERS)
def test_a_disk_that_fills_in_the_middle_of_a_write(words, ending, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        status, complaints = ending(words)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, len(complaints)) == (2, 1)
    assert f"cannot write it: {os.strerror(errno.EFBIG)}" in complaints[0]


@pytest.mark.parametrize(
    "words",
    [
        "campaign brief.toml --sensor model --runs 1 --junit brief.toml",
        "evaluate tiles --sheet tiles/train/7-000001.jpg",
    ],
)
def test_an_output_never_replaces_an_input(words, ending):
    status, (complaint,) = ending(words)
    assert (status, "this command already uses" in complaint) == (2, True)


def test_a_cut_picture_is_refused_before_training_begins(ending, site):
    os.truncate(picture := site / "tiles/train/7-000003.jpg", picture.stat().st_size // 2)
    status, (complaint,) = ending("train tiles --steps 1 --threads 1 --out out")
    assert (status, "7-000003.jpg: the image is damaged" in complaint) == (2, True)


def test_a_read_only_folder(tmp_path):
    (tmp_path / "out").mkdir(0o555)
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    done = subprocess.run([*as_a_user, *COMMAND, "init", "out"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), files_in(tmp_path)) == (2, 1, {})
    assert "cannot write it: Permission denied" in done.stderr


def test_a_closed_pipe_and_a_full_standard_output(tmp_path):
    reader, closed = os.pipe()
    os.close(reader)
    with os.fdopen(closed, "w") as pipe, Path("/dev/full").open("w") as full:
        piped, filled = (
            subprocess.run([*COMMAND, "--version"], stdout=output, stderr=subprocess.PIPE) for output in (pipe, full)
        )
    assert (piped.returncode, piped.stderr) == (141, b"")
    assert (filled.returncode, filled.stderr.count(b"\n"), b"No space left" in filled.stderr) == (2, 1, True)


def workers_in(session):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(process.name)) == session and b"LokyProcess" in (process / "cmdline").read_bytes():
                found.append(process)
    return found


@pytest.mark.parametrize("moment", ["as the workers start", "as they work"])
def test_ctrl_c_at_a_terminal_ends_the_workers_too(moment, tmp_path):
    words = ["synth", "--count", "5000", "--jobs", "2", "--out", "out"]
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([*COMMAND, *words], **options) as process:
        while process.poll() is None and not (
            len(workers_in(process.pid)) == 2 if "start" in moment else any(tmp_path.rglob("0*.json"))
        ):
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        log = process.communicate(timeout=120)[1]  # every child shares this pipe, so all have gone
    assert (process.returncode, log, list(tmp_path.rglob(".*"))) == (130, b"", [])
