"""However `demo`, `hil` and `run` are ended, their children end too."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import product

import psutil
import pytest

from cranepilot.sim.hil.cable import free_port

CRANE = """rig = "end-mono"
camera = [{{ name = "left", source = "http://127.0.0.1:{}/" }}]
link = {{ kind = "modbus", tcp_port = {} }}
hud = {{ port = 0 }}
"""
HUD = "-m cranepilot.app.hud.server"
# Each with the children to wait for, and its status after Ctrl-C or SIGTERM.
COMMANDS = {
    "demo --no-browser": ([HUD, "spawn_main"], 130),
    "run --config crane.toml --no-record": ([HUD], 0),
    "hil --soak-min 1 --rig end-mono": ([HUD, "broadcast", "cranepilot.app run"], 130),
}
# The last two are in test_hil_command.py, with a frozen controller.
ENDINGS = list(product(COMMANDS, [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]))[:-2]


def session(leader):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == leader and process.status() != psutil.STATUS_ZOMBIE:
                found.append(" ".join(process.cmdline()))
    return found


def until(condition, leader):
    deadline_s = time.monotonic() + 240
    while not condition(found := session(leader)):
        assert time.monotonic() < deadline_s, found
        time.sleep(0.1)
    return found


@pytest.mark.parametrize(("words", "number"), ENDINGS)
def test_no_process_is_left(tmp_path, words, number):
    (tmp_path / "crane.toml").write_text(CRANE.format(free_port(), free_port()))
    (children, status), command = COMMANDS[words], [sys.executable, "-m", "cranepilot.app", *words.split()]
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(tmp_path)}, "start_new_session": True}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options) as process:
        try:
            running = until(lambda found: not found or all(child in str(found) for child in children), process.pid)
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
            log = process.communicate(timeout=120)[1].decode()
        finally:
            process.kill()
    until(lambda found: not found, process.pid)
    assert running and "Traceback" not in log, log
    if number != signal.SIGKILL:
        assert (process.returncode, [path.name for path in tmp_path.iterdir()]) == (status, ["crane.toml"])
