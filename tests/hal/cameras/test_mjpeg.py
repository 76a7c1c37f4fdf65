import base64
import itertools
import logging
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from cranepilot.core.errors import InputError
from cranepilot.hal import flood
from cranepilot.hal.cameras import reader
from cranepilot.hal.cameras.sources.jpeg import decode_jpeg
from cranepilot.hal.cameras.sources.source import SourceError
from cranepilot.sim.streams import StreamServer


def next_frame(kit, server, camera, numbers):
    def publish_and_poll():
        server.publish("front", kit.picture(next(numbers)))
        time.sleep(0.02)
        return camera.latest()

    return kit.until(publish_and_poll)


def test_the_newest_frame_comes_once_with_its_times(kit):
    with StreamServer(["front"]) as server:
        camera = kit.open(server.url("front"), delay_s=0.08, max_late_s=2)
        next_frame(kit, server, camera, itertools.count())
        start_s = time.monotonic()
        for number in (1000, 1001, 1002):
            server.publish("front", kit.picture(number))
        time.sleep(0.2)
        frame = kit.until(lambda: (frame := camera.latest()) and kit.number(frame) == 1002 and frame)
        assert frame.camera == "front"
        assert start_s - 0.08 <= frame.time_s <= frame.delivered_s - 0.08 <= time.monotonic() - 0.08
        assert camera.latest() is None


def test_it_connects_again_and_closes_promptly_leaving_no_thread(kit):
    threads, numbers = set(threading.enumerate()), itertools.count()
    with StreamServer(["front"]) as server:
        camera = kit.open(server.url("front"), timeout_s=30)
        next_frame(kit, server, camera, numbers)
    assert server.url("front").removesuffix("/front") in kit.problem(camera, "connection refused")
    with StreamServer(["front"], port=server.port) as server:
        next_frame(kit, server, camera, numbers)
        start_s = time.monotonic()
        kit.close()
    assert time.monotonic() - start_s < 5
    assert set(threading.enumerate()) <= threads


def test_a_reader_that_takes_nothing_holds_up_neither_the_yard_nor_another_reader(kit):
    noise = np.random.default_rng(0).integers(256, size=(360, 640, 3), dtype=np.uint8)
    start_s = time.monotonic()
    with StreamServer(["front"]) as server, socket.create_connection((server.host, server.port)) as stuck:
        stuck.sendall(b"GET /front HTTP/1.0\r\n\r\n")
        assert stuck.recv(12) == b"HTTP/1.0 200"
        for _ in range(60):
            server.publish("front", noise)
        assert next_frame(kit, server, kit.open(server.url("front")), itertools.count()).size_px == kit.size_px
    assert time.monotonic() - start_s < 8


def test_a_taken_port_and_an_unknown_camera_are_named(kit):
    with StreamServer(["front"]) as server:
        with pytest.raises(InputError, match=f"cannot serve the cameras at 127.0.0.1:{server.port}"):
            StreamServer(["front"], port=server.port)
        assert "check the URL" in kit.problem(kit.open(server.url("rear")), "404")


