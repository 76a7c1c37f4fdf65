"""Move after move on one bench, whose processes all live from the first to the last."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cranepilot.app.hil.bench import Bench, BenchResult, Timing
from cranepilot.app.hil.footprint import FEWEST_MOVES, Footprint, footprints
from cranepilot.app.hil.plan import SOAK_BUDGET_MB, Plan
from cranepilot.app.hil.spectator import Spectator
from cranepilot.core.errors import InputError
from cranepilot.sim.faults.lottery import random_faults
from cranepilot.sim.faults.table import Fault
from cranepilot.sim.setup import Setup


class Lap(NamedTuple):
    """One move of a soak, and how things stood after it."""

    result: BenchResult
    fault: Fault | None
    elapsed_s: float
    views: int
    processes: dict[str, Footprint]


@dataclass
class Tally:
    elapsed_s: float = 0.0
    faultless: Counter[str] = field(default_factory=Counter)  # outcomes
    faulted: Counter[str] = field(default_factory=Counter)
    unsafe_seeds: list[int] = field(default_factory=list)
    since_done: int = 0  # moves
    not_real_time: int = 0
    unwatched: int = 0  # moves of which the HUD showed nothing
    views: int = 0
    samples: defaultdict[str, list[Footprint]] = field(default_factory=lambda: defaultdict(list))
    timing: Timing = field(default_factory=Timing)
    troubles: list[str] = field(default_factory=list)
    recorded_mb: float = 0.0
    budget_mb: float | None = None  # one named file has none
    broken_off: str = ""  # why it could not go on

    @property
    def moves(self) -> int:
        return self.faultless.total() + self.faulted.total()

    @property
    def is_long_enough(self) -> bool:
        """To tell growth from warming up, and a controller that never lands from bad luck."""
        return self.moves >= FEWEST_MOVES

    def add(self, lap: Lap) -> None:
        move = lap.result.move
        began = lap.fault is not None and lap.fault.name not in move.faults_not_begun
        (self.faulted if began else self.faultless)[move.outcome] += 1
        if move.outcome == "unsafe":
            self.unsafe_seeds.append(move.seed)
        self.since_done = 0 if move.outcome == "done" else self.since_done + 1
        self.not_real_time += bool(lap.result.punctuality.complaint)
        self.unwatched += lap.views == self.views
        self.elapsed_s, self.views = lap.elapsed_s, lap.views
        for name, footprint in lap.processes.items():
            self.samples[name].append(footprint)


class Soak:
    def __init__(self, plan: Plan, first: Setup, tell: Callable[[str], None]) -> None:
        self._plan, self._first, self._tell = plan, first, tell
        self.tally = Tally(budget_mb=None if plan.record else SOAK_BUDGET_MB)

    def run(self, on_lap: Callable[[Lap], None]) -> None:
        """The move that is under way when the time is up is finished."""
        bench, tally = Bench(self._plan, self._first, self._tell, self._tell), self.tally
        try:
            with bench, Spectator(bench.hud.port) as spectator:
                started_s = time.monotonic()
                for setup, fault in self._moves():
                    result = bench.move(setup, lambda *_: None)
                    tally.add(lap := Lap(result, fault, time.monotonic() - started_s, spectator.views, footprints()))
                    on_lap(lap)
                    if tally.elapsed_s >= 60 * (self._plan.soak_min or 0):
                        break
        except InputError as error:
            if not tally.moves:
                raise
            tally.broken_off = str(error)
        finally:
            tally.timing, tally.troubles, tally.recorded_mb = bench.timing, bench.troubles, bench.recorded_mb

    def _moves(self) -> Iterator[tuple[Setup, Fault | None]]:
        """Each in the next seed's yard, but on one crane: its cameras stay as they were bolted on."""
        plan, first = self._plan, self._first
        faults = random_faults(plan.soak_faults(), first.scenario.job, list(first.rig), first.seed)
        for seed, fault in enumerate(faults, first.seed):
            setup = plan.setup(seed)
            scenario = setup.scenario.model_copy(update={"faults": (fault,) if fault else ()})
            yield replace(setup, scenario=scenario, true_rig=first.true_rig), fault
