"""One load's verdict over time. It has no clock, thread or I/O, and ages when it is read: silence cannot keep it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from cranepilot.app.depot.messages import Doubt
from cranepilot.app.depot.settings import VerdictSettings
from cranepilot.vision.inspection.hookup import Judgement, Order, Verdict

_LEAST_PORTS = 2


class Fault(NamedTuple):
    doubt: Doubt
    text: str


class Seen(NamedTuple):
    judgement: Judgement
    time_s: float  # of the frame's exposure


class Spell(NamedTuple):
    """What is said. `correct` that has fallen and come back is another spell."""

    verdict: Verdict
    reason: int
    text: str
    began_s: float | None = None  # of `correct` only


@dataclass(frozen=True)
class Standing:
    spell: Spell
    seen: Seen | None = None
    frames: int = 0
    until_s: float = 0.0  # when `correct` lapses, unless another frame renews it


def doubted(doubt: Doubt, text: str) -> Standing:
    return Standing(Spell("unknown", doubt, text))


class Load:
    def __init__(self, number: int, order: Order | None, settings: VerdictSettings, now_s: float) -> None:
        self.number, self.order, self._settings = number, order, settings
        self.paused = False
        self._resumed_s = self._newest_s = self._run_began_s = now_s
        self._seen: Seen | None = None
        self._run = self._sightings = 0
        self._had_truck, self._empty_since_s = False, math.inf
        self._ended: Fault | None = None

    @property
    def has_ended(self) -> bool:
        """For good: whatever truck stands there now, it may not be this load's."""
        return self._ended is not None

    def pause(self) -> None:
        self.paused = True
        self.interrupt()

    def resume(self, now_s: float) -> None:
        if self.paused:
            self.paused, self._resumed_s = False, now_s

    def interrupt(self) -> None:
        self._run, self._seen = 0, None

    def see(self, seen: Seen, now_s: float) -> None:
        """Also while paused, since the truck can leave then."""
        self._age(now_s)
        if seen.time_s <= self._newest_s:
            self.interrupt()
            return
        self._newest_s = seen.time_s
        self._follow_truck(seen)
        if self.paused or seen.time_s <= self._resumed_s:
            return
        if not self._run:
            self._run_began_s = seen.time_s
        self._seen, self._run = seen, self._run + 1 if seen.judgement.verdict == "correct" else 0

    def standing(self, now_s: float, fault: Fault | None = None) -> Standing:
        self._age(now_s)
        if self._ended:
            return doubted(*self._ended)
        if self.paused:
            return doubted(Doubt.PAUSED, "Detection is paused")
        if fault:
            return doubted(*fault)
        if not (seen := self._seen):
            return doubted(Doubt.STALE, "No fresh frame has been judged")
        said = seen.judgement
        if said.verdict != "correct":
            return Standing(Spell(said.verdict, said.reason, said.text), seen)
        if self._run < self._settings.frames:
            return Standing(Spell("unknown", Doubt.CONFIRMING, "Waiting for more frames that agree"), seen, self._run)
        spell = Spell("correct", said.reason, said.text, self._run_began_s)
        return Standing(spell, seen, self._run, seen.time_s + self._settings.fresh_s)

    def _age(self, now_s: float) -> None:
        if now_s - self._newest_s >= self._settings.fresh_s:
            self.interrupt()
            self._end_if_gone(now_s)  # a truck that was out of sight in the last frame still is
            if now_s - self._newest_s > self._settings.unwatched_s:
                self._end(Doubt.UNWATCHED, "Nothing was seen for so long that trucks could have changed")

    def _follow_truck(self, seen: Seen) -> None:
        """A stray box in an empty bay is no truck, and someone who passes the lens is no empty bay."""
        said = seen.judgement
        if said.verdict == "correct" or sum(port.sure for port in said.ports) >= _LEAST_PORTS:
            self._sightings, self._empty_since_s = self._sightings + 1, math.inf
        else:
            self._sightings, self._empty_since_s = 0, min(self._empty_since_s, seen.time_s)
        self._had_truck |= self._sightings >= self._settings.frames
        self._end_if_gone(seen.time_s)

    def _end_if_gone(self, time_s: float) -> None:
        if self._had_truck and time_s - self._empty_since_s >= self._settings.gone_s:
            self._end(Doubt.TRUCK_LEFT, "The truck has left, or its ports were hidden")

    def _end(self, doubt: Doubt, text: str) -> None:
        self._ended = self._ended or Fault(doubt, f"{text}; start the load again")
