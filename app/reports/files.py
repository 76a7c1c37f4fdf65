"""The report files that a user asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from cranepilot.app.reports.junit import junit_xml
from cranepilot.app.reports.page import html_page
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.sim.campaign.trial import Trial


@contextmanager
def reporting(trial: Trial, junit: Path | None, report: Path | None) -> Iterator[None]:
    """Check the places first; afterwards, however the block ends, report whatever moves have finished."""
    wanted = [(path, render) for path, render in ((junit, junit_xml), (report, html_page)) if path]
    campaign = trial.campaign
    taken = {Path(path).resolve() for path in (campaign.name, campaign.scenario.rig, trial.against) if path}
    for path, _ in wanted:
        if path.resolve() in taken or path.is_dir():
            raise InputError(f"{path}: it is a folder, or a file that this campaign already uses; choose another name")
        taken.add(path.resolve())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise InputError(f"{path}: cannot write it: {error.strerror}; choose another place") from error
    try:
        yield
    finally:
        for path, render in wanted if trial.finished else []:
            with replacing(path) as scratch:
                scratch.write_text(render(trial), encoding="utf-8", errors="replace")
