"""A viewer of the HUD that needs no browser. Without one, the controller would draw no views."""

import json
import threading
from contextlib import suppress
from typing import Self

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from cranepilot.sim.hil.cable import LOOPBACK

_RETRY_S, _ANSWER_S = 0.2, 5.0
_VIEWS_PER_VISIT = 1200  # then it loads the page again, as people do
_FRESH_MS = 500


class Spectator:
    """It watches while it is entered as a context."""

    def __init__(self, port: int) -> None:
        self._url, self._leaving = f"ws://{LOOPBACK}:{port}/live", threading.Event()
        self._thread = threading.Thread(target=self._watch, name="spectator", daemon=True)
        self.views = 0  # the fresh ones

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._leaving.wait(_RETRY_S):
            with suppress(OSError, WebSocketException), connect(self._url, proxy=None, close_timeout=0) as live:
                live.recv(_ANSWER_S)
                for _ in range(_VIEWS_PER_VISIT):
                    if self._leaving.is_set():
                        return
                    live.send("next")
                    self.views += json.loads(live.recv(_ANSWER_S))["age_ms"] < _FRESH_MS
