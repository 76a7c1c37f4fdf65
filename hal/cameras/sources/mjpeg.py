"""MJPEG over HTTP. It is read here, as FFmpeg drops each part's time stamp and cannot be woken to close."""

import http.client
import math
import os
import socket
import threading
import urllib.error
import urllib.request
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from cranepilot.hal.cameras.address import Url
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.cameras.sources.jpeg import END_OF_JPEG, decode_jpeg
from cranepilot.hal.cameras.sources.source import (
    NO_ANSWER,
    STREAM_ENDED,
    LoginRefused,
    Picture,
    Source,
    SourceError,
    frame_allowance,
)
from cranepilot.hal.clock import Clock

_MOST_BYTES = 32_000_000
_MOST_HEADER_LINES, _MOST_HEADER_BYTES = 100, 8192
_MOST_JPEG_LINES = _MOST_BYTES // 256  # one byte in 256 happens to end a line
_NOT_MJPEG = "not an MJPEG stream; check the URL's path"


class Mjpeg(Source):
    def __init__(self, url: Url, settings: CameraSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._url = url
        self._socket: socket.socket | None = None
        self._socket_lock = threading.Lock()

    def pictures(self) -> Generator[Picture, None, None]:
        try:
            with self._request() as response, self._wakeable(response):
                if response.headers.get_content_maintype() != "multipart":
                    raise SourceError(_NOT_MJPEG)
                allowance = frame_allowance()
                while not self.stopping.is_set():
                    allowance.spend()
                    headers = _read_headers(response)
                    jpeg = _read_jpeg(response, headers.get(b"content-length", b""))
                    yield Picture(self._clock.now_s(), _stamp_s(headers), partial(decode_jpeg, jpeg))
        except urllib.error.HTTPError as error:
            if error.code in (401, 403):
                raise LoginRefused from None
            raise SourceError(f"the camera answered with HTTP status {error.code}; check the URL") from None
        except OSError as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            raise SourceError((getattr(cause, "strerror", None) or NO_ANSWER).lower()) from None
        except http.client.IncompleteRead:
            raise SourceError(STREAM_ENDED) from None
        except (http.client.HTTPException, ValueError):  # urllib's, at a login that it cannot make out
            raise SourceError(_NOT_MJPEG) from None

    def stop(self) -> None:
        super().stop()
        with self._socket_lock, suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def _request(self) -> http.client.HTTPResponse:
        """With no proxy and no redirection, so that the password goes nowhere but to the camera."""
        url, request = self._url, urllib.request
        logins = request.HTTPPasswordMgrWithDefaultRealm()
        if url.user:
            logins.add_password(None, str(url), url.user, url.password)
        opener = request.OpenerDirector()
        for handler in (
            request.HTTPSHandler() if url.scheme == "https" else request.HTTPHandler(),
            request.HTTPDigestAuthHandler(logins),
            request.HTTPBasicAuthHandler(logins),
            request.HTTPErrorProcessor(),
            request.HTTPDefaultErrorHandler(),
        ):
            opener.add_handler(handler)
        response: http.client.HTTPResponse = opener.open(url.reveal(with_login=False), timeout=self._settings.timeout_s)
        return response

    @contextmanager
    def _wakeable(self, response: http.client.HTTPResponse) -> Iterator[None]:
        self._socket = twin = socket.socket(fileno=os.dup(response.fileno()))
        try:
            yield
        finally:
            with self._socket_lock:
                self._socket = None
                twin.close()


def _read_line(response: http.client.HTTPResponse, most_bytes: int) -> bytes:
    if not (line := response.readline(most_bytes)):
        raise SourceError(STREAM_ENDED)
    return line


def _read_headers(response: http.client.HTTPResponse) -> dict[bytes, bytes]:
    """The boundary is skipped unread, since cameras often send another than they announced."""
    headers: dict[bytes, bytes] = {}
    for _ in range(_MOST_HEADER_LINES):
        line = _read_line(response, _MOST_HEADER_BYTES).strip()
        if headers and not line:
            return headers
        name, colon, value = line.partition(b":")
        if colon and not line.startswith(b"--"):
            headers[name.lower()] = value.strip()
    raise SourceError(_NOT_MJPEG)


def _read_jpeg(response: http.client.HTTPResponse, length: bytes) -> bytes:
    if length.isdigit():
        if int(length) > _MOST_BYTES:
            raise SourceError(_NOT_MJPEG)
        if len(content := response.read(int(length))) < int(length):
            raise SourceError(STREAM_ENDED)
        return content
    jpeg = bytearray()
    for _ in range(_MOST_JPEG_LINES):
        line = _read_line(response, _MOST_BYTES - len(jpeg))
        if line.startswith(b"--") and jpeg[-8:].rstrip().endswith(END_OF_JPEG):
            return bytes(jpeg)
        jpeg += line
        if len(jpeg) >= _MOST_BYTES:
            break
    raise SourceError(_NOT_MJPEG)


def _stamp_s(headers: dict[bytes, bytes]) -> float | None:
    try:
        stamp_s = float(headers[b"x-timestamp"])
    except (KeyError, ValueError):
        return None
    return stamp_s if math.isfinite(stamp_s) else None
