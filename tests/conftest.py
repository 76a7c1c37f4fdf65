import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import pytest

from cranepilot.hal.cameras.files import write_image
from cranepilot.hal.cameras.frame import whole
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.rig import load_rig

# Started late, these would leave the other workers idle at the end.
LONGEST_FILES = {"test_training.py", "test_real_data.py"}


def pytest_configure():
    # A shell's `&` leaves SIGINT ignored, and the commands that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


@pytest.fixture(scope="session")
def networks():
    return Networks()


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("CRANEPILOT_DATA")):
        pytest.skip("set CRANEPILOT_DATA to the folder that holds apertures/, chessboards/, roofs/ and poses/")
    return Path(folder)


class NetworkWatch:
    """Sees through strace each address that a command, its native libraries and its children connect or send to."""

    _TRACE = "strace -f -qq --seccomp-bpf -s 2 -e signal=none -e trace=connect,sendto,sendmsg,sendmmsg,bind,getsockname"
    _ADDRESS = re.compile(r'_port=htons\((\d+)\), [^"]*"([^"]+)"')

    def __init__(self, journal):
        probe = shutil.which("strace") and subprocess.run([*self._TRACE.split(), "true"], capture_output=True)
        self.works = bool(probe and not probe.returncode and not probe.stderr)
        self._journal = journal
        journal.touch()

    def note_finished(self, words):
        with self._journal.open("a", errors="replace") as journal:
            print(*words[:2], "", file=journal)

    def saw_finish(self, command):
        return f"\n{command} " in f"\n{self._journal.read_text()}"

    @contextmanager
    def watching(self, words, folder):
        """Yields what to put before the command, and a set that gets the addresses outside it that it reached.

        Each must be named in the command's words, or in a TOML file among them. So a DNS look-up fails the test.
        """
        reached = set()
        with NamedTemporaryFile("r", errors="replace") as log:
            yield [*self._TRACE.split(), "-o", log.name] * self.works, reached
            lines = log.readlines()
        files = [folder / word for word in words if word.endswith(".toml")]
        named = " ".join([*words, *(file.read_text(errors="replace") for file in files if os.path.isfile(file))])  # noqa: PTH113
        own_ports, calls = set(), []
        for line in lines:
            assert "systemd/resolve" not in line, f"{words} looked up a name"
            for port, host in self._ADDRESS.findall(line):
                if re.match(r"\d+ +(<... )?(bind|getsockname)", line):
                    own_ports.add(port)
                    # The system gives a client's own end an address, which says nothing of what it serves.
                    assert "bind" not in line or _is_local(host) or host in named, f"{words} listened on {host}"
                else:
                    calls.append((host, port))
        reached |= {(host, int(port)) for host, port in calls if not (_is_local(host) and port in own_ports)}
        for host, port in reached:
            is_named = (_is_local(host) or host in named) and re.search(rf"\b{port}\b", named)
            assert is_named, f"{words} reached {host}, port {port}, which nobody configured"


def _is_local(host):
    return ip_address(host.removeprefix("::ffff:")).is_loopback


@pytest.fixture(scope="session")
def network_watch(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    return NetworkWatch((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "watched-commands")


@pytest.fixture
def cranepilot(tmp_path, network_watch):
    """Run the command as a user would, in a scratch folder. With --json, the result has `rows`."""

    def run(*words):
        words = [*map(str, words)]
        with network_watch.watching(words, tmp_path) as (watcher, _):
            command = [*watcher, Path(sys.executable).with_name("cranepilot"), *words]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        if done.returncode in (0, 1) and "--help" not in words:
            network_watch.note_finished(words)
        done.rows = [json.loads(line) for line in done.stdout.splitlines()] if "--json" in words else None
        return done

    return run


@pytest.fixture(scope="session")
def corner_views(tmp_path_factory):
    """The `corners` rig 1.2 m above a 40 ft box: the rendered frames, and their files by camera."""
    snapshot, studio = draw_snapshot(np.random.default_rng(5), 40, 1.2), Studio(5, "overcast")
    frames = {name: studio.frame(camera, snapshot, 0) for name, camera in load_rig("corners").items()}
    folder = tmp_path_factory.mktemp("views")
    for name, frame in frames.items():
        write_image(folder / f"{name}.png", frame.read(whole(frame)))
    return frames, {name: folder / f"{name}.png" for name in frames}


class RtspServer:
    """mediamtx, listening on 127.0.0.1 for RTSP over TCP and nothing else."""

    login = "admin:sesame@%23+!xyzzy"

    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.place = f"127.0.0.1:{probe.getsockname()[1]}"
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "admin", "pass": "sesame@#+!xyzzy", "permissions": [{"action": "read"}]},
        ]
        settings = {"rtspAddress": self.place, "rtspTransports": ["tcp"], "authInternalUsers": users}
        settings |= dict.fromkeys(("api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"), False)
        settings |= {"logLevel": "error", "paths": {"all_others": {}}}
        # Newer versions serve Media over QUIC by default, and older ones refuse the key.
        if b'json:"moq"' in Path(program).read_bytes():
            settings["moq"] = False
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self._program, self._folder = program, folder
        self.start()

    def start(self):
        self.process = subprocess.Popen([self._program, "mediamtx.yml"], cwd=self._folder)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def rtsp_server(tmp_path_factory):
    places = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    if not (program := shutil.which("mediamtx", path=places)):
        pytest.skip("needs mediamtx: `make mediamtx` takes it from conda-forge")
    server = RtspServer(program, tmp_path_factory.mktemp("mediamtx"))
    yield server
    server.kill()
