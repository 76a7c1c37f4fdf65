"""`cranepilot run` as another process, and what its rows tell."""

import json
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, Self

from cranepilot.controller.events import Event, Notice
from cranepilot.core.children import child
from cranepilot.core.errors import InputError

Row = dict[str, Any]
_LEAVING = Notice(Event.SHUTTING_DOWN).text
_OWN_PARTS = "search", "recorder", "hud"  # no fault is aimed at these, and it goes on without them


class Controller:
    """It runs while it is entered as a context."""

    def __init__(self, config: Path, tell: Callable[[Row], None], record: Path | None) -> None:
        """With no file to `record` in, it records as its settings say."""
        self._config, self._tell, self._record = config, tell, record
        self._processes, self._readers, self._killed = ExitStack(), list[threading.Thread](), False
        self._rows: deque[Row] = deque()  # until it was asked to stop
        self._last_words = ""
        self.last_row: Row = {}
        self.troubles: dict[str, str] = {}  # the first of each of its own parts

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._killed = self._killed or not self.crash
        self._processes.close()
        for reader in self._readers:
            reader.join()

    @property
    def crash(self) -> str:
        """Empty unless it has ended unasked."""
        if self._last_words:
            return self._last_words
        status = None if self._killed else self._process.poll()
        return "" if status is None else f"The controller's process ended unasked, with status {status}"

    def check(self) -> None:
        if crash := self.crash:
            raise InputError(f"{crash}; its own message, if any, is above")

    def take_rows(self) -> list[Row]:
        """Those since the last call."""
        return [self._rows.popleft() for _ in range(len(self._rows))]

    def kill(self, dead: bool) -> None:
        self._killed = dead
        if dead:
            self._process.kill()
        else:
            self._start()

    def freeze(self, frozen: bool) -> None:
        self._process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)

    def _start(self) -> None:
        words = "run", "--config", self._config, "--json", *self._recording_options()
        self._process = self._processes.enter_context(child("cranepilot.app", *words, stdout=subprocess.PIPE))
        reader = threading.Thread(target=self._read, args=[self._process.stdout], name="rows", daemon=True)
        reader.start()
        self._readers.append(reader)

    def _recording_options(self) -> list[str]:
        if not (path := self._record):
            return []
        return [f"--record={path.with_stem(f'{path.stem}-restart') if self._readers else path}"]

    def _read(self, lines: IO[bytes]) -> None:
        leaving = False
        with lines:
            for line in lines:
                with suppress(ValueError):  # a line that a kill cut short
                    self.last_row = row = json.loads(line)
                    leaving |= _LEAVING in (row["text"], row.get("reason"))
                    if not leaving:
                        if row["event"] == "crashed":
                            self._last_words = self._last_words or row["text"]
                        if row.get("part") in _OWN_PARTS and not row["working"]:
                            self.troubles.setdefault(row["part"], row["text"])
                        self._rows.append(row)
                        self._tell(row)
