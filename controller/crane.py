"""The crane as its data sheet gives it. The defaults are the reference crane, a rubber-tyred gantry."""

import math

from pydantic import Field, PositiveFloat

from cranepilot.core.container import HOLE_FROM_END_M, HOLE_SPACING_ALONG_M, WIDTH_M
from cranepilot.core.settings import Kilograms, Metres, MetresPerSecond, MetresPerSecond2, Settings

GRAVITY_MPS2 = 9.81
_GYRATION_RADIUS_M = {20: 2.2, 40: 3.2, 45: 3.5}


def length_m(size_ft: int) -> float:
    """Of a box, or of the spreader that fits it."""
    return HOLE_SPACING_ALONG_M[size_ft] + 2 * HOLE_FROM_END_M


class Crane(Settings):
    gantry_mps: MetresPerSecond = Field(default=0.75, description="The gantry's top speed, along x")
    gantry_mps2: MetresPerSecond2 = Field(default=0.3, description="Its top acceleration")
    trolley_mps: MetresPerSecond = Field(default=1.2, description="The trolley's top speed, along y")
    trolley_mps2: MetresPerSecond2 = Field(default=0.5, description="Its top acceleration")
    hoist_mps: MetresPerSecond = Field(default=1.0, description="The hoist's top speed")
    hoist_mps2: MetresPerSecond2 = Field(default=0.5, description="Its top acceleration")
    skew_deg: PositiveFloat = Field(default=5.0, description="The skew drive's travel either way")
    skew_degps: PositiveFloat = Field(default=1.0, description="Its top speed")
    skew_degps2: PositiveFloat = Field(default=2.0, description="Its top acceleration")
    drive_lag_s: float = Field(default=0.15, gt=0, le=5, description="The time constant of every drive's speed")
    rope_points_m: tuple[Metres, Metres] = Field(
        default=(2.5, 0.8), description="Where the four ropes hold the spreader: ±x and ±y from its centre"
    )
    spreader_kg: Kilograms = Field(default=9000.0, description="The spreader's mass, with the headblock")
    overload_kg: Kilograms = Field(default=46000.0, description="The load on the ropes that stops the hoist")
    dead_band_share: float = Field(
        default=0.0, ge=0, le=0.05, description="Drives ignore set-points below this share of their top speed"
    )
    command_delay_s: float = Field(default=0.0, ge=0, le=0.5, description="How late the drives hear a set-point")
    brake_delay_s: float = Field(
        default=0.0, ge=0, le=1, description="How long the brake of a drive that has stood still takes to open"
    )

    @property
    def top_speeds(self) -> tuple[float, ...]:
        """In the order and units of `Speeds`, as are the accelerations."""
        return self.gantry_mps, self.trolley_mps, self.hoist_mps, math.radians(self.skew_degps)

    @property
    def top_accelerations(self) -> tuple[float, ...]:
        return self.gantry_mps2, self.trolley_mps2, self.hoist_mps2, math.radians(self.skew_degps2)

    def gyration_radius_m(self, size_ft: int, box_kg: float = 0.0) -> float:
        """Of the spreader and an evenly loaded box, about the vertical."""
        box_m2 = (length_m(size_ft) ** 2 + WIDTH_M**2) / 12
        box_share = box_kg / (box_kg + self.spreader_kg)
        return math.sqrt((1 - box_share) * _GYRATION_RADIUS_M[size_ft] ** 2 + box_share * box_m2)

    def sway_radps(self, rope_m: float, size_ft: int, box_kg: float = 0.0) -> tuple[float, float, float]:
        """Natural frequencies along x, along y and in twist."""
        swing_radps = math.sqrt(GRAVITY_MPS2 / rope_m)
        twist_radps = swing_radps * math.hypot(*self.rope_points_m) / self.gyration_radius_m(size_ft, box_kg)
        return swing_radps, swing_radps, twist_radps
