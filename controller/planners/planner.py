"""The planner seam: from how the spreader swings to what the gantry, trolley and skew drives should do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from cranepilot.controller.crane import Crane
from cranepilot.core.arrays import Floats
from cranepilot.core.container import half_spacings_m

# Where x, y and yaw sit in a pose vector, and their drives in `Speeds`.
SWAYING = [0, 1, 3]
# The part of the future in which a drop that starts now brings the twistlocks to the holes.
DROP_WINDOW_S = (0.5, 1.0)


@dataclass(frozen=True)
class Sway:
    """Each field holds x, y and yaw along the crane's axes, in SI units. Places are measured from the target."""

    place: Floats
    rate: Floats
    rest: Floats  # where it would hang in the present wind if the drives stopped here
    drive_speeds: Floats
    frequencies_radps: Floats


@dataclass(frozen=True)
class Plan:
    speeds: Floats  # set-points for the gantry, the trolley and the skew drive
    forecast: Floats  # (times, 3) places that the planner expects during DROP_WINDOW_S
    may_lower: bool = True  # False keeps the spreader at its height for now
    waits_for_lull: bool = True  # False lowers right through the hover, unless the forecast is a miss


class Planner(Protocol):
    def plan(self, sway: Sway) -> Plan: ...


MakePlanner = Callable[[Crane], Planner]


def corner_error_m(size_ft: int, places: Floats) -> float:
    """The worst over all corners and all rows of (x, y, yaw)."""
    along_m, across_m = half_spacings_m(size_ft)
    errors_m = [math.hypot(abs(x) + abs(yaw) * across_m, abs(y) + abs(yaw) * along_m) for x, y, yaw in places.tolist()]
    return math.inf if math.isnan(sum(errors_m)) else max(errors_m)
