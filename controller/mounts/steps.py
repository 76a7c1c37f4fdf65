"""The steps that a person drives for a calibration, each ticked off by what the PLC and the cameras showed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.mounts.drives import dead_band_share, lag_s
from cranepilot.controller.mounts.log import DRIVES, GANTRY, HOIST, SKEW, TROLLEY, Log, Readings
from cranepilot.controller.tick import Inputs
from cranepilot.core.container import HOLE_SPACING_ALONG_M
from cranepilot.hal.messages import ALL_PINS, Locks
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.rig import Rig

LANDINGS = 5
LONGEST_SESSION_S = 3600.0
JOG_HEIGHTS_M = {"jog_low": (0.6, 1.6), "jog_high": (2.3, 4.0)}
PROMPTS = {
    "land": "Land on any container by hand. Leave the twistlocks open, and keep to this container",
    "hoist": "Hoist to 3 m and lower to 0.5 m slowly, then do it again at over half speed",
    "jog_low": "At 1 m, jog each drive both ways, by 0.2 m or 1°. Let go of the lever sharply, and pause after each",
    "jog_high": "At 3 m, do the same jogs",
    "landings": "Land five times, from different sides. After each, hoist straight up to 0.5 m without a pause",
    "ease": "At 1 m, set each drive crawling in turn, and ease its lever back to neutral over 3 s. Ctrl-C skips this",
}
_TRAVEL = (0.1, 0.1, 0.4, math.radians(0.5))  # in sight of every camera, for a jog or a hoist to count
_FAST_SHARE = 0.35  # of the hoist's top speed
_UNSEEN_S, _BLIND_S = 0.6, 5.0
_SAME_BOX_M = 1.2
_CLEAR_M = 0.4
_EASING_READINGS, _AT_REST_SHARE = 100, 0.01


class Move(NamedTuple):
    """One part of a step."""

    step: str
    drive: int = HOIST
    sign: int = 0
    fast: bool = False

    @property
    def words(self) -> str:
        if self.step == "hoist":
            return f"{'up' if self.sign > 0 else 'down'} {'fast' if self.fast else 'slowly'}"
        return DRIVES[self.drive] + ("", " +", " -")[self.sign]


@dataclass(frozen=True)
class Progress:
    step: str  # the first that is unfinished; empty when all are
    left: str  # what remains of it
    hindrance: str  # why nothing counts at the moment


class Checklist:
    """Steps but the last count in any order, once the first landing has shown where the container is."""

    def __init__(self, rig: Rig, crane: Crane, skew: bool) -> None:
        self._rig, self._crane, self.skew = rig, crane, skew
        swaying = (GANTRY, TROLLEY, SKEW) if skew else (GANTRY, TROLLEY)
        self.moves = [
            *(Move("hoist", HOIST, sign, fast) for fast in (False, True) for sign in (1, -1)),
            *(Move(step, drive, sign) for step in JOG_HEIGHTS_M for drive in swaying for sign in (1, -1)),
            *(Move("ease", drive) for drive in sorted((*swaying, HOIST))),
        ]
        self.size_ft = self.landings = 0  # the first landing counts too
        self.height_m: float | None = None  # above the container, once it has been landed on
        self.dead_band_shares: dict[int, float] = {}
        self._travel = defaultdict[Move, float](float)
        self._readings, self._sightings = Readings(), list[Sighting]()
        self._seen_s = dict.fromkeys(rig, -math.inf)
        self._seat: tuple[float, ...] | None = None
        self._seated = False
        self._hindrance = "the PLC has not been heard"

    @property
    def log(self) -> Log:
        """All that happened over the container that was landed on."""
        readings = [reading for reading in self._readings if self._is_over_the_box(reading.positions)]
        times_s = np.array([reading.time_s for reading in readings])
        after = np.searchsorted(times_s, [seen.time_s for seen in self._sightings]).clip(1, len(times_s) - 1)
        heard = times_s[after] - times_s[after - 1] < _UNSEEN_S
        sightings = [
            seen
            for seen, kept in zip(self._sightings, heard, strict=True)
            if kept and times_s[0] + _UNSEEN_S < seen.time_s < times_s[-1]
        ]
        return Log.of(self.size_ft, sightings, readings)

    @property
    def progress(self) -> Progress:
        step, left = next(iter(self.unfinished.items()), ("", ""))
        return Progress(step, left, self._hindrance if step else "")

    @property
    def unfinished(self) -> dict[str, str]:
        """Each such step, with what remains of it."""
        left = {step: ", ".join(move.words for move in self.moves_left(step)) for step in PROMPTS}
        left["land"] = "" if self._seat else "all four landed pins"
        left["landings"] = f"{more} more" if (more := min(LANDINGS, LANDINGS + 1 - self.landings)) > 0 else ""
        return {step: what for step, what in left.items() if what}

    @property
    def blind_cameras(self) -> list[str]:
        """Those that have seen no hole of late, though another has."""
        return [name for name, seen_s in self._seen_s.items() if max(self._seen_s.values()) - seen_s > _BLIND_S]

    def moves_left(self, step: str) -> Iterator[Move]:
        return (move for move in self.moves if move.step == step and self._travel[move] < _TRAVEL[move.drive])

    def note(self, inputs: Inputs) -> None:
        self._hindrance = self._unusable(inputs)
        if self._hindrance or not inputs.status:
            return
        self.size_ft = inputs.status.message.size_ft
        self._sightings += (sightings := [seen for seen in inputs.observation.sightings if seen.camera in self._rig])
        self._seen_s |= {seen.camera: inputs.time_s for seen in sightings}
        if not self._readings.add(inputs):
            return
        *_, before, now = [self._readings[-1], *self._readings[-2:]]
        if now.pins == ALL_PINS and not self._seat:
            self._seat = tuple(now.positions)
        if not self._seat:
            return
        self.height_m = height_m = abs(now.positions[HOIST] - self._seat[HOIST])
        if not self._is_over_the_box(now.positions):
            self._hindrance, self._seated = "the spreader has left the container that it first landed on", False
            return
        self._seated |= now.pins == ALL_PINS
        if now.pins or height_m < _CLEAR_M:
            return
        if len(self._readings) % 10 == 0:
            self._count_easing()  # which needs no camera
        if blind := [name for name, seen_s in self._seen_s.items() if inputs.time_s - seen_s > _UNSEEN_S]:
            self._hindrance = inputs.camera_problem or f"no lockhole is in sight of {', '.join(blind)}"
            return
        self.landings, self._seated = self.landings + self._seated, False
        if 0 < (step_s := now.time_s - before.time_s) < _UNSEEN_S:
            self._count(np.subtract(now.positions, before.positions).tolist(), step_s, height_m)

    def _count(self, travels: list[float], step_s: float, height_m: float) -> None:
        fast = abs(travels[HOIST]) / step_s > _FAST_SHARE * self._crane.hoist_mps
        for drive, travel in enumerate(travels):
            steps = [step for step, (low_m, high_m) in JOG_HEIGHTS_M.items() if low_m < height_m < high_m]
            for step in ["hoist"] if drive == HOIST else steps:
                # An encoder that flickers at rest goes nowhere.
                if abs(travel) / step_s > 0.02 * self._crane.top_speeds[drive]:
                    self._travel[Move(step, drive, 1 if travel > 0 else -1, fast and drive == HOIST)] += abs(travel)

    def _count_easing(self) -> None:
        """Only when it is asked for, and one drive at a time: steering also has levers that ease and are let go."""
        if self.progress.step != "ease":
            return
        log, crane, recent = Log.of(self.size_ft, (), self._readings), self._crane, slice(-_EASING_READINGS, None)
        moving = np.abs(log.speeds[recent]) > _AT_REST_SHARE * np.array(crane.top_speeds)
        for move in list(self.moves_left("ease")):
            drive = move.drive
            lag = lag_s(log.times_s, log.speeds[:, drive], crane.top_accelerations[drive]) or crane.drive_lag_s
            alone = np.where(np.delete(moving, drive, axis=1).any(axis=1), 0.0, log.speeds[recent, drive])
            if (band := dead_band_share(log.times_s[recent], alone, crane.top_speeds[drive], lag)) is not None:
                self._travel[move], self.dead_band_shares[drive] = math.inf, band

    def _unusable(self, inputs: Inputs) -> str:
        if not inputs.status:
            return f"the PLC is silent ({inputs.link_problem})" if inputs.link_problem else "the PLC is silent"
        status = inputs.status.message
        if status.size_ft not in HOLE_SPACING_ALONG_M:
            return f"the PLC reports a spreader of {status.size_ft} ft"
        if self._seat and status.size_ft != self.size_ft:
            return f"the spreader is no longer set to {self.size_ft} ft"
        if status.rope_m < 1:
            return "the PLC reports no rope length; calibrating needs the drives' positions and the landed pins"
        return "the twistlocks are locked" if status.locks is Locks.LOCKED else ""

    def _is_over_the_box(self, positions: Sequence[float]) -> bool:
        return self._seat is not None and math.dist(positions[:HOIST], self._seat[:HOIST]) < _SAME_BOX_M
