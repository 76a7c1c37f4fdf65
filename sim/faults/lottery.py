"""Random faults for move after move, the same for the same seed."""

import random
from collections.abc import Iterator, Sequence

from cranepilot.core.container import CORNER_NAMES
from cranepilot.sim.faults.table import FAULTS, Fault

_LANDING = ("acquire", "align", "descend", "land")
_STATES = {
    "pick": (*_LANDING, "lock"),
    "lift": (*_LANDING, "lock", "trial", "hoist"),
    "stack": (*_LANDING, "unlock"),
    "cycle": (*_LANDING, "lock", "trial", "hoist", "travel", "unlock"),
}
_FAULTY_SHARE = 0.5
_LATEST_S = 1.0  # after its state begins
_SHORTEST_S, _LONGEST_S = 0.05, 3.0  # from well within the time-outs to well beyond them


def random_faults(names: Sequence[str], job: str, cameras: Sequence[str], seed: int) -> Iterator[Fault | None]:
    """One for about every other move. They are dealt like cards, so each name comes once before any comes again."""
    rng = random.Random(seed)
    while True:
        for name in rng.sample(names, len(names)):
            while rng.random() >= _FAULTY_SHARE:
                yield None
            places = {"camera": rng.choice(cameras), "corner": rng.choice(CORNER_NAMES)}
            keys = {
                "name": name,
                "state": rng.choice(_STATES[job]),
                "after_s": round(rng.uniform(0, _LATEST_S), 2),
                "for_s": rng.choice([None, round(rng.uniform(_SHORTEST_S, _LONGEST_S), 2)]),
            }
            yield Fault.model_validate(keys | {key: places[key] for key in FAULTS[name].keys if key in places})
