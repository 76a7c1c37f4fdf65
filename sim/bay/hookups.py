"""A loading order, and what the driver made of it."""

from dataclasses import dataclass

import numpy as np

from cranepilot.vision.inspection.hookup import Order

VAPOUR = 0  # the vapour arm's number; and among compartments, the vapour port
LIQUID_ARMS = (1, 2)
MISTAKES = (
    "vapour and liquid arms swapped",
    "vapour arm on a liquid port",
    "liquid arm on the vapour port",
    "wrong compartment",
    "liquid arms crossed",
    "arm that is not in the order",
    "arm left off",
    "coupler not seated",
)
# A coupler that hangs just off its port is the hardest thing to see, so it is half of the mistakes in training.
TAUGHT_MISTAKES = (*MISTAKES, *MISTAKES[-1:] * 6)


@dataclass(frozen=True)
class Hookup:
    order: Order
    compartments: int
    port_by_arm: dict[int, int]
    mistake: str | None = None
    unseated: int | None = None  # this arm hangs just off its port


def draw_hookup(random: np.random.Generator, wrong: bool, mistakes: tuple[str, ...] = MISTAKES) -> Hookup:
    mistake = str(random.choice(mistakes)) if wrong else None
    compartments = int(random.integers(2, 7))
    arms, ports = random.permutation(LIQUID_ARMS).tolist(), (1 + random.permutation(compartments)).tolist()
    one_arm = mistake == "arm that is not in the order" or (mistake != "liquid arms crossed" and random.random() < 0.3)
    if compartments == 2 and mistake in ("vapour arm on a liquid port", "wrong compartment"):
        one_arm = True  # or no port would be free
    ordered = dict(zip(arms[: 1 if one_arm else 2], ports, strict=False))
    made, arm, unseated = {VAPOUR: VAPOUR, **ordered}, arms[0], None
    free = ports[len(ordered) :]
    match mistake:
        case "vapour and liquid arms swapped":
            made[VAPOUR], made[arm] = made[arm], VAPOUR
        case "vapour arm on a liquid port":
            made[VAPOUR] = free[0]
        case "liquid arm on the vapour port":
            made[arm] = made.pop(VAPOUR)
        case "wrong compartment":
            made[arm] = min(free, key=lambda port: abs(port - made[arm]))
        case "liquid arms crossed":
            made[arms[0]], made[arms[1]] = made[arms[1]], made[arms[0]]
        case "arm that is not in the order":
            made[arms[1]] = free[0]
        case "arm left off":
            del made[int(random.choice(list(made)))]
        case "coupler not seated":
            unseated = int(random.choice(list(made)))
    return Hookup(Order(dict(sorted(ordered.items())), compartments), compartments, made, mistake, unseated)
