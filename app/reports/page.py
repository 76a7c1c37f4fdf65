"""One HTML page that holds everything it shows."""

import math
import os
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

from cranepilot.app.reports.charts import TOLERANCE_MM, charts
from cranepilot.app.reports.templates import html_templates
from cranepilot.app.reports.text import wind_text
from cranepilot.sim.campaign.figures import Figures, amount, done_first_time
from cranepilot.sim.campaign.scenario_text import commented_toml
from cranepilot.sim.campaign.trial import Trial
from cranepilot.sim.move import MoveResult

_BAND_MPS = 5


def html_page(trial: Trial, folder: Path = Path()) -> str:
    """`folder` is where the page will lie, so that its links survive when both are moved."""
    templates = html_templates()
    templates.filters.update(amount=amount, kind=_kind)
    return templates.get_template("page.html").render(
        trial=trial,
        campaign=trial.campaign,
        wind=wind_text(trial),
        bands=_wind_bands(trial),
        charts=charts(trial),
        links={seed: quote(os.fsencode(os.path.relpath(path, folder))) for seed, path in trial.recordings.items()},
        tolerance_mm=TOLERANCE_MM,
        settings=commented_toml(trial.campaign.scenario, "The scenario as it was run"),
    )


def _kind(move: MoveResult) -> str:
    return "retried" if move.outcome == "done" and not done_first_time(move) else move.outcome


def _wind_bands(trial: Trial) -> dict[str, Figures]:
    by_top_mps = defaultdict[int, list[MoveResult]](list)
    for move in trial.moves:
        wind_mps = trial.campaign.scenario.wind_for(move.seed)
        by_top_mps[_BAND_MPS * max(1, math.ceil(wind_mps / _BAND_MPS))].append(move)
    return {f"{top - _BAND_MPS} to {top}": Figures(by_top_mps[top]) for top in sorted(by_top_mps)}
