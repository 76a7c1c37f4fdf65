"""The loop's side of recording: it gathers each tick's references, and hands them to the scribe's thread."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from cranepilot.controller.machine import FINAL
from cranepilot.controller.recording.contents import Header, Mark, Seen, Start, Take
from cranepilot.controller.recording.cutter import Moves, WholeRun
from cranepilot.controller.recording.places import MoveFolder, Place
from cranepilot.controller.recording.scribe import Scribe
from cranepilot.controller.recording.taps import LinkTap, VisionTap
from cranepilot.controller.tick import Tick
from cranepilot.hal.links.link import Link, Packet
from cranepilot.vision.lockholes.sighting import Perception

if TYPE_CHECKING:
    from cranepilot.vision.lockholes.tracker import LockholeTracker

_FRUITLESS_SEARCHES = 4  # in a row keep their pixels, which are whole frames
_MOST_OF_BUDGET = 0.25  # for one file


class Recorder:
    """Give the loop the link and the perception that it wraps, and `note` each tick while it is `recording`."""

    def __init__(self, place: Place, real_time: bool) -> None:
        """In real time it drops what the disk cannot take. Otherwise it waits for a disk that is merely slow."""
        self.place, self._real_time = place, real_time
        self._received: list[Packet] = []
        self._sent: list[Packet] = []
        self._seen: deque[Seen] = deque()  # the search's thread adds to it too
        self._start: Start | None = None
        self._scribe: Scribe | None = None
        self._fruitless = 0

    @property
    def problem(self) -> str:
        return self._scribe.problem if self._scribe else ""

    @property
    def writing_s(self) -> float:
        return self._scribe.writing_s if self._scribe else 0.0

    @contextmanager
    def recording(self, header: Header) -> Iterator[Self]:
        self._cutter: Moves | WholeRun = WholeRun()
        if isinstance(self.place, MoveFolder):
            self._cutter = Moves(header.settings.mode == "auto", _MOST_OF_BUDGET * self.place.budget_bytes)
        self._scribe = Scribe(header, self.place, self._real_time)
        try:
            yield self
        except Exception:
            if self._cutter.reel:
                self._cutter.reel.faulted = True
            raise
        finally:
            if self._cutter.reel:
                self._cutter.reel.ended = True
            self._scribe.close()

    def link(self, link: Link) -> Link:
        return LinkTap(link, self._received.extend, self._sent.extend)

    def vision(self, tracker: "LockholeTracker") -> Perception:
        return VisionTap(tracker, self._seen.append)

    def start(self, what: Start) -> None:
        """Say that the next tick is the first of a new pilot or service."""
        self._start = what

    def note(self, tick: Tick) -> None:
        assert self._scribe
        if tick.state in FINAL:
            self._fruitless = 0
        seen = [each for _ in range(len(self._seen)) if self._is_worth_keeping(each := self._seen.popleft())]
        take = Take(tick, Mark(self._start), self._received.copy(), self._sent.copy(), seen)
        self._received.clear()
        self._sent.clear()
        self._start, epoch_ns = None, time.time_ns() - round(tick.time_s * 1e9)
        for reel, kept in self._cutter.cut(take):
            self._scribe.put(reel, kept, epoch_ns)
        self._scribe.wake()

    def _is_worth_keeping(self, seen: Seen) -> bool:
        self._fruitless = 0 if seen.look.expected else self._fruitless + 1
        return self._fruitless <= _FRUITLESS_SEARCHES or bool(seen.look.observation.sightings)
