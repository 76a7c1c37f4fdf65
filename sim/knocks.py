"""The trials behind the rig watch's figures: `python -m cranepilot.sim.knocks tilts|sound model|cameras SEED`."""

import itertools
import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cranepilot.controller.mounts.watch import RigWatch
from cranepilot.sim.driver import DriverSettings
from cranepilot.sim.move import MoveResult, run_move
from cranepilot.sim.rehearsal import moved
from cranepilot.sim.scenario import BUILT_IN, Scenario
from cranepilot.sim.sensors import SENSORS, MakeSensors
from cranepilot.sim.setup import Setup
from cranepilot.vision.rig import Rig

_MOVES = 3
_UNREPORTED = DriverSettings(enabled=True, plc_reports=False)
_SOUND: list[tuple[str, Mapping[str, object]]] = [
    *(("pick", {"wind_mps": wind_mps}) for wind_mps in (0.0, 5.0, 10.0, 15.0)),
    *(("pick", {"wind_mps": 5.0, "rig": rig}) for rig in ("diagonal", "stereo")),
    *((name, {"wind_mps": 5.0}) for name in ("ip-cameras", "old-drives", "tilted", "wagon", "slewed")),
    ("advisory", {}),
    ("advisory", {"driver": _UNREPORTED}),
]


def watched_moves(
    scenario: Scenario, seed: int, make_sensors: MakeSensors, true_rig: Rig
) -> Iterator[tuple[MoveResult, list[str]]]:
    """Three moves of one crane under one watch, each with the alarms that stand after it."""
    watch = RigWatch(Setup.draw(scenario, seed).rig, scenario.pilot)
    for each in range(seed, seed + _MOVES):
        # A camera's stream stays as it is from move to move.
        setup = replace(Setup.draw(scenario, each), true_rig=true_rig, stream_rng=np.random.default_rng(seed))
        move = run_move(scenario, each, make_sensors, setup=setup, watch=watch)
        yield move, [alarm.text for alarm in watch.alarms()]


def tilts(make_sensors: MakeSensors, seeds: Iterator[int]) -> None:
    """Each camera of `corners`, by 1° about each of its axes, in still air and in 5 m/s by turns."""
    cameras = Setup.draw(Scenario(), 0).rig
    for axis, name, seed in ((*each, next(seeds)) for each in itertools.product(range(3), cameras)):
        scenario = Scenario(wind_mps=5.0 * (seed % 2))
        true_rig, sign = Setup.draw(scenario, seed).true_rig, np.random.default_rng(seed).choice([-1, 1])
        true_rig[name] = moved(true_rig[name], np.zeros(3), sign * math.radians(1) * np.eye(3)[axis])
        _tell(f"{name} about {'xyz'[axis]}", list(watched_moves(scenario, seed, make_sensors, true_rig)))


def sound(make_sensors: MakeSensors, seeds: Iterator[int]) -> None:
    for (name, changes), seed in zip(_SOUND, seeds, strict=False):
        scenario = BUILT_IN[name].model_copy(update=changes)
        true_rig = Setup.draw(scenario, seed).true_rig
        _tell(f"{name} {changes}", list(watched_moves(scenario, seed, make_sensors, true_rig)))


def _tell(trial: str, moves: list[tuple[MoveResult, list[str]]]) -> None:
    ends = ", ".join(f"{move.outcome} {move.touchdown_error_mm} mm" for move, _ in moves)
    alarms = {alarm: number for number, (_, told) in reversed(list(enumerate(moves, 1))) for alarm in told}
    told = "; ".join(f"move {number}: {alarm}" for alarm, number in alarms.items())
    print(f"seed {moves[0][0].seed}, {trial}: {ends}; {told or 'no alarm'}", flush=True)


if __name__ == "__main__":
    trials, sensor, first = sys.argv[1:]
    {"tilts": tilts, "sound": sound}[trials](SENSORS[sensor], itertools.count(int(first), _MOVES))
