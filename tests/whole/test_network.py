"""No command opens a connection that the user did not configure.

The `cranepilot` fixture watches every command that any test runs. Here the commands that are left get their turn.
"""

import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest
from typer.main import get_command

from cranepilot.app.cli.main import cli

BOARD = "--board 9x6 --square-mm 25"
EXAMPLES = {
    "align": "--rig corners --size 40 front_left={view}",
    "bench": "--only=--help",
    "calibrate board": BOARD,
    "calibrate lens": f"{BOARD} --out lens.yaml boards",
    "calibrate stereo": f"{BOARD} --out rig.toml --left boards --right photos",
    "campaign": "brief.toml --runs 1 --jobs 1 --report report.html",
    "demo": "--no-browser --no-video",
    "evaluate": "tiles --split all",
    "hil": "brief.toml --timeout-s 2 --headless",
    "init": "crane",
    "inspect damage": "photos --report report.html",
    "inspect number": "photos",
    "locate": "photos",
    "plan": "",
    "plc export": "",
    "prelabel": "photos",
    "replay": "move.mcap --check --video move.mp4",
    "scenario": "pick",
    "synth": "--out set --count 2 --jobs 2",
    "tanker ask": "status --port {deaf} --tries 1 --timeout-s 0.01",
    "tanker check": "tankers",
    "tanker demo": "",
    "train": "tiles --network rim --steps 1 --threads 1 --out models",
}
IN_REAL_TIME = {"hil", "tanker demo"}  # as are the tests that run them anyway
# These connect to what their settings name.
CONNECTING = {
    "calibrate mount": ("--dry-run", ["rtsp", "mjpeg", "plc"]),
    "doctor": ("--seconds 1", ["rtsp", "mjpeg", "plc"]),
    "plc monitor": ("", ["plc"]),
    "plc pattern": ("", ["plc"]),
    "run": ("", ["rtsp", "mjpeg", "plc"]),
    "tanker serve": ("", ["rtsp"]),
}
CRANE = """\
rig = "diagonal"
link = {{ kind = "modbus", role = "client", tcp_port = {plc} }}
hud = {{ port = 0 }}
camera = [
    {{ name = "front_left", source = "rtsp://127.0.0.1:{rtsp}/a", timeout_s = 0.2 }},
    {{ name = "rear_right", source = "http://127.0.0.1:{mjpeg}/b", timeout_s = 0.2 }},
]
"""
BAY = 'camera = {{ source = "rtsp://127.0.0.1:{rtsp}/a", timeout_s = 0.2 }}\nlisten = {{ port = 0 }}'
# FFmpeg's own TCP, and a datagram sent each way that resolvers do, from a child of the command's.
SURPRISES = {
    "native": "import av; av.open('tcp://127.0.0.1:{}', timeout=0.05)",
    "addressed datagram": "from socket import *; socket(type=SOCK_DGRAM).sendto(b'?', ('127.0.0.1', {}))",
    "connected datagram": "from socket import *; socket(type=SOCK_DGRAM).connect(('127.0.0.1', {}))",
}


@pytest.fixture(autouse=True)
def watch(network_watch):
    if not network_watch.works:
        pytest.skip("needs strace, and the right to trace a child")
    return network_watch


def commands_under(group, *words):
    for name, command in group.commands.items():
        yield from commands_under(command, *words, name) if hasattr(command, "commands") else [" ".join([*words, name])]


def test_every_command_has_its_example():
    assert sorted(commands_under(get_command(cli))) == sorted([*EXAMPLES, *CONNECTING])


@pytest.mark.parametrize("kind", SURPRISES)
def test_the_watch_sees_a_childs_connection(kind, watch, tmp_path):
    with socket.socket(type=socket.SOCK_STREAM if kind == "native" else socket.SOCK_DGRAM) as ours:
        ours.bind(("127.0.0.1", 0))
        port = ours.getsockname()[1]
        command = ["sh", "-c", '"$0" -c "$1" & wait', sys.executable, SURPRISES[kind].format(port)]
        with pytest.raises(AssertionError, match=f"port {port}, which"), watch.watching([], tmp_path) as (watcher, _):
            subprocess.run([*watcher, *command], capture_output=True, check=True)


@pytest.mark.parametrize(
    "command", [pytest.param(name, marks=[pytest.mark.realtime] * (name in IN_REAL_TIME)) for name in EXAMPLES]
)
def test_it_connects_to_nothing(command, watch, request):
    if not watch.saw_finish(command):
        (request.getfixturevalue("site") / "brief.toml").write_text("time_limit_s = 1")
        view = request.getfixturevalue("corner_views")[1]["front_left"]
        with socket.socket(type=socket.SOCK_DGRAM) as deaf:
            deaf.bind(("127.0.0.1", 0))
            options = EXAMPLES[command].format(view=view, deaf=deaf.getsockname()[1])
            done = request.getfixturevalue("cranepilot")(*command.split(), *options.split())
        assert done.returncode in (0, 1), done.stderr
    assert watch.saw_finish(command)


@pytest.mark.parametrize("command", CONNECTING)
def test_it_connects_to_just_what_its_settings_name(command, watch, tmp_path):
    options, names = CONNECTING[command]
    words = [*command.split(), "--config", "settings.toml", *options.split()]
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in ("rtsp", "mjpeg", "plc")
        }
        ports = {name: server.getsockname()[1] for name, server in servers.items()}
        (tmp_path / "settings.toml").write_text((BAY if "tanker" in command else CRANE).format_map(ports))
        watcher, reached = stack.enter_context(watch.watching(words, tmp_path))
        started = [*watcher, sys.executable, "-m", "cranepilot.app", *words]
        with subprocess.Popen(started, cwd=tmp_path, start_new_session=True) as process:
            try:
                assert all(select.select([servers[name]], [], [], 120)[0] for name in names)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)  # which strace itself does not heed
    assert reached == {("127.0.0.1", ports[name]) for name in names}
