"""A link over real hardware: threads do the waiting, so that the loop never does, and reopen whatever breaks."""

import errno
import math
import os
import termios
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from cranepilot.core.errors import InputError
from cranepilot.hal.flood import FLOOD_PAUSE_S, FloodError
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.wire import Wire

_WAIT_S = 0.025  # longer than a USB serial adapter holds bytes back
_REOPEN_S = 0.2
_CLOSE_S = 2.0
_COMPLAINT_S = 2.0
MOST_PACKETS = 256  # kept for one `receive`, the newest
_MOST_SENDS = 64
_LONGEST_DISCARD_S = 0.25  # a babbling node never lets the wire run empty
_CURES = {
    errno.ENOENT: "check device, and that the adapter is plugged in",
    errno.ENODEV: "check device, and that the adapter is plugged in",
    errno.EACCES: "a serial port needs the dialout group, and a TCP port below 1024 needs CAP_NET_BIND_SERVICE",
    errno.ENOTTY: "device is not a serial port",
    errno.EINVAL: "the port may not take this baud or parity",
    errno.EAGAIN: "another program has it open",
    errno.EADDRINUSE: "stop the program that listens there, or change tcp_port",
    errno.EADDRNOTAVAIL: "listen on one of this computer's own addresses",
    errno.ECONNREFUSED: "check the address and tcp_port, and that the server runs",
    errno.ENETDOWN: "bring it up with `ip link`",
    errno.EAFNOSUPPORT: "this kernel has no SocketCAN, so choose another interface",
}


class LiveLink:
    """A `Link`. It sends each cycle once and never repeats one, so a frozen caller falls silent."""

    def __init__(
        self, open_wire: Callable[[], Wire], name: str, peer: str, timeout_s: float, patience_s: float
    ) -> None:
        self.name = name
        self._open_wire, self._peer, self._timeout_s = open_wire, peer, timeout_s
        self._inbox: deque[tuple[float, Packet]] = deque(maxlen=MOST_PACKETS)
        self._outbox: deque[tuple[float, Sequence[Packet]] | Callable[[], None]] = deque(maxlen=_MOST_SENDS)
        self._heard_s = -math.inf
        self._failure = ""
        self._sending = threading.Lock()  # keeps a wire from being closed in mid-send
        self._posted, self._closing, self._closed = threading.Event(), threading.Event(), threading.Event()
        self._wire: Wire | None = self._first_wire(patience_s)
        self._reader = threading.Thread(target=self._keep_reading, args=[self._wire], name="link reader", daemon=True)
        self._writer = threading.Thread(target=self._keep_writing, name="link writer", daemon=True)
        self._reader.start()
        self._writer.start()

    def send(self, packets: Sequence[Packet]) -> None:
        self._outbox.append((time.monotonic(), tuple(packets)))
        self._posted.set()

    def when_sent(self, call: Callable[[], None]) -> None:
        """Calls back on another thread, once all that was sent so far has been handed to the wire."""
        self._outbox.append(call)
        self._posted.set()

    def receive(self) -> list[Packet]:
        arrivals = [self._inbox.popleft() for _ in range(len(self._inbox))]
        oldest_s = time.monotonic() - self._timeout_s
        return [packet for arrived_s, packet in arrivals if arrived_s >= oldest_s]

    @property
    def problem(self) -> str:
        """What is wrong with the wire, in words; empty if nothing. `Receiver.problem` judges what it carries."""
        wire, now_s = self._wire, time.monotonic()
        if wire is None:
            return f"{self.name} is down: {self._failure}"
        silent = now_s - self._heard_s > self._timeout_s
        if now_s - wire.complained_s < (_COMPLAINT_S if silent else self._timeout_s):
            return f"{self.name}: {wire.complaint}"
        return f"{self.name}: {wire.silence(self._peer)}" if silent else ""

    def close(self) -> None:
        """The last cycle, which may be a stop, goes out first."""
        self._closing.set()
        self._posted.set()
        self._writer.join(_CLOSE_S)
        self._closed.set()
        self._reader.join(_CLOSE_S)

    def _first_wire(self, patience_s: float) -> Wire:
        deadline_s = time.monotonic() + patience_s
        while True:
            try:
                return self._opened()
            except Exception as error:  # each driver has exceptions of its own
                if time.monotonic() >= deadline_s:
                    raise InputError(f"link: cannot open {self.name}: {_explained(error)}") from error
            time.sleep(_REOPEN_S)

    def _opened(self) -> Wire:
        wire = self._open_wire()
        try:
            _discard_backlog(wire)
        except Exception:
            with suppress(Exception):
                wire.close()
            raise
        return wire

    def _keep_reading(self, wire: Wire | None) -> None:
        while wire or not self._closed.is_set():
            again_s = time.monotonic() + _REOPEN_S
            try:
                if wire is None:
                    self._wire = wire = self._opened()
                self._read(wire)
            except FloodError as error:
                self._failure, again_s = str(error), time.monotonic() + FLOOD_PAUSE_S
            except Exception as error:
                self._failure = _explained(error)
            self._wire = None
            if wire:
                with self._sending, suppress(Exception):
                    wire.close()
            wire = None
            self._closed.wait(again_s - time.monotonic())

    def _read(self, wire: Wire) -> None:
        looked_s = time.monotonic()
        while self._wire is wire and not self._closed.is_set():
            packets, now_s = wire.receive(_WAIT_S), time.monotonic()
            if now_s - looked_s > self._timeout_s:
                # This process stood still, and nothing tells how long these have been queuing.
                _discard_backlog(wire)
                now_s = time.monotonic()
            elif packets:
                self._inbox.extend([(now_s, packet) for packet in packets])
                if any(map(wire.is_from_peer, packets)):
                    self._heard_s = now_s
            looked_s = now_s

    def _keep_writing(self) -> None:
        while self._outbox or not self._closing.is_set():
            self._posted.wait()
            self._posted.clear()
            while self._outbox:
                if callable(posted := self._outbox.popleft()):
                    posted()
                    continue
                posted_s, packets = posted
                with self._sending:
                    if (wire := self._wire) and time.monotonic() - posted_s <= self._timeout_s:
                        try:
                            wire.send(packets)
                        except Exception as error:
                            self._failure, self._wire = _explained(error), None


def _discard_backlog(wire: Wire) -> None:
    until_s = time.monotonic() + _LONGEST_DISCARD_S
    while wire.receive(0) and time.monotonic() < until_s:
        pass


def _explained(error: BaseException) -> str:
    """The system's own words where it has any, since libraries wrap them in several layers of their own."""
    cause: BaseException | None = error
    while cause:
        code = cause.args[0] if isinstance(cause, OSError | termios.error) and cause.args else None
        if isinstance(code, int) and code in errno.errorcode:
            return "; ".join(filter(None, (os.strerror(code), _CURES.get(code))))
        cause = cause.__cause__ or cause.__context__
    return str(error) or type(error).__name__
