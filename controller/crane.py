"""The crane as its data sheet gives it. The defaults are the reference crane, a rubber-tyred gantry."""

import math

from pydantic import PositiveFloat

from cranepilot.core.settings import Settings

GRAVITY_MPS2 = 9.81
_GYRATION_RADIUS_M = {20: 2.2, 40: 3.2, 45: 3.5}


class Crane(Settings):
    gantry_mps: PositiveFloat = 0.75
    gantry_mps2: PositiveFloat = 0.3
    trolley_mps: PositiveFloat = 1.2
    trolley_mps2: PositiveFloat = 0.5
    hoist_mps: PositiveFloat = 1.0
    hoist_mps2: PositiveFloat = 0.5
    skew_deg: PositiveFloat = 5.0
    skew_degps: PositiveFloat = 1.0
    skew_degps2: PositiveFloat = 2.0
    drive_lag_s: PositiveFloat = 0.15
    rope_points_m: tuple[PositiveFloat, PositiveFloat] = (2.5, 0.8)  # ±x and ±y from the spreader's centre

    @property
    def top_speeds(self) -> tuple[float, ...]:
        """In the order and units of `Speeds`, as are the accelerations."""
        return self.gantry_mps, self.trolley_mps, self.hoist_mps, math.radians(self.skew_degps)

    @property
    def top_accelerations(self) -> tuple[float, ...]:
        return self.gantry_mps2, self.trolley_mps2, self.hoist_mps2, math.radians(self.skew_degps2)

    def gyration_radius_m(self, size_ft: int) -> float:
        """Of the empty spreader, about the vertical."""
        return _GYRATION_RADIUS_M[size_ft]

    def sway_radps(self, rope_m: float, size_ft: int) -> tuple[float, float, float]:
        """Natural frequencies along x, along y and in twist."""
        swing_radps = math.sqrt(GRAVITY_MPS2 / rope_m)
        return swing_radps, swing_radps, swing_radps * math.hypot(*self.rope_points_m) / self.gyration_radius_m(size_ft)
