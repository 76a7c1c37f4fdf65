"""A campaign's figures against what is asked of them."""

from collections.abc import Sequence
from typing import NamedTuple

from cranepilot.sim.campaign.figures import Figures, Rate, amount
from cranepilot.sim.campaign.thresholds import Thresholds
from cranepilot.sim.faults.table import Fault
from cranepilot.sim.move import MoveResult


class Check(NamedTuple):
    name: str
    found: str
    wanted: str = ""  # empty for a figure that is only reported
    passed: bool = True


def threshold_checks(figures: Figures, thresholds: Thresholds) -> list[Check]:
    return [
        Check("Unsafe", str(figures.unsafe), "none", not figures.unsafe.count),
        _at_least("Done", figures.done, thresholds.done_percent),
        _at_least("Done at the first attempt", figures.first_attempt, thresholds.first_attempt_percent),
        _at_most("Touchdown error, p95", figures.error_p95_mm, thresholds.error_p95_mm, "mm"),
        _at_most("Median time", figures.median_time_s, thresholds.median_time_s, "s"),
    ]


def fault_checks(moves: Sequence[MoveResult], faults: Sequence[Fault]) -> list[Check]:
    """One move may well end before a fault's cue. If all do, the campaign has not tested it."""
    counts = {fault.name: sum(fault.name not in move.faults_not_begun for move in moves) for fault in faults}
    return [
        Check(f"Fault {name}", f"began in {count} of {len(moves)} moves", "at least one", count > 0)
        for name, count in counts.items()
    ]


def _at_least(name: str, rate: Rate, least_percent: float | None) -> Check:
    if least_percent is None:
        return Check(name, str(rate))
    return Check(name, str(rate), f"at least {least_percent:g}%", rate.percent >= least_percent)


def _at_most(name: str, value: float, most: float | None, unit: str) -> Check:
    if most is None:
        return Check(name, amount(value, unit))
    return Check(name, amount(value, unit), f"at most {amount(most, unit)}", value <= most)
