"""The yard's cameras as MJPEG streams over HTTP, for the production reader to take."""

import socket
import socketserver
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Self
from urllib.parse import quote, unquote
from weakref import WeakSet

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.jpeg import encoded

_IDLE_S = 10.0  # a reader that takes nothing, or is given nothing, for this long is dropped
_SEND_BUFFER_BYTES = 128_000  # about a frame, so that a slow reader skips frames instead of queueing them


class StreamServer:
    """Serves each camera at `url(name)` while it is entered as a context. Port 0 takes a free one."""

    def __init__(self, cameras: Iterable[str], host: str = "127.0.0.1", port: int = 0, jpeg_quality: int = 90) -> None:
        self._jpeg_quality = jpeg_quality
        self._feeds = {name: _Feed() for name in cameras}
        try:
            self._server = _Server((host, port), self._feeds)
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot serve the cameras at {host}:{port}: {error}; choose another address") from error
        self.host, self.port = host, self._server.server_address[1]
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.05,), name="streams", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._thread.join()
        self._server.server_close()

    def url(self, camera: str) -> str:
        return f"http://{self.host}:{self.port}/{quote(camera, safe='')}"

    @property
    def all_read(self) -> bool:
        """Whether every camera has a reader."""
        return all(feed.readers for feed in self._feeds.values())

    def publish(self, camera: str, image: Image, time_s: float | None = None) -> None:
        """Costs one JPEG encoding, and never waits for a reader.

        `time_s` is the exposure, now by default, on any clock that keeps real time. With it, the reader takes out
        the unevenness of rendering.
        """
        time_s = time.monotonic() if time_s is None else time_s
        self.publish_jpeg(camera, encoded(image, self._jpeg_quality), time_s)

    def publish_jpeg(self, camera: str, jpeg: bytes, time_s: float) -> None:
        head = (
            f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\nX-Timestamp: {time_s:.6f}\r\n\r\n"
        )
        self._feeds[camera].put(head.encode() + jpeg + b"\r\n")


class _Feed:
    """One camera's newest part."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._part: bytes | None = b""
        self.readers: set[object] = set()

    def put(self, part: bytes | None) -> None:
        """None ends the feed."""
        with self._changed:
            if self._part is not None:
                self._part = part
            self._changed.notify_all()

    def parts(self) -> Iterator[bytes]:
        """Only those put from now on: an earlier one may be old."""
        sent = self._part

        def is_news() -> bool:
            return self._part is None or self._part is not sent

        while True:
            with self._changed:
                if not self._changed.wait_for(is_news, _IDLE_S) or self._part is None:
                    return
                sent = self._part
            yield sent


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True

    def __init__(self, address: tuple[str, int], feeds: dict[str, _Feed]) -> None:
        self.feeds = feeds
        self._connections: WeakSet[socket.socket] = WeakSet()
        super().__init__(address, _Handler)

    def get_request(self) -> tuple[socket.socket, object]:
        connection, peer = super().get_request()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self._connections.add(connection)
        return connection, peer

    def server_close(self) -> None:
        """Wake every handler, wherever it waits, and then join them."""
        for feed in self.feeds.values():
            feed.put(None)
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = _IDLE_S
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError):  # readers come and go
            super().handle()

    def do_GET(self) -> None:
        feed = self.server.feeds.get(unquote(self.path.partition("?")[0][1:]))
        if feed is None:
            self.send_error(404, "No such camera")
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        feed.readers.add(self)
        try:
            for part in feed.parts():
                self.wfile.write(part)
        finally:
            feed.readers.remove(self)

    def log_message(self, format: str, *args: object) -> None:
        """Standard error belongs to the command."""
