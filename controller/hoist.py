"""How fast to hoist. Gaps are down to the highest casting, and speeds are positive upwards."""

import math

from cranepilot.controller.estimator import Estimate
from cranepilot.controller.settings import TICK_S, PilotSettings
from cranepilot.controller.task import Load
from cranepilot.hal.messages import ALL_PINS, Status

_BRAKING_SHARE = 0.8  # of the hoist's top acceleration
_SETTLING_PER_S = 3.0
_SEATING_MPS, _CREEPING_MPS = 0.12, 0.06
_SEATING_GAP_M = 0.11  # the twistlocks' length
_TAKING_UP_MPS, _BORNE_SHARE = 0.06, 0.85
_SPARE_M = 0.04
# Far off the target it stays this much higher per metre of error, which keeps the holes in the cameras' view.
_FUNNEL_SLOPE = 6.0
_FUNNEL_THROAT_M = 0.06


def _climb_mps(settings: PilotSettings, climb_m: float, speed_mps: float) -> float:
    """The fastest speed from which the hoist still stops after climbing this far (or sinking, if negative)."""
    crane = settings.crane
    left_m = climb_m - speed_mps * (crane.drive_lag_s + crane.command_delay_s + TICK_S)
    braking_mps = math.sqrt(2 * _BRAKING_SHARE * crane.hoist_mps2 * abs(left_m))
    return math.copysign(min(crane.hoist_mps, braking_mps, _SETTLING_PER_S * abs(left_m)), left_m)


def to_rope_mps(settings: PilotSettings, rope_m: float, status: Status) -> float:
    return _climb_mps(settings, status.rope_m - rope_m, status.hoist_mps)


def retreat_mps(settings: PilotSettings, rope_m: float, status: Status, load: Load | None) -> float:
    """Slowly until the ropes bear a box that was set down: snatching a heavy one would overload them."""
    resting = load and status.load_kg < _BORNE_SHARE * (settings.crane.spreader_kg + load.mass_kg)
    return min(to_rope_mps(settings, rope_m, status), _TAKING_UP_MPS if resting else math.inf)


def approach_mps(settings: PilotSettings, estimate: Estimate, floor_m: float, speed_mps: float) -> float:
    """Down to the hover or the floor, or back up if a gust has thrown the spreader too far for its height."""
    funnel_m = settings.hover_m + _FUNNEL_SLOPE * max(0.0, estimate.offset.corner_error_m - _FUNNEL_THROAT_M)
    wanted_m = max(floor_m, min(funnel_m, max(estimate.gap_m, settings.retreat_m)))
    return _climb_mps(settings, wanted_m - estimate.gap_m, speed_mps)


def last_call_m(settings: PilotSettings, carrying: bool) -> float:
    """The lowest gap from which a drop can still be stopped before anything touches."""
    crane, speed_mps = settings.crane, settings.drop_mps
    stopping_m = speed_mps * (2 * TICK_S + crane.command_delay_s) + speed_mps**2 / (2 * crane.hoist_mps2)
    return stopping_m + _SPARE_M + (0.0 if carrying else _SEATING_GAP_M)


def drop_mps(settings: PilotSettings, gap_m: float) -> float:
    """Briskly until the cones reach the holes, then gently onto the castings."""
    return -settings.drop_mps if gap_m > _SEATING_GAP_M else -min(settings.drop_mps, _SEATING_MPS)


def seating_mps(settings: PilotSettings, status: Status) -> float:
    """Once it rests on four pins, stopping pays out the rest: however late the link, nothing asks for more slack."""
    if status.landed_pins == ALL_PINS:
        return 0.0 if status.hoist_mps < -_CREEPING_MPS / 2 else -_CREEPING_MPS
    return drop_mps(settings, 0.0)
