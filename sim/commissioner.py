"""A person on the levers who does what `calibrate mount` prompts. Like a real one, they see the spreader itself."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cranepilot.controller.crane import GRAVITY_MPS2
from cranepilot.controller.mounts.log import HOIST
from cranepilot.controller.mounts.path import PLAY_M
from cranepilot.controller.mounts.steps import Checklist
from cranepilot.controller.planners.planner import SWAYING
from cranepilot.core.arrays import Floats
from cranepilot.core.container import half_spacings_m
from cranepilot.core.transforms import yaw_of
from cranepilot.hal.codec import Sender
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import ALL_PINS, Command, Status
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.plc import SCAN_S, Io, obey

Levers = Iterator[Floats]  # a set-point for each drive, scan after scan

_JOG_SPEEDS = (0.09, 0.09, 0.0, math.radians(0.5))
_JOG_S, _PAUSE_S, _EASE_S, _EASE_FROM_SHARE = 1.9, 1.3, 3.0, 0.07
_HOVER_M, _LANDING_MPS = 0.45, 0.18
_CALM_M, _PATIENCE_MPS = 0.003, 0.0005  # they drop once this near, and grow less fussy
_SETTLING = 0.8  # how fast they bring the spreader to rest, as a share of its swing's frequency


class Commissioner:
    """A `Plc`. Each landing is aimed at another place within the twistlocks' play."""

    def __init__(self, yard: Yard, checklist: Checklist, rng: np.random.Generator) -> None:
        self._yard, self._checklist, self._rng, self._crane = yard, checklist, rng, yard.site.crane
        self._sender, self._levers = Sender(Status), self._session()
        self._turns = checklist.skew
        self._axes = np.array([-1, -1, 1, 1] if yard.site.slewed else [1, 1, 1, 1])
        self._arms_m = np.array([1, 1, half_spacings_m(yard.site.size_ft)[0]])
        self._place, self._rate, self._push, self._owed = self._look(), np.zeros(3), np.zeros(3), np.zeros(3)

    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        place = self._look()
        rate = (place - self._place) / SCAN_S
        if io.time_s > 1.5 * SCAN_S:
            self._push += 0.5 * (np.clip((rate - self._rate) / SCAN_S, -0.5, 0.5) - self._push)
        self._place, self._rate = place, rate
        gantry, trolley, hoist, skew = (self._axes * next(self._levers)).tolist()
        obey(Command(gantry, trolley, hoist, skew * self._turns, drive=True), io.inputs, io)
        return self._sender.pack(io.inputs, io.time_s)

    def _session(self) -> Levers:
        while True:
            step = self._checklist.progress.step
            moves = list(self._checklist.moves_left(step))
            if step == "hoist":
                speed_mps = self._crane.hoist_mps * (0.7 if moves[0].fast else 0.28)
                for height_m in (3.0, 0.5):
                    yield from self._go(height_m, speed_mps)
            elif step in ("jog_low", "jog_high"):
                yield from self._go(1.0 if step == "jog_low" else 3.0)
                for move in moves:
                    yield from _held(move.drive, move.sign * _JOG_SPEEDS[move.drive], _JOG_S)
            elif step == "ease":
                yield from self._go(1.0)
                for move in moves:
                    crawl = _EASE_FROM_SHARE * self._crane.top_speeds[move.drive]
                    yield from _held(move.drive, crawl, 1.0, _EASE_S)
            elif step:
                yield from self._land()
            else:
                yield np.zeros(4)

    def _go(self, height_m: float, speed_mps: float = 0.6, aim: Floats | None = None) -> Levers:
        while abs(to_go_m := height_m - self._yard.gap_m) > 0.03:
            braking_mps = max(0.1, 0.7 * math.sqrt(2 * self._crane.hoist_mps2 * max(0, abs(to_go_m) - 0.1)))
            yield self._steadying(
                np.zeros(3) if aim is None else aim, math.copysign(min(speed_mps, braking_mps), to_go_m)
            )

    def _land(self) -> Levers:
        yard = self._yard
        aim = self._rng.uniform(-1, 1, 3) * [PLAY_M[0], PLAY_M[1], PLAY_M[1] / 2] / self._arms_m
        yield from self._go(_HOVER_M, aim=aim)
        began_s, steered = yard.time_s, 3 if self._turns else 2
        while True:
            miss_m = (np.abs(self._place - aim) + np.abs(self._rate) + np.abs(self._push)) * self._arms_m
            if miss_m[:steered].max() < _CALM_M + _PATIENCE_MPS * (yard.time_s - began_s):
                break
            yield self._steadying(aim, 0.0)
        while not yard.slack_rope:
            yield self._steadying(aim, -_LANDING_MPS) * ([0, 0, 1, 0] if yard.gap_m < 0.11 else 1)
        for _ in range(round((1.0 if yard.landed_pins == ALL_PINS else 0.3) / SCAN_S)):
            yield np.zeros(4)
        while yard.gap_m < _HOVER_M:
            yield np.array([0, 0, 0.3, 0])

    def _steadying(self, aim: Floats, hoist_mps: float) -> Floats:
        """All three poles of a pendulum under a drive, in one place."""
        crane, rope_m = self._crane, -self._yard.rigging.drives[HOIST].position
        radps = np.array(crane.sway_radps(rope_m, self._yard.site.size_ft))
        pole = _SETTLING * math.sqrt(GRAVITY_MPS2 / rope_m) / (1 + 2 * crane.command_delay_s)
        wanted = -(3 * pole * self._push + (3 * pole**2 - radps**2) * self._rate + pole**3 * (self._place - aim))
        wanted = wanted / radps**2 + self._owed
        # An old drive is nudged: what is too slow for it now is made up for later.
        bands = 1.3 * crane.dead_band_share * np.array(crane.top_speeds)[SWAYING]
        levers = np.array([0, 0, hoist_mps, 0.0])
        levers[SWAYING] = np.where(np.abs(wanted) < bands, 0, wanted)
        self._owed = wanted - levers[SWAYING]
        return levers

    def _look(self) -> Floats:
        """The spreader's x, y and yaw from the container's."""
        snapshot = self._yard.snapshot()
        spreader, box = snapshot.world_from_spreader, snapshot.containers[0].world_from_container
        return np.append(spreader[:2, 3] - box[:2, 3], yaw_of(spreader) - yaw_of(box))


def _held(drive: int, speed: float, for_s: float, eased_over_s: float = SCAN_S) -> Levers:
    """One lever, and then a pause."""
    for time_s in np.arange(0, for_s + eased_over_s + _PAUSE_S, SCAN_S):
        yield np.eye(4)[drive] * speed * np.clip(1 - (time_s - for_s) / eased_over_s, 0, 1)
