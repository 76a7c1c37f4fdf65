"""Today's vision on the recorded pixels, and today's controller on the recorded inputs, against what was recorded."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from cranepilot.controller.planners.planner import MakePlanner
from cranepilot.controller.recording.contents import Look
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.rerun import Rerun, mismatches
from cranepilot.controller.recording.values import Json, plain
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.container import CORNER_NAMES
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.align import expected_holes, follow_holes
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.search import search_frames
from cranepilot.vision.lockholes.sighting import Observation

_TOLERANCE_PX = 1e-3  # another processor rounds differently


class Difference(NamedTuple):
    tick: int
    time_s: float
    part: str
    field: str
    recorded: Json
    today: Json


@dataclass
class Findings:
    differences: int = 0  # ticks with any
    looks: int = 0  # that vision did again
    compared: int = 0  # ticks of the controller
    lead_in: int = 0  # ticks that went by what the pilot had seen before the file began
    unchecked: int = 0  # ticks after a gap
    first: dict[tuple[str, str], Difference] = field(default_factory=dict)  # by part and field, in order of time
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # of ticks, likewise


def check(
    recording: Recording,
    networks: Networks,
    make_planner: MakePlanner,
    settings: PilotSettings | None = None,
    on_tick: Callable[[int], None] = lambda _: None,
) -> Findings:
    findings, geometry = Findings(), cache(partial(HoleGeometry, recording.rig))
    rerun = Rerun(recording.rig, settings or recording.settings, make_planner, recording.tick_schema)
    for index, moment in enumerate(recording):
        found, stepped = {}, rerun.step(moment.tick, moment.mark)
        if stepped is None:
            findings.unchecked += 1
        elif moment.mark.lead_in:
            findings.lead_in += 1
        else:
            findings.compared += 1
            found = {("controller", name): values for name, *values in stepped}
        for look, frames in moment.looks:
            today = look_again(geometry(look.size_ft), networks, look, frames)
            changes = mismatches(_by_view(look.observation), _by_view(today), _TOLERANCE_PX)
            found |= {("vision", name): values for name, *values in changes}
            findings.looks += 1
        findings.differences += bool(found)
        findings.counts.update(found.keys())
        for key, values in found.items():
            findings.first.setdefault(key, Difference(index, moment.tick.time_s, *key, *values))
        on_tick(index + 1)
    return findings


def look_again(geometry: HoleGeometry, networks: Networks, look: Look, frames: Sequence[Frame]) -> Observation:
    """At the same holes as then, since only their pixels were kept."""
    if not look.expected:
        target = search_frames(geometry, networks, frames, look.least_depth_m)
        return Observation(reason=target) if isinstance(target, str) else Observation(target.sightings)
    poses = {camera: pose for camera, _, pose in look.expected}
    shown = expected_holes(geometry, [(frame, poses[frame.camera]) for frame in frames])
    holes = {hole[:2]: shown[hole[:2]] for hole in look.expected if hole[:2] in shown}
    rims = follow_holes(geometry, networks, holes)
    return Observation(tuple(rim.sighting(*view, holes[view].frame.time_s) for view, rim in rims.items()))


def _by_view(observation: Observation) -> Json:
    views = {f"{seen.camera}.{CORNER_NAMES[seen.corner]}": seen for seen in observation.sightings}
    return plain({"reason": observation.reason} | views)
