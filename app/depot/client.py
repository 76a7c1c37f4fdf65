"""The main system's side of the wire."""

import itertools
import secrets
import socket
import time
from contextlib import suppress
from dataclasses import replace
from typing import Self

from cranepilot.app.depot.messages import Kind, Reply, Request
from cranepilot.app.depot.wire import MOST_BYTES, Malformed, pack_request, unpack_reply
from cranepilot.core.errors import InputError


class NoAnswer(Exception):
    pass


class Client:
    """Use it as a context. Each request is sent up to `tries` times, `timeout_s` apart."""

    def __init__(self, host: str, port: int, timeout_s: float = 0.25, tries: int = 8) -> None:
        self._place, self._timeout_s, self._tries = f"{host}:{port}", timeout_s, tries
        self._ids = itertools.count(secrets.randbits(32))
        self._line = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._line.connect((host, port))  # so that no other address is heard
        except (OSError, TypeError, UnicodeError) as error:
            self._line.close()
            raise InputError(f"cannot reach {self._place}: {error}; give the service's IPv4 address") from error
        self._own_host = self._line.getsockname()[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._line.close()

    def status(self) -> Reply:
        return self._exchange(Request(Kind.STATUS, 0))

    def result(self, load: int) -> Reply:
        """A `correct` that lapsed on its way here is never returned."""
        for _ in range(self._tries):
            sent_s = time.monotonic()
            reply = self._exchange(Request(Kind.RESULT, 0, load=load))
            if not reply.result or reply.result.verdict != "correct":
                return reply
            if (left_ms := int(reply.result.valid_ms - 1000 * (time.monotonic() - sent_s))) > 0:
                return replace(reply, result=replace(reply.result, valid_ms=left_ms))
        raise NoAnswer(f"the verdicts of {self._place} lapse before they arrive; check the network")

    def start(self, load: int, order: tuple[tuple[int, int], ...] | None, compartments: int = 0) -> Reply:
        ticket = self.status().ticket
        return self._exchange(Request(Kind.START, 0, ticket, load, order=order, compartments=compartments))

    def command(self, kind: Kind, load: int) -> Reply:
        """Pause, resume or stop."""
        return self._exchange(Request(kind, 0, self.status().ticket, load))

    def sync(self, time_ms: int | None = None) -> Reply:
        """By default, to this computer's time."""
        # A repeated request would bring a ticket of uncertain age.
        for _ in range(self._tries):
            if status := self._attempt(self._numbered(Request(Kind.STATUS, 0))):
                time_ms = time.time_ns() // 1_000_000 if time_ms is None else time_ms
                return self._exchange(Request(Kind.SYNC, 0, status.ticket, time_ms=time_ms))
        raise self._silence()

    def _numbered(self, request: Request) -> Request:
        return replace(request, id=next(self._ids) % 2**32)

    def _exchange(self, request: Request) -> Reply:
        request = self._numbered(request)
        for _ in range(self._tries):
            if reply := self._attempt(request):
                return reply
        raise self._silence()

    def _attempt(self, request: Request) -> Reply | None:
        until_s = time.monotonic() + self._timeout_s
        with suppress(OSError):  # it may be starting
            self._line.send(pack_request(request))
        while (left_s := until_s - time.monotonic()) > 0:
            self._line.settimeout(left_s)
            with suppress(OSError, Malformed):
                reply = unpack_reply(self._line.recv(MOST_BYTES + 1))
                if (reply.kind, reply.id) == (request.kind, request.id):
                    return reply
        return None

    def _silence(self) -> NoAnswer:
        return NoAnswer(
            f"no answer from {self._place}; check that the service runs, with {self._own_host} among its peers"
        )
