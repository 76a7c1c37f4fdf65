"""When each fault is on. It knows the pilot's state only as the PLC hears it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cranepilot.hal.messages import Job, State
from cranepilot.sim.faults.table import Fault

_ROUNDING_S = 1e-6


@dataclass
class Spell:
    fault: Fault
    start_s: float = math.inf  # until its cue comes

    @property
    def end_s(self) -> float:
        return self.start_s + self.fault.lasts_s

    def covers(self, time_s: float) -> bool:
        return self.start_s <= time_s + _ROUNDING_S < self.end_s


class Schedule:
    def __init__(self, faults: Sequence[Fault]) -> None:
        self.spells = [Spell(fault) for fault in faults]

    def hear(self, state: State, job: Job, now_s: float) -> None:
        for spell in self.spells:
            cue, after_s = spell.fault.cue
            if spell.start_s == math.inf and cue in (None, state) and spell.fault.job in (None, job.name.lower()):
                spell.start_s = now_s + after_s

    def on(self, time_s: float) -> list[Fault]:
        return [spell.fault for spell in self.spells if spell.covers(time_s)]

    def begun(self, now_s: float) -> list[Spell]:
        return [spell for spell in self.spells if spell.start_s <= now_s + _ROUNDING_S]
