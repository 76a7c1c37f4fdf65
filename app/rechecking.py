"""What `cranepilot replay --check` tells. Unlike a summary, it loads the controller and the networks."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cranepilot.app.replaying import Report, facts, shown
from cranepilot.controller.planners import PLANNERS
from cranepilot.controller.planners.planner import MakePlanner
from cranepilot.controller.recording.contents import model_hashes
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.replay import check
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.errors import InputError
from cranepilot.sim.campaign.user_code import UserCode, UserPlanner
from cranepilot.vision.device import on_cpu
from cranepilot.vision.lockholes.networks import Networks

_MOST_LINES = 12


@on_cpu()
def checked(
    recording: Recording,
    networks: Networks,
    controller: str | None,
    settings: PilotSettings | None,
    on_tick: Callable[[int], None],
) -> Report:
    found = check(recording, networks, _planner(recording, controller), settings, on_tick)
    then = recording.header.models
    now = model_hashes(networks) if then else {}
    changed = {job: {"recorded": then[job], "today": now.get(job, "")} for job in then if then[job] != now.get(job)}
    row, title = facts(recording)
    row |= {
        "differences": found.differences,
        "looks": found.looks,
        "compared_ticks": found.compared,
        "lead_in_ticks": found.lead_in,
        "unchecked_ticks": found.unchecked,
        "changed_models": changed,
        "fields": [first._asdict() | {"ticks": found.counts[key]} for key, first in found.first.items()],
    }
    lines = [title, f"Vision: {found.looks} looks done again" if found.looks else "Vision: no pixels were recorded"]
    lines += [
        f"  The {job} network has changed, from {then[job]:.12} to {now.get(job, ''):.12}; --models gives another"
        for job in changed
    ]
    lines.append(f"Controller: {found.compared} ticks compared")
    if found.lead_in:
        lines.append(f"  {found.lead_in} more only led in: their pilot was older than the file")
    if found.unchecked:
        lines.append(f"  {found.unchecked} could not be checked, as ticks before them are missing")
    for key, (index, time_s, part, field, recorded, today) in list(found.first.items())[:_MOST_LINES]:
        values = f"recorded {json.dumps(recorded):.70}, today {json.dumps(today):.70}"
        place = f"Tick {index}, {time_s - recording.times_s[0]:.2f} s"
        lines.append(f"{place}: {part} {field}: {values} (ticks that differ: {found.counts[key]})")
    if len(found.first) > _MOST_LINES:
        lines.append(f"{len(found.first) - _MOST_LINES} more fields differ; --json lists them all")
    lines.append(f"Differences in {found.differences} ticks" if found.differences else "No differences")
    return row, shown(lines)


def _planner(recording: Recording, controller: str | None) -> MakePlanner:
    """Only the command line can name code to import."""
    if planner := PLANNERS.get(controller or recording.header.planner):
        return planner
    if not controller:
        raise InputError(f"{recording.path}: a planner of your own made it; name that with --controller MODULE:FACTORY")
    if ":" not in controller:
        raise InputError(f"--controller {controller}: give {', '.join(PLANNERS)} or MODULE:FACTORY")
    return partial(UserPlanner, UserCode(controller, Path.cwd()))
