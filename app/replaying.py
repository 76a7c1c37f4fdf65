"""What `cranepilot replay` tells of a recording: a summary, and a check against today's code."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cranepilot.app.hud.settings import AS_DRAWN, Facing, HudSettings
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

Report = tuple[dict[str, object], str]  # a row, and the same for a person
_MOST_LINES = 12


def summary(recording: Recording) -> Report:
    states: list[str] = []
    lines, lost_ticks, blind, first_s = [], 0, 0, recording.times_s[0]
    for moment in recording:
        tick, said = moment.tick, []
        blind += moment.mark.lost_pixels
        if lost := moment.mark.lost_ticks:
            lost_ticks += lost
            said.append(f"({lost} ticks were not recorded)")
        if [state := tick.state.name.lower()] != states[-1:]:
            states.append(state)
            said.append(state)
        said += [f"  {notice.text}" for notice in tick.events]
        lines += [f"{tick.time_s - first_s:7.2f} s  {text}" for text in said]
    if blind:
        lines.append(f"The pixels of {blind} ticks were dropped, as the disk did not take them in time")
    row, title = _facts(recording)
    row |= {"differences": None, "states": states, "lost_ticks": lost_ticks, "ticks_with_lost_pixels": blind}
    return row, _shown([title, *lines])


def recorded_cab(recording: Recording, facing: Facing | None, port: int) -> HudSettings:
    """Facing as the operator did, which only a recording of `run` holds."""
    with recording.reading("in its settings"):
        hud = json.loads(recording.header.source or "{}").get("hud", {})
        facing = facing or hud.get("facing") or AS_DRAWN
        return HudSettings(facing=facing, cab_slews=hud.get("cab_slews", True), port=port)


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
    row, title = _facts(recording)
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
    return row, _shown(lines)


def _planner(recording: Recording, controller: str | None) -> MakePlanner:
    """Only the command line can name code to import."""
    if planner := PLANNERS.get(controller or recording.header.planner):
        return planner
    if not controller:
        raise InputError(f"{recording.path}: a planner of your own made it; name that with --controller MODULE:FACTORY")
    if ":" not in controller:
        raise InputError(f"--controller {controller}: give {', '.join(PLANNERS)} or MODULE:FACTORY")
    return partial(UserPlanner, UserCode(controller, Path.cwd()))


def _facts(recording: Recording) -> Report:
    first_s, last_s = recording.times_s[[0, -1]].tolist()
    began = recording.date(0).isoformat(timespec="seconds")
    version, mode, duration_s = recording.header.version, recording.settings.mode, round(last_s - first_s, 2)
    row = {"ticks": len(recording), "began": began, "duration_s": duration_s, "finished": recording.finished}
    text = f"{recording.path}: {len(recording)} ticks in {duration_s:.1f} s from {began}, {mode}, cranepilot {version}"
    return row | {"version": version}, text + ("" if recording.finished else "; it was cut short")


def _shown(lines: list[str]) -> str:
    """A file's text must not steer the terminal."""
    return "\n".join("".join(letter if letter.isprintable() else "\ufffd" for letter in line) for line in lines)
