"""The crane as its data sheet gives it. The defaults are the reference crane, a rubber-tyred gantry."""

import math

from pydantic import Field, PositiveFloat

from cranepilot.core.settings import Settings

GRAVITY_MPS2 = 9.81
_GYRATION_RADIUS_M = {20: 2.2, 40: 3.2, 45: 3.5}


class Crane(Settings):
    gantry_mps: PositiveFloat = Field(default=0.75, description="The gantry's top speed, along x")
    gantry_mps2: PositiveFloat = Field(default=0.3, description="Its top acceleration")
    trolley_mps: PositiveFloat = Field(default=1.2, description="The trolley's top speed, along y")
    trolley_mps2: PositiveFloat = Field(default=0.5, description="Its top acceleration")
    hoist_mps: PositiveFloat = Field(default=1.0, description="The hoist's top speed")
    hoist_mps2: PositiveFloat = Field(default=0.5, description="Its top acceleration")
    skew_deg: PositiveFloat = Field(default=5.0, description="The skew drive's travel either way")
    skew_degps: PositiveFloat = Field(default=1.0, description="Its top speed")
    skew_degps2: PositiveFloat = Field(default=2.0, description="Its top acceleration")
    drive_lag_s: PositiveFloat = Field(default=0.15, description="The time constant of every drive's speed")
    rope_points_m: tuple[PositiveFloat, PositiveFloat] = Field(
        default=(2.5, 0.8), description="Where the four ropes hold the spreader: ±x and ±y from its centre"
    )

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
