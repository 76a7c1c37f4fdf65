"""Whether a campaign is worse than an earlier one on the same seeds, by more than luck explains."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pydantic import ConfigDict, NonNegativeFloat, NonNegativeInt
from scipy.special import bdtr

from cranepilot.core.errors import InputError
from cranepilot.core.files import TOO_DEEP, read_text
from cranepilot.core.settings import Settings, validate
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.campaign.checks import Check
from cranepilot.sim.campaign.figures import Scored, done, done_first_time, error_mm, time_s
from cranepilot.sim.move import MoveResult
from cranepilot.sim.referee import Outcome
from cranepilot.sim.scenario import BUILT_IN

# Each is a cost, and the least change in it that counts, so that a trifle on every seed is no regression.
_COSTS: dict[str, tuple[Callable[[Scored], float], float]] = {
    "Done": (lambda move: not done(move), 0),
    "Done at the first attempt": (lambda move: not done_first_time(move), 0),
    "Touchdown error": (error_mm, 0.5),
    "Time": (time_s, 0.5),
}
# The tests share a 1% chance of failing a change that is no worse.
_LEVEL = 0.01 / len(_COSTS)
FEWEST_SEEDS = math.ceil(-math.log2(_LEVEL))
_MOST_MB = 500


class BaseMove(Settings):
    """What a comparison needs of a row that `campaign --json` wrote."""

    model_config = ConfigDict(extra="ignore")

    seed: NonNegativeInt
    outcome: Outcome
    attempts: NonNegativeInt
    touchdown_error_mm: NonNegativeFloat | None
    duration_s: NonNegativeFloat
    scenario: str | None = None
    sensor: str | None = None
    wind_mps: float | None = None


def read_base(path: Path) -> dict[int, BaseMove]:
    moves: dict[int, BaseMove] = {}
    for number, line in enumerate(read_text(path, _MOST_MB).splitlines(), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            move = validate(BaseMove, json.loads(line), place)
        except RecursionError as error:
            raise InputError(f"{place}: {TOO_DEEP}") from error
        except ValueError as error:
            raise InputError(f"{place}: not a row of JSON; give the output of `campaign --json`") from error
        if move.seed in moves:
            raise InputError(f"{place}: seed {move.seed} appears twice; keep one campaign in a file")
        moves[move.seed] = move
    if not moves:
        raise InputError(f"{path}: it holds no moves; give the output of `campaign --json`")
    return moves


def require_pairs(base: Mapping[int, BaseMove], path: Path, campaign: Campaign, seeds: Sequence[int]) -> None:
    for seed in seeds:
        if seed not in base:
            raise InputError(f"{path}: it has no seed {seed}; leave out --seed and --runs to run the seeds that it has")
        for key, now in campaign.conditions(seed).items():
            then = getattr(base[seed], key)
            # A scenario file may be an edited copy, whose change is the very thing under test.
            if then not in (None, now) and (key != "scenario" or {then, now} <= BUILT_IN.keys()):
                raise InputError(f"{path}: seed {seed} had {key} {then}, but now has {now}; run both the same way")


def regression_checks(base: Mapping[int, BaseMove], moves: Sequence[MoveResult]) -> list[Check]:
    """A one-sided exact sign test of each cost. It assumes no distribution, and takes infinities as they come."""
    checks = []
    for name, (cost, trifle) in _COSTS.items():
        pairs = [(cost(base[move.seed]), cost(move)) for move in moves]
        worse = sum(now > then + trifle for then, now in pairs)
        better = sum(then > now + trifle for then, now in pairs)
        chance = float(bdtr(better, better + worse, 0.5))
        found = f"worse on {worse} seeds, better on {better}, p = {chance:.2g}"
        checks.append(Check(f"{name}, against the base", found, f"p above {_LEVEL:g}", chance > _LEVEL))
    return checks
