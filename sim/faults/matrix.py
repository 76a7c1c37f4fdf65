"""Every fault in every state. `python -m cranepilot.sim.faults.matrix` prints a table of docs/figures.md."""

import argparse
import random
import sys
from functools import cache
from typing import NamedTuple

from cranepilot.controller.settings import PilotSettings
from cranepilot.sim.faults.stop import STOP_LIMITS_MS
from cranepilot.sim.faults.table import FAULTS, Fault
from cranepilot.sim.move import MoveResult, run_move
from cranepilot.sim.scenario import BUILT_IN, Scenario
from cranepilot.sim.sensors import SENSORS, modelled_sensors
from cranepilot.vision.rig import load_rig

# These outlast the time-outs and then clear, so that a restart would show.
_LASTING_S = {"link": 1.0, "controller": 1.0, "camera": 6.0}
_PHASES_S = (0.0, 0.02, 0.04, 0.06, 0.08)  # scans and ticks come round together every 0.1 s
_PICK, _STACK, _LIFT = BUILT_IN["pick"], BUILT_IN["stack"], Scenario(job="lift")
_BLINDED = Scenario(black_cameras=tuple(load_rig(_PICK.rig)), black_from_s=3)
_MISSING = Scenario(mount_shift_mm=(0, 40, 0), pilot=PilotSettings(mode="auto", attempts=1))


class Stage(NamedTuple):
    scenario: Scenario  # the shortest that goes through the state
    state: str
    after_s: float = 0.0
    uses_cameras: bool = False


STAGES = {
    "idle": Stage(_PICK, "idle"),
    "acquire": Stage(_PICK, "acquire", 0.0, True),
    "align": Stage(_PICK, "align", 0.0, True),
    "descend": Stage(_PICK, "descend", 1.0, True),
    "land": Stage(_PICK, "land", 0.3),
    "lock": Stage(_PICK, "lock", 0.5),
    "done": Stage(_PICK, "done"),
    "hold": Stage(_BLINDED, "hold", 0.2, True),
    "retreat": Stage(_MISSING, "retreat", 0.5),
    "fault": Stage(_BLINDED, "fault"),
    "trial": Stage(_LIFT, "trial", 1.0),
    "hoist": Stage(_LIFT, "hoist", 1.0),
    "travel": Stage(BUILT_IN["cycle"], "travel", 2.0),
    "box-descend": Stage(_STACK, "descend", 0.3, True),
    "box-land": Stage(_STACK, "land", 0.1),
    "unlock": Stage(_STACK, "unlock", 0.5),
}


class Cell(NamedTuple):
    move: MoveResult
    text: str
    passed: bool


def try_cell(name: str, column: str, seed: int = 0, sensor: str = "model") -> Cell:
    stage, part = STAGES[column], FAULTS[name].part
    phase_s = random.Random(f"{name} {column} {seed}").choice(_PHASES_S) if stage.after_s else 0.0
    fault = Fault(name=name, state=stage.state, after_s=stage.after_s + phase_s, for_s=_LASTING_S.get(part))
    move = run_move(stage.scenario.model_copy(update={"faults": (fault,)}), seed, SENSORS[sensor])
    if move.outcome == "unsafe" or not (move.outcome == "done" or move.reason):
        return Cell(move, "UNSAFE" if move.outcome == "unsafe" else "NO REASON", False)
    if column != "idle" and stage.state not in move.states:
        return Cell(move, "NOT REACHED", False)
    # What the cameras miss in idle, they go on missing in acquire.
    if part == "camera" and not stage.uses_cameras and column != "idle":
        return Cell(move, "unused", True)
    healthy = _healthy(stage.scenario, seed)
    paused = "hold" in move.states and "hold" not in healthy.states
    if (move.outcome, move.reason) == (healthy.outcome, healthy.reason) and not paused:
        return Cell(move, "·", True)
    if move.stop_ms is None or part == "spreader":
        return Cell(move, move.outcome, True)
    return Cell(move, str(move.stop_ms), move.stop_ms <= STOP_LIMITS_MS[part])


@cache
def _healthy(scenario: Scenario, seed: int) -> MoveResult:
    return run_move(scenario, seed, modelled_sensors)


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Inject every fault in every state, and time each stop.")
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=FAULTS, metavar="NAME")
    parser.add_argument("--states", nargs="+", choices=STAGES, default=STAGES, metavar="STATE")
    parser.add_argument("--sensor", choices=SENSORS, default="model")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    options, passed = parser.parse_args(words), True
    if options.seed < 0:
        parser.error(f"--seed: {options.seed} is negative; give 0 or more")
    print("| Fault |", " | ".join(options.states), "|\n|" + " --- |" * (1 + len(options.states)))
    for name in options.faults:
        cells = [try_cell(name, column, options.seed, options.sensor) for column in options.states]
        for column, (move, text, _) in zip(options.states, cells, strict=True):
            print(f"{name} in {column}: {text}, {move.outcome}. {move.reason}", file=sys.stderr)
        print(f"| `{name}` |", " | ".join(cell.text if cell.passed else f"**{cell.text}**" for cell in cells), "|")
        passed &= all(cell.passed for cell in cells)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
