"""Against a real server, which listens on 127.0.0.1 for RTSP over TCP and nothing else."""

import itertools
import json
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import av
import pytest

MEDIAMTX = shutil.which("mediamtx", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}")
PASSWORD = "sesame@#+!xyzzy"
OTHER_SERVICES = ("api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt")

pytestmark = pytest.mark.skipif(not MEDIAMTX, reason="needs mediamtx: `make mediamtx` takes it from conda-forge")


class Site:
    """mediamtx, and an H.264 camera that publishes to it whenever it is up."""

    def __init__(self, kit, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.place = f"127.0.0.1:{probe.getsockname()[1]}"
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}]},
        ]
        settings = {"rtspAddress": self.place, "rtspTransports": ["tcp"], "authInternalUsers": users}
        settings |= {"logLevel": "error", "paths": {"all_others": {}}} | dict.fromkeys(OTHER_SERVICES, False)
        # Newer versions serve Media over QUIC by default, and older ones refuse the key.
        if b'json:"moq"' in Path(MEDIAMTX).read_bytes():
            settings["moq"] = False
        (folder / "mediamtx.yml").write_text(json.dumps(settings))
        self._kit, self._folder, self._done = kit, folder, threading.Event()
        self._start_s = time.monotonic()
        self._publisher = threading.Thread(target=self._publish)
        self.start()
        self._publisher.start()

    def start(self):
        self.server = subprocess.Popen([MEDIAMTX, "mediamtx.yml"], cwd=self._folder)

    def kill(self):
        self.server.kill()
        self.server.wait()

    def close(self):
        self._done.set()
        self.kill()
        self._publisher.join()

    def exposure_s(self, number):
        return self._start_s + 0.05 * number

    def _publish(self):
        kit, url, options = self._kit, f"rtsp://{self.place}/live", {"rtsp_transport": "tcp"}
        while not self._done.wait(0.1):
            with suppress(av.FFmpegError), av.open(url, "w", format="rtsp", container_options=options) as container:
                stream = kit.h264_stream(container, kit.size_px)
                first = int((time.monotonic() - self._start_s) / 0.05) + 1
                for number in itertools.count(first):
                    if self._done.wait(self.exposure_s(number) - time.monotonic()):
                        return
                    kit.write(container, stream, kit.picture(number), number - first)


@pytest.fixture
def site(kit, tmp_path):
    site = Site(kit, tmp_path)
    yield site
    site.close()


def test_it_outlives_a_stalled_and_a_killed_server_and_keeps_the_password(kit, site, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    camera = kit.open(f"rtsp://admin:{PASSWORD.replace('#', '%23')}@{site.place}/live?token=sesame", timeout_s=5)

    def oldest_s(count):
        frames = [kit.until(camera.latest) for _ in range(count)]
        return max(frame.delivered_s - site.exposure_s(kit.number(frame)) for frame in frames)

    assert oldest_s(5) < 0.6
    site.server.send_signal(signal.SIGSTOP)
    kit.problem(camera, "stopped coming")
    time.sleep(1)
    site.server.send_signal(signal.SIGCONT)
    assert oldest_s(5) < 0.6

    site.kill()
    problem = kit.problem(camera, "connection refused")
    site.start()
    assert oldest_s(5) < 0.6

    kit.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("camera")]
    assert problem in caplog.text
    said = caplog.text + repr(camera) + "".join(capfd.readouterr())
    assert "sesame" not in said
    assert "xyzzy" not in said


def test_a_wrong_password_and_a_wrong_path_are_named(kit, site, capfd):
    said = kit.problem(kit.open(f"rtsp://admin:{PASSWORD.replace('#', '%23')}@{site.place}/other"), "no stream")
    said += kit.problem(kit.open(f"rtsp://admin:sesame/ é@{site.place}/live", timeout_s=10), "refused the login")
    assert "sesame" not in said + "".join(capfd.readouterr())
