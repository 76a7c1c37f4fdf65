"""One running of a campaign: its seeds, the moves finished so far, and the verdict on them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from cranepilot.core.errors import InputError
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.campaign.checks import Check, fault_checks, threshold_checks
from cranepilot.sim.campaign.failures import Failures
from cranepilot.sim.campaign.figures import Figures, done
from cranepilot.sim.campaign.regression import read_base, regression_checks, require_pairs
from cranepilot.sim.campaign.thresholds import Thresholds
from cranepilot.sim.campaign.workers import on_cluster, on_this_computer
from cranepilot.sim.move import MoveResult

_DEFAULT_RUNS = 20


class Trial:
    def __init__(
        self, campaign: Campaign, runs: int | None = None, seed: int | None = None, against: Path | None = None
    ) -> None:
        if runs is not None and runs < 1:
            raise InputError(f"--runs {runs}: give 1 or more")
        self.campaign, self.against = campaign, against
        self._base = read_base(against) if against else {}
        first = min(self._base, default=0) if seed is None else seed
        self.seeds: Sequence[int] = range(first, first + (runs or _DEFAULT_RUNS))
        if against:
            if runs is None:
                self.seeds = sorted(known for known in self._base if known >= first) or self.seeds
            require_pairs(self._base, against, campaign, self.seeds)
        # Luck alone can miss a threshold, so a comparison takes their place.
        self.thresholds = Thresholds() if against else campaign.scenario.thresholds
        self.finished: dict[int, MoveResult] = {}
        self.recordings: dict[int, Path] = {}  # by seed

    def run(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        on_move: Callable[[MoveResult], None] = lambda _: None,
        on_count: Callable[[int], None] = lambda _: None,
        failures: Failures | None = None,
    ) -> None:
        """`on_move` gets every finished move in seed order, even if an interruption or an error leaves gaps."""
        campaign, seeds, told = self.campaign, self.seeds, 0
        moves = on_cluster(campaign, seeds, scheduler) if scheduler else on_this_computer(campaign, seeds, jobs)
        try:
            with closing(moves):
                for move in moves:
                    self.finished[move.seed] = move
                    on_count(len(self.finished))
                    while told < len(seeds) and seeds[told] in self.finished:
                        due = self.finished[seeds[told]]
                        if failures and (path := failures.keep(due)):
                            self.recordings[due.seed] = path
                        told += 1
                        on_move(due)
        finally:
            for move in self.moves[told:]:
                on_move(move)

    @property
    def moves(self) -> list[MoveResult]:
        return [self.finished[seed] for seed in sorted(self.finished)]

    @property
    def failures(self) -> list[MoveResult]:
        """The moves that are not done, unsafe ones first."""
        return sorted((move for move in self.moves if not done(move)), key=lambda move: move.outcome != "unsafe")

    @property
    def checks(self) -> list[Check]:
        moves, wanted = self.moves, len(self.seeds)
        checks = [Check("Finished", f"{len(moves)} of {wanted} moves", "all", False)] if len(moves) < wanted else []
        if moves:
            checks += threshold_checks(Figures(moves), self.thresholds)
            checks += fault_checks(moves, self.campaign.scenario.faults)
        return checks + (regression_checks(self._base, moves) if self.against else [])

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)
