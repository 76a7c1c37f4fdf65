"""When each fault is on. It knows the pilot's state only as the PLC hears it."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cranepilot.hal.messages import Job, State
from cranepilot.sim.faults.table import Fault

_ROUNDING_S = 1e-6


@dataclass
class Spell:
    fault: Fault
    start_s: float = math.inf  # until its cue comes
    on_call: bool = False  # it has no cue, and begins only if it is asked for

    @property
    def end_s(self) -> float:
        return self.start_s + self.fault.lasts_s

    def covers(self, time_s: float) -> bool:
        return self.start_s <= time_s + _ROUNDING_S < self.end_s


class OnCall(NamedTuple):
    """Faults that someone may ask for during a move. `asked` gives the names asked for since it was last called."""

    faults: Sequence[Fault] = ()
    asked: Callable[[], Iterable[str]] = tuple


class Schedule:
    def __init__(self, faults: Sequence[Fault], on_call: Sequence[Fault] = ()) -> None:
        self.spells = [*map(Spell, faults), *(Spell(fault, on_call=True) for fault in on_call)]

    def call(self, name: str, now_s: float) -> None:
        for spell in self.spells:
            if spell.on_call and spell.fault.name == name and not spell.covers(now_s):
                spell.start_s = now_s

    def hear(self, state: State, job: Job, now_s: float) -> None:
        for spell in self.spells:
            cue, after_s = spell.fault.cue
            waiting = spell.start_s == math.inf and not spell.on_call
            if waiting and cue in (None, state) and spell.fault.job in (None, job.name.lower()):
                spell.start_s = now_s + after_s

    def on(self, time_s: float) -> list[Fault]:
        return [spell.fault for spell in self.spells if spell.covers(time_s)]

    def begun(self, now_s: float) -> list[Spell]:
        return [spell for spell in self.spells if spell.start_s <= now_s + _ROUNDING_S]
