"""Either end of the link between the pilot and the PLC, in whole messages."""

import math
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypeVar, overload

from pydantic import RootModel

from cranepilot.app.commissioning import read_link
from cranepilot.core.errors import InputError
from cranepilot.core.settings import validate
from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links import settings as links
from cranepilot.hal.messages import Command, Status

Ours = TypeVar("Ours", Command, Status)
Theirs = TypeVar("Theirs", Command, Status)
Config = links.LinkSettings | str | Path


class Link(Generic[Ours, Theirs]):
    """Nothing here blocks, and nothing is sent again: a program that stops calling `send` falls silent."""

    def __init__(self, settings: links.LinkSettings, side: links.Side, ours: type[Ours], theirs: type[Theirs]) -> None:
        self._ours: type[Ours] = ours
        self._checked: type[RootModel[Ours]] = RootModel[ours]  # type: ignore[valid-type]
        self._sender: Sender[Ours] = Sender(ours)
        self._receiver: Receiver[Theirs] = Receiver(theirs, settings.timeout_s)
        self._opened, self._is_closed = ExitStack(), False
        self._wire = self._opened.enter_context(links.open_link(settings, side))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """The last cycle, which may be a stop, goes out first."""
        self._is_closed = True
        self._opened.close()

    def send(self, message: Ours) -> None:
        """One cycle, as it is: the pilot's safety gate does not see it."""
        if self._is_closed:
            raise InputError("the link is closed; send inside its `with` block, or open it again")
        if not isinstance(message, self._ours):
            raise InputError(f"this end sends a {self._ours.__name__}, not a {type(message).__name__}; check `side`")
        message = validate(self._checked, vars(message), self._ours.__name__).root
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
def open_link(config: Config, side: Literal["pilot"]) -> Link[Command, Status]: ...
@overload
def open_link(config: Config, side: Literal["plc"]) -> Link[Status, Command]: ...
def open_link(config: Config, side: links.Side) -> Link[Any, Any]:
    """Stand at one end of the link that `config` describes: a TOML file with a [link] table, or `LinkSettings`.

    Raises InputError if it cannot be opened. After that, a lost adapter or connection is silence, and is tried again.
    """
    if side not in ("pilot", "plc"):
        raise InputError(f'side is {side!r}; give "pilot" or "plc"')
    if not isinstance(config, links.LinkSettings | str | Path):
        raise InputError("config: give a TOML file's path, or api.LinkSettings(kind=...)")
    settings = config if isinstance(config, links.LinkSettings) else read_link(Path(config))
    return Link(settings, side, Command, Status) if side == "pilot" else Link(settings, side, Status, Command)
