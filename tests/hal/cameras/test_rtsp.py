"""Against a real server, which listens on 127.0.0.1 for RTSP over TCP and nothing else."""

import itertools
import logging
import signal
import threading
import time
from contextlib import suppress

import av
import pytest


class Site:
    """An H.264 camera that publishes to the server whenever that is up."""

    def __init__(self, kit, server):
        self.server, self.place, self.login = server, server.place, server.login
        self._kit, self._done = kit, threading.Event()
        self._start_s = time.monotonic()
        self._publisher = threading.Thread(target=self._publish)
        self._publisher.start()

    def close(self):
        self._done.set()
        self.server.kill()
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
def site(kit, rtsp_server):
    site = Site(kit, rtsp_server)
    yield site
    site.close()


@pytest.mark.realtime
def test_it_outlives_a_stalled_and_a_killed_server_and_keeps_the_password(kit, site, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    camera = kit.open(f"rtsp://{site.login}@{site.place}/live?token=sesame", timeout_s=5)

    def oldest_s(count):
        frames = [kit.until(camera.latest) for _ in range(count)]
        return max(frame.delivered_s - site.exposure_s(kit.number(frame)) for frame in frames)

    assert oldest_s(5) < 0.6
    site.server.process.send_signal(signal.SIGSTOP)
    kit.problem(camera, "stopped coming")
    time.sleep(1)
    site.server.process.send_signal(signal.SIGCONT)
    assert oldest_s(5) < 0.6

    site.server.kill()
    problem = kit.problem(camera, "connection refused")
    site.server.start()
    assert oldest_s(5) < 0.6

    kit.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("camera")]
    assert problem in caplog.text
    said = caplog.text + repr(camera) + "".join(capfd.readouterr())
    assert "sesame" not in said
    assert "xyzzy" not in said


def test_a_wrong_password_and_a_wrong_path_are_named(kit, site, capfd):
    said = kit.problem(kit.open(f"rtsp://{site.login}@{site.place}/other"), "no stream")
    said += kit.problem(kit.open(f"rtsp://admin:sesame/ é@{site.place}/live", timeout_s=10), "refused the login")
    assert "sesame" not in said + "".join(capfd.readouterr())
