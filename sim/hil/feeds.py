"""The yard's end of the cameras' process, which keeps drawing away from the physics and the PLC's scan."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import NamedTuple

from cranepilot.core.children import piped_child
from cranepilot.core.errors import InputError
from cranepilot.sim.faults.schedule import Spell
from cranepilot.sim.scene import Snapshot, Weather
from cranepilot.vision.rig import Rig


class Look(NamedTuple):
    """What a move's light, ground and lenses are drawn from."""

    seed: int
    weather: Weather


class Brief(NamedTuple):
    true_rig: Rig
    look: Look
    first: Snapshot
    address: tuple[str, int]
    delay_s: float  # from exposure to sending
    jpeg_quality: int


class Shot(NamedTuple):
    """Its times, like those of `Progress`, are on the wall clock."""

    snapshot: Snapshot
    look: Look
    exposed_s: float
    spells: Mapping[str, list[Spell]]  # by camera


class Progress(NamedTuple):
    exposed_s: float
    sent_s: float
    all_read: bool


class Feeds:
    def __init__(self, pipe: Connection, brief: Brief) -> None:
        self._pipe, self.delay_s = pipe, brief.delay_s
        with _alive():
            pipe.send(brief)
            answer: dict[str, str] | InputError = pipe.recv()
        if isinstance(answer, InputError):
            raise answer
        self.urls = answer

    def show(self, shot: Shot) -> list[Progress]:
        """Returns what has become of earlier shots."""
        progress = []
        with _alive():
            while self._pipe.poll():
                progress.append(self._pipe.recv())
            self._pipe.send(shot)
        return progress


@contextmanager
def open_feeds(brief: Brief) -> Iterator[Feeds]:
    with piped_child("cranepilot.sim.hil.broadcast") as (_, pipe):
        yield Feeds(pipe, brief)


@contextmanager
def _alive() -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError):
        raise InputError("the process that draws the cameras' pictures has ended; it may be out of memory") from None
