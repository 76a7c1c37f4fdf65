"""A campaign's figures against what is asked of them."""

from typing import NamedTuple

from cranepilot.sim.campaign.figures import Figures, Rate, amount
from cranepilot.sim.campaign.thresholds import Thresholds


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


def _at_least(name: str, rate: Rate, least_percent: float | None) -> Check:
    if least_percent is None:
        return Check(name, str(rate))
    return Check(name, str(rate), f"at least {least_percent:g}%", rate.percent >= least_percent)


def _at_most(name: str, value: float, most: float | None, unit: str) -> Check:
    if most is None:
        return Check(name, amount(value, unit))
    return Check(name, amount(value, unit), f"at most {amount(most, unit)}", value <= most)
