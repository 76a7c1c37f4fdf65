"""The report files that a user asked for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cranepilot.app.reports.junit import junit_xml
from cranepilot.app.reports.page import html_page
from cranepilot.core.files import check_writable, replacing
from cranepilot.sim.campaign.trial import Trial


@contextmanager
def reporting(trial: Trial, junit: Path | None, report: Path | None) -> Iterator[None]:
    """Check the places first; afterwards, however the block ends, report whatever moves have finished."""
    page: Callable[[Trial], str] = partial(html_page, folder=report.parent if report else Path())
    wanted = [(path, render) for path, render in ((junit, junit_xml), (report, page)) if path]
    campaign = trial.campaign
    inputs = [path for path in (campaign.name, campaign.scenario.rig, trial.against) if path]
    check_writable([path for path, _ in wanted], inputs)
    try:
        yield
    finally:
        for path, render in wanted if trial.finished else []:
            with replacing(path) as scratch:
                scratch.write_text(render(trial), encoding="utf-8", errors="replace")
