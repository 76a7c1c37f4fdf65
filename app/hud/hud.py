"""The loop's end of the page. Handing over a view never waits: one that is not yet drawn is replaced."""

import json
import math
import os
import socket
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from cranepilot.app.hud import PAGE_FOLDER
from cranepilot.app.hud.messages import read_messages
from cranepilot.app.hud.settings import HudSettings
from cranepilot.app.keeper import Keeper
from cranepilot.core.errors import InputError

View = dict[str, object]

_REPEAT_S = 0.1
_RESTART_S = 1.0
_RELOAD_S = 5.0
_MOST_COMMANDS = 64


class Hud:
    def __init__(
        self, settings: HudSettings, controls: Mapping[str, object] | None = None, folder: Path = Path()
    ) -> None:
        """`controls` describes a simulation's or a replay's to the page. With none, no viewer's command is heard."""
        self._settings = settings
        messages = read_messages(settings.messages and folder / settings.messages, settings.language)
        self._brief = {
            "greeting": {
                "edition": _edition(),
                "messages": messages,
                "language": settings.language,
                **(controls or {}),
            },
            "takes_commands": controls is not None,
            "token": settings.token.get_secret_value() if settings.token else "",
            "names": settings.names,
        }
        self._waiting: deque[tuple[float, Callable[[], View]]] = deque(maxlen=1)
        self._paused: View | None = None
        self._commands: deque[str] = deque(maxlen=_MOST_COMMANDS)
        self._news, self._commanded, self._closing = threading.Event(), threading.Event(), threading.Event()
        self._server: Connection | None = None
        self._listener: socket.socket | None = None
        self.viewers, self._counted_s = 0, -math.inf
        self.problem = ""

    @contextmanager
    def serving(self, patient: bool = False) -> Iterator[Self]:
        """If `patient`, an address that is taken, or not yet this computer's, is a `problem` and is tried again."""
        try:
            self._listen()
        except InputError as error:
            if not patient:
                raise
            self.problem = str(error)
        keeper = Keeper(
            "cranepilot.app.hud.server", self._talk, self._lose, _RESTART_S, lambda: [self._listen().fileno()]
        )
        feeder = threading.Thread(target=self._feed, name="hud", daemon=True)
        feeder.start()
        try:
            with keeper:
                yield self
        finally:
            self._closing.set()
            self._news.set()
            feeder.join()
            if self._listener:
                self._listener.close()

    @property
    def url(self) -> str:
        """With no token in it, since it goes to logs."""
        host = self._settings.host
        name = "127.0.0.1" if host.is_unspecified else str(host)
        if host.version == 6:
            name = "[::1]" if host.is_unspecified else f"[{host}]"
        return f"http://{name}:{self._listener.getsockname()[1] if self._listener else self._settings.port}/"

    def show(self, draw: Callable[[], View], ticked_s: float | None = None) -> None:
        """`draw` is called on another thread, and only if someone is looking. `ticked_s` is monotonic time."""
        self._paused = None
        if self.viewers:
            self._waiting.append((ticked_s or time.monotonic(), draw))
            self._news.set()

    def pause(self, view: View) -> None:
        """Keep a view on the page until the next, marked as standing still."""
        self._paused = view | {"paused": True}
        self._waiting.clear()
        self._news.set()

    @property
    def deserted(self) -> bool:
        """Whether nobody is looking, or has been so lately that they may just be loading the page again."""
        return not self.viewers and time.monotonic() - self._counted_s > _RELOAD_S

    def await_command(self, most_s: float = _REPEAT_S) -> None:
        self._commanded.wait(most_s)
        self._commanded.clear()

    def commands(self) -> Iterator[str]:
        while self._commands:
            yield self._commands.popleft()

    def _listen(self) -> socket.socket:
        host, port = self._settings.host, self._settings.port
        family = socket.AF_INET if host.version == 4 else socket.AF_INET6
        try:
            self._listener = self._listener or socket.create_server((str(host), port), family=family)
        except OSError as error:
            cause = os.strerror(error.errno or 0).lower()
            raise InputError(f"the HUD cannot listen on {host}, port {port}: {cause}; choose another") from error
        return self._listener

    def _talk(self, server: Connection) -> None:
        server.send(self._brief)
        self._server, self.problem = server, ""
        while True:
            if isinstance(heard := server.recv(), int):
                self._counted_s, self.viewers = time.monotonic(), heard
            else:
                self._commands.append(heard)
                self._commanded.set()

    def _lose(self, problem: str) -> None:
        self.viewers, self.problem = 0, problem

    def _feed(self) -> None:
        while not self._closing.is_set():
            self._news.wait(_REPEAT_S)
            self._news.clear()
            try:
                if self._waiting:
                    ticked_s, draw = self._waiting.pop()
                    self._send(ticked_s, draw())
                elif paused := self._paused:
                    self._send(time.monotonic(), paused)
            except Exception as error:  # the page goes stale, and the crane goes on
                self.problem = f"a view could not be drawn: {type(error).__name__}"

    def _send(self, ticked_s: float, view: View) -> None:
        text = json.dumps(view, separators=(",", ":"), allow_nan=False)
        if self.viewers and (server := self._server):
            with suppress(OSError):
                server.send((ticked_s, text))
                self.problem = ""


def _edition() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(PAGE_FOLDER.iterdir())))
