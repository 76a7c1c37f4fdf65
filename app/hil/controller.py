"""`cranepilot run` as another process, and what its rows tell."""

import json
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, Self

from cranepilot.core.errors import InputError
from cranepilot.sim.hil.processes import child

Row = dict[str, Any]


class Controller:
    """It runs while it is entered as a context."""

    def __init__(self, config: Path, tell: Callable[[Row], None]) -> None:
        self._config, self._tell = config, tell
        self._stack, self._killed, self._leaving = ExitStack(), False, False
        self.rows: list[Row] = []  # until it was asked to stop
        self.last_row: Row = {}

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving = True
        self._stack.close()

    @property
    def crash(self) -> str:
        """Empty unless it has ended unasked."""
        status = None if self._killed else self._process.poll()
        return "" if status is None else f"The controller's process ended unasked, with status {status}"

    def check(self) -> None:
        if crash := self.crash:
            raise InputError(f"{crash}; its own message, if any, is above")

    def kill(self, dead: bool) -> None:
        self._killed = dead
        if dead:
            self._process.kill()
        else:
            self._start()

    def freeze(self, frozen: bool) -> None:
        self._process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)

    def _start(self) -> None:
        reader = threading.Thread(target=lambda: self._read(rows), name="controller's rows", daemon=True)
        with ExitStack() as stack:
            # Undone from the last: the process ends, and only then do its rows.
            stack.callback(lambda: reader.ident and reader.join())
            words = "run", "--config", self._config, "--json"
            self._process = stack.enter_context(child("cranepilot.app", *words, stdout=subprocess.PIPE))
            rows = self._process.stdout
            reader.start()
            self._stack.push(stack.pop_all())

    def _read(self, lines: IO[bytes] | None) -> None:
        assert lines
        with lines:
            for line in lines:
                with suppress(ValueError):  # a line that a kill cut short
                    self.last_row = row = json.loads(line)
                    if not self._leaving:
                        self.rows.append(row)
                        self._tell(row)
