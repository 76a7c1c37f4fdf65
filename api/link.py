"""Either end of the link between the pilot and the PLC, in whole messages."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, overload

from cranepilot.app.commissioning import read_link
from cranepilot.core.errors import InputError
from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links import settings as links
from cranepilot.hal.links.live import LiveLink
from cranepilot.hal.messages import Command, Status

Ours = TypeVar("Ours", Command, Status)
Theirs = TypeVar("Theirs", Command, Status)
Config = links.LinkSettings | str | Path


class Link(Generic[Ours, Theirs]):
    """Nothing here blocks, and nothing is sent again: a program that stops calling `send` falls silent."""

    def __init__(self, wire: LiveLink, ours: type[Ours], theirs: type[Theirs], timeout_s: float) -> None:
        self._wire = wire
        self._ours: type[Ours] = ours
        self._sender: Sender[Ours] = Sender(ours)
        self._receiver: Receiver[Theirs] = Receiver(theirs, timeout_s)

    def send(self, message: Ours) -> None:
        """One cycle, as it is: the pilot's safety gate does not see it."""
        if not isinstance(message, self._ours):
            raise InputError(f"this end sends a {self._ours.__name__}, not a {type(message).__name__}; check `side`")
        if wild := [name for name, value in vars(message).items() if not math.isfinite(value)]:
            raise InputError(f"{wild[0]} is {getattr(message, wild[0])}; give a finite number")
        self._wire.send(self._sender.pack(message, time.monotonic()))

    def receive(self) -> Theirs | None:
        """The other end's newest cycle, or None if it has sent no sound one within the time-out."""
        received = self._receiver.poll(self._wire.receive(), time.monotonic())
        return received.message if received else None

    @property
    def problem(self) -> str:
        """What is wrong with the wire, or with the cycles that `receive` last saw on it. Empty if nothing."""
        return self._wire.problem or self._receiver.problem


@overload
def open_link(config: Config, side: Literal["pilot"]) -> AbstractContextManager[Link[Command, Status]]: ...
@overload
def open_link(config: Config, side: Literal["plc"]) -> AbstractContextManager[Link[Status, Command]]: ...
def open_link(config: Config, side: links.Side) -> AbstractContextManager[Link[Any, Any]]:
    """Stand at one end of the link that `config` describes: a TOML file with a [link] table, or `LinkSettings`.

    Raises InputError if it cannot be opened. After that, a lost adapter or connection is silence, and is tried again.
    """
    if side not in ("pilot", "plc"):
        raise InputError(f'side is {side!r}; give "pilot" or "plc"')
    return _opened(config if isinstance(config, links.LinkSettings) else read_link(Path(config)), side)


@contextmanager
def _opened(settings: links.LinkSettings, side: links.Side) -> Iterator[Link[Any, Any]]:
    with links.open_link(settings, side) as wire:
        timeout_s = settings.timeout_s
        yield Link(wire, Command, Status, timeout_s) if side == "pilot" else Link(wire, Status, Command, timeout_s)
