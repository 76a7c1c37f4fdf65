import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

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


@pytest.fixture
def cranepilot(tmp_path):
    """Run the command as a user would, in a scratch folder. With --json, the result has `rows`."""

    def run(*words):
        command = [Path(sys.executable).with_name("cranepilot"), *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr, done.stderr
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
