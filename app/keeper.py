"""Keeps a child process alive beside the loop, which never waits for it."""

import threading
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Self

from cranepilot.core.children import piped_child
from cranepilot.core.errors import InputError

ENDED = "its process has ended, and is being started again"


class Keeper:
    """While it is entered as a context, a thread starts the child, talks to it, and starts another when it ends."""

    def __init__(
        self,
        module: str,
        talk: Callable[[Connection], None],
        on_loss: Callable[[str], None],
        restart_s: float,
        descriptors: Callable[[], Sequence[int]] = tuple,
    ) -> None:
        """`talk` goes on until the connection fails. `on_loss` is told `ENDED`, or the text of an `InputError`."""
        self._module, self._talk, self._on_loss = module, talk, on_loss
        self._restart_s, self._descriptors = restart_s, descriptors
        self._closing = threading.Event()
        self._kill: Callable[[], None] = lambda: None
        self._thread = threading.Thread(target=self._keep, name=module, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._kill()
        self._thread.join()

    def _keep(self) -> None:
        while not self._closing.is_set():
            try:
                with piped_child(self._module, *self._descriptors()) as (process, pipe):
                    self._kill = process.kill
                    if self._closing.is_set():
                        process.kill()
                    self._talk(pipe)
            except InputError as error:
                self._on_loss(str(error))
            except (EOFError, OSError):
                self._on_loss(ENDED)
            self._closing.wait(self._restart_s)
