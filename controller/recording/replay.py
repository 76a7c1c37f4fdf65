"""Today's vision on the recorded pixels, and today's controller on the recorded inputs, against what was recorded."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import NamedTuple

from cranepilot.controller.pilot import Pilot
from cranepilot.controller.planners.planner import MakePlanner
from cranepilot.controller.recording.contents import Look, Start, begins_anew, is_shutting_down
from cranepilot.controller.recording.reader import Moment, Recording
from cranepilot.controller.recording.values import Json, plain
from cranepilot.controller.service import Service
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Tick
from cranepilot.core.container import CORNER_NAMES
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.align import expected_holes, follow_holes
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.search import search_frames
from cranepilot.vision.lockholes.sighting import Observation

# Another processor rounds differently. The first is in SI units, and the second in pixels or their squares.
_CONTROLLER_TOLERANCE, _VISION_TOLERANCE = 1e-6, 1e-3
_RELATIVE_TOLERANCE = {"area_px2": 1e-4}

Mismatch = tuple[str, Json, Json]  # a field, as recorded and today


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
    lead_in: int = 0  # ticks in which a fresh pilot caught up
    unchecked: int = 0  # ticks that no fresh pilot can reach, as after a gap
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
    controller = _Controller(recording, settings or recording.settings, make_planner, findings)
    for index, moment in enumerate(recording):
        found = {("controller", name): values for name, *values in controller.step(moment)}
        for look, frames in moment.looks:
            today = look_again(geometry(look.size_ft), networks, look, frames)
            mismatches = _mismatches("", _by_view(look.observation), _by_view(today), _VISION_TOLERANCE)
            found |= {("vision", name): values for name, *values in mismatches}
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


class _Controller:
    def __init__(
        self, recording: Recording, settings: PilotSettings, make_planner: MakePlanner, findings: Findings
    ) -> None:
        self._parts, self._schema = (recording.rig, settings, make_planner), recording.tick_schema
        self._findings = findings
        self._pilot: Pilot | Service | None = None
        self._before: Tick | None = None

    def step(self, moment: Moment) -> Iterator[Mismatch]:
        tick, mark, start = moment.tick, moment.mark, moment.mark.start
        if mark.lost_ticks:
            self._pilot = None
        elif not (start or self._pilot) and self._before and begins_anew(self._before, tick):
            start = Start.RELEASED_SERVICE
        if start is Start.PILOT:
            self._pilot = Pilot(*self._parts)
        elif start:
            self._pilot = Service(*self._parts, released=start is Start.RELEASED_SERVICE)
        self._before = tick
        if not self._pilot:
            self._findings.unchecked += 1
            return
        if isinstance(self._pilot, Service) and is_shutting_down(tick):
            self._pilot.stop()
        today = self._pilot.step(tick.inputs)
        if mark.lead_in:
            self._findings.lead_in += 1
            return
        self._findings.compared += 1
        yield from _mismatches("", self._outputs(tick), self._outputs(today), _CONTROLLER_TOLERANCE)

    def _outputs(self, tick: Tick) -> Json:
        outputs = plain(tick, _digest)
        del outputs["inputs"]
        return _known(outputs, self._schema)


@lru_cache(4)
def _digest(photograph: bytes) -> str:
    return hashlib.sha256(photograph).hexdigest()


def _known(value: Json, schema: Json) -> Json:
    """Without the fields that have been added since the recording was made."""
    if isinstance(value, dict) and (properties := schema.get("properties")):
        return {name: _known(part, properties[name]) for name, part in value.items() if name in properties}
    if isinstance(value, list):
        return [_known(part, schema.get("items", {})) for part in value]
    return value


def _by_view(observation: Observation) -> Json:
    views = {f"{seen.camera}.{CORNER_NAMES[seen.corner]}": seen for seen in observation.sightings}
    return plain({"reason": observation.reason} | views)


def _mismatches(name: str, recorded: Json, today: Json, tolerance: float) -> Iterator[Mismatch]:
    if recorded == today:
        return
    if isinstance(recorded, dict) and isinstance(today, dict):
        for key in recorded | today:
            yield from _mismatches(f"{name}.{key}" if name else key, recorded.get(key), today.get(key), tolerance)
    elif isinstance(recorded, list) and isinstance(today, list) and len(recorded) == len(today):
        for index, pair in enumerate(zip(recorded, today, strict=True)):
            yield from _mismatches(f"{name}[{index}]", *pair, tolerance)
    elif isinstance(recorded, int | float) and isinstance(today, int | float):
        if abs(recorded - today) > tolerance + abs(recorded) * _RELATIVE_TOLERANCE.get(name.rpartition(".")[2], 0):
            yield name, recorded, today
    else:
        yield name, recorded, today