@contextmanager
def other_make(chunks, content_type="multipart/x-mixed-replace; boundary=x", login=None):
    """A camera that sends what `chunks()` yields, and its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = not login or self.headers["Authorization"] == f"Basic {base64.b64encode(login).decode()}"
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", content_type)
            self.end_headers()
            with suppress(OSError):
                for chunk in chunks() if allowed else ():
                    if done.is_set():
                        return
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    done = threading.Event()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            done.set()
            server.shutdown()


def part(image, stamp_s=None, sized=True, keep=None):
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()[:keep]
    head = "--x\r\nContent-Type: image/jpeg\r\n" + f"Content-Length: {len(jpeg)}\r\n" * sized
    head += f"X-Timestamp: {stamp_s}\r\n" * (stamp_s is not None)
    return f"{head}\r\n".encode() + jpeg + b"\r\n"


def steady(kit, **style):
    for number in itertools.count():
        time.sleep(0.02)
        yield part(kit.picture(number), **style)


@pytest.mark.realtime
def test_frames_that_stay_late_do_not_pass_as_fresh_on_the_next_connection(kit):
    connections, numbers = [], itertools.count()

    def chunks():
        connections.append(None)
        while True:
            time.sleep(0.02)
            number = next(numbers)
            if number == 1:
                time.sleep(0.6)
            yield part(kit.picture(number), 0.02 * number)

    with other_make(chunks) as address:
        camera = kit.open(f"http://{address}/", timeout_s=1)
        kit.until(lambda: len(connections) > 2)
        assert camera.latest() is None
        assert "late" in camera.problem


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.realtime
def test_a_backlog_after_a_stall_does_not_pass_as_fresh(kit, stamped):
    start_s = time.monotonic()

    def chunks():
        for number in itertools.count():
            held_s = 1.8 + 0.002 * number if number >= 16 else 0
            time.sleep(max(0, start_s + max(0.05 * number, held_s) - time.monotonic()))
            yield part(kit.picture(number), 0.05 * number if stamped else None)

    with other_make(chunks) as address:
        camera, numbers = kit.open(f"http://{address}/"), [0]
        while numbers[-1] < 40:
            numbers.append(kit.number(kit.until(camera.latest)))
    assert not set(numbers) & set(range(16, 29))


def test_a_stream_with_a_login_and_no_lengths_is_read_and_its_password_kept(kit, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    with other_make(lambda: steady(kit, sized=False), login=b"admin:sesame #@x") as address:
        problem = kit.problem(kit.open(f"http://admin:sesame@{address}/?pwd=sesame"), "refused the login")
        assert kit.until(kit.open(f"http://admin:sesame%20%23@x@{address}/?pwd=sesame é").latest).size_px == kit.size_px
        kit.close()
    assert "refused the login" in caplog.text
    assert "sesame" not in problem + caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("content_type", "chunk", "words"),
    [
        ("text/html", b"<html>", "not an MJPEG stream"),
        ("multipart/x-mixed-replace", b"junk\n" * 200, "not an MJPEG stream"),
        pytest.param("multipart/x-mixed-replace", b"x" * 1_000_000, "not an MJPEG stream", id="endless header"),
        pytest.param("multipart/x-mixed-replace", b"a: b\n" + b"\n" * 200_000, "not an MJPEG", id="endless lines"),
        ("multipart/x-mixed-replace", b"--x\r\nContent-Length: 99999999999\r\n\r\n", "not an MJPEG stream"),
        ("multipart/x-mixed-replace", b"--x\r\nContent-Length: 999\r\n\r\nshort", "ended the stream"),
    ],
)
def test_what_is_not_a_stream_is_named(kit, content_type, chunk, words):
    with other_make(lambda: [chunk], content_type) as address:
        assert address in kit.problem(kit.open(f"http://{address}/"), words)


def test_a_flood_of_frames_is_refused_and_few_of_them_are_decoded(kit, monkeypatch):
    monkeypatch.setattr(flood, "time", SimpleNamespace(monotonic=lambda: 0.0))  # so that a busy machine floods too
    monkeypatch.setattr(reader, "_SETTLE_S", 0)
    monkeypatch.setattr(cv2, "imdecode", decoder := Mock(wraps=cv2.imdecode))
    with other_make(lambda: itertools.repeat(part(kit.picture(0)))) as address:
        kit.problem(kit.open(f"http://{address}/", max_late_s=2), "flooded with more than 150 frames a second")
        kit.close()
    assert decoder.call_count == 16


def test_bytes_after_a_picture_do_no_harm_but_a_cut_or_a_huge_one_is_not_decoded(kit):
    jpeg = cv2.imencode(".jpg", kit.picture(0))[1].tobytes()
    assert decode_jpeg(jpeg + b"trailer").shape == (192, 320, 3)
    png = cv2.imencode(".png", kit.picture(0))[1].tobytes()
    for damaged in (b"", jpeg[:-500] + bytes(9000), jpeg[:100] + jpeg[-2:], png + jpeg[-2:]):
        assert decode_jpeg(damaged) is None
    with pytest.raises(SourceError, match="limit of 64 megapixels"):
        decode_jpeg(jpeg.replace(struct.pack(">HH", 192, 320), struct.pack(">HH", 30000, 30000), 1))


def test_cut_pictures_are_withheld(kit):
    with other_make(lambda: steady(kit, keep=3000)) as address:
        camera = kit.open(f"http://{address}/")
        kit.problem(camera, "damaged")
        assert camera.latest() is None


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_camera_that_never_answers_is_named(kit, scheme):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        place = f"127.0.0.1:{mute.getsockname()[1]}"
        problem = kit.problem(kit.open(f"{scheme}://admin:sesame@{place}/live", timeout_s=0.2), "no answer")
        assert problem.startswith(f"{scheme}://{place}: ")
