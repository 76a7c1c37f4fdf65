"""A fresh pilot that is fed a recording's inputs, and how its ticks differ from the recorded ones."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache

from cranepilot.controller.pilot import Pilot
from cranepilot.controller.planners.planner import MakePlanner
from cranepilot.controller.recording.contents import Mark, Start, begins_anew, is_shutting_down
from cranepilot.controller.recording.values import Json, plain
from cranepilot.controller.service import Service
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Tick
from cranepilot.vision.rig import Rig

_TOLERANCE = 1e-6  # in SI units, since another processor rounds differently
_RELATIVE_TOLERANCES = {"area_px2": 1e-4}

Mismatch = tuple[str, Json, Json]  # a field, as recorded and today


class Rerun:
    def __init__(self, rig: Rig, settings: PilotSettings, make_planner: MakePlanner, schema: Json) -> None:
        """`schema` is that of the recorded ticks. Fields that have been added since are not compared."""
        self._parts, self._schema = (rig, settings, make_planner), schema
        self._pilot: Pilot | Service | None = None
        self._before: Tick | None = None

    def step(self, tick: Tick, mark: Mark) -> list[Mismatch] | None:
        """None where inputs are missing, until the next move."""
        start = mark.start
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
            return None
        if isinstance(self._pilot, Service) and is_shutting_down(tick):
            self._pilot.stop()
        return list(mismatches(self._outputs(tick), self._outputs(self._pilot.step(tick.inputs)), _TOLERANCE))

    def _outputs(self, tick: Tick) -> Json:
        outputs = plain(tick, _digest)
        del outputs["inputs"]
        return _known(outputs, self._schema)


def mismatches(recorded: Json, today: Json, tolerance: float, name: str = "") -> Iterator[Mismatch]:
    if recorded == today:
        return
    if isinstance(recorded, dict) and isinstance(today, dict):
        for key in recorded | today:
            yield from mismatches(recorded.get(key), today.get(key), tolerance, f"{name}.{key}" if name else key)
    elif isinstance(recorded, list) and isinstance(today, list) and len(recorded) == len(today):
        for index, (then, now) in enumerate(zip(recorded, today, strict=True)):
            yield from mismatches(then, now, tolerance, f"{name}[{index}]")
    elif isinstance(recorded, int | float) and isinstance(today, int | float):
        if abs(recorded - today) > tolerance + abs(recorded) * _RELATIVE_TOLERANCES.get(name.rpartition(".")[2], 0):
            yield name, recorded, today
    else:
        yield name, recorded, today


@lru_cache(4)
def _digest(photograph: bytes) -> str:
    return hashlib.sha256(photograph).hexdigest()


def _known(value: Json, schema: Json) -> Json:
    if isinstance(value, dict) and (properties := schema.get("properties")):
        return {name: _known(part, properties[name]) for name, part in value.items() if name in properties}
    if isinstance(value, list):
        return [_known(part, schema.get("items", {})) for part in value]
    return value
