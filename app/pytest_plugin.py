"""The `cranepilot_campaign` fixture. pytest loads this in every project, so it imports nothing until it is used."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from cranepilot.sim.campaign.trial import Trial


@pytest.fixture
def cranepilot_campaign() -> Callable[..., "Trial"]:
    """Run a campaign, with the command's options as keywords. The test fails if the campaign does."""
    from cranepilot.app.reports.files import reporting
    from cranepilot.app.reports.text import summary_text
    from cranepilot.sim.campaign.campaign import Campaign
    from cranepilot.sim.campaign.trial import Trial

    def run(
        scenario: str | Path,
        *,
        runs: int | None = None,
        seed: int | None = None,
        against: str | Path | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        junit: str | Path | None = None,
        report: str | Path | None = None,
        **options: Any,
    ) -> Trial:
        trial = Trial(Campaign(str(scenario), **options), runs, seed, _path(against))
        with reporting(trial, _path(junit), _path(report)):
            trial.run(jobs, scheduler)
        if not trial.passed:
            pytest.fail(summary_text(trial), pytrace=False)
        return trial

    return run


def _path(given: str | Path | None) -> Path | None:
    return None if given is None else Path(given)
