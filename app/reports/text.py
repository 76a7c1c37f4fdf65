"""A campaign in plain words."""

import shlex

from cranepilot.app.words import move_text
from cranepilot.sim.campaign.checks import Check
from cranepilot.sim.campaign.trial import Trial

_MOST_FAILURES = 5


def wind_text(trial: Trial) -> str:
    wind = trial.campaign.scenario.wind_mps
    return f"{wind[0]:g} to {wind[1]:g} m/s" if isinstance(wind, tuple) else f"{wind:g} m/s"


def check_text(check: Check) -> str:
    return f"{check.found}; wanted {check.wanted}" if check.wanted else check.found


def summary_text(trial: Trial) -> str:
    campaign, checks, failures = trial.campaign, trial.checks, trial.failures
    lines = []
    for move in failures[:_MOST_FAILURES]:
        lines += [move_text(move), f"    {campaign.command(move.seed)}"]
        if path := trial.recordings.get(move.seed):
            lines.append(f"    cranepilot replay {shlex.quote(str(path))}")
    if len(failures) > _MOST_FAILURES:
        lines.append(f"{len(failures) - _MOST_FAILURES} more were not done; --report lists them all.")
    width = max(len(check.name) for check in checks)
    for check in checks:
        mark = "FAIL" if not check.passed else "ok" if check.wanted else ""
        lines.append(f"{mark:<6}{check.name:<{width}}  {check_text(check)}")
    verdict = "Passed" if trial.passed else "Failed"
    lines.append(
        f"{verdict}: {campaign.name}, wind {wind_text(trial)}, {campaign.controller}, sensor {campaign.sensor}"
    )
    return "\n".join(lines)
