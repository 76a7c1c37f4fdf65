"""The truth behind one move, drawn from its seed. The controller sees none of it."""

import math
from dataclasses import dataclass

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.core.container import (
    HEIGHT_M,
    HIGH_CUBE_HEIGHT_M,
    HOLE_FROM_END_M,
    HOLE_SPACING_ALONG_M,
    WIDTH_M,
)
from cranepilot.core.transforms import rotation_zyx, transform
from cranepilot.sim.physics.wind import Wind
from cranepilot.sim.scene import Container
from cranepilot.vision.lockholes.geometry import SHAPE_SIGMAS

_SPREADER_KG = 9000.0
_DRAG_AREAS_M2 = (3.0, 10.0)  # end-on, side-on
_UNKNOWN_SHARE = 0.15
_NEIGHBOUR_GAP_M = 0.4


@dataclass(frozen=True)
class Site:
    crane: Crane
    containers: tuple[Container, ...]  # the target first
    wind: Wind
    mass_kg: float = _SPREADER_KG
    drag_areas_m2: tuple[float, ...] = _DRAG_AREAS_M2
    wind_centre_m: tuple[float, ...] = (0.0, 0.0)
    drive_lag_shares: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    encoder_origins_m: tuple[float, ...] = (0.0, 0.0)
    touchdown_rope_m: float = 12.0
    # The start: where the spreader would hang in the mean wind, measured from the target, and its swing about that.
    gap_m: float = 3.0
    rest_m: tuple[float, ...] = (0.0, 0.0)
    yaw_rad: float = 0.0
    swing_m: tuple[float, ...] = (0.0, 0.0)
    swing_phase_rad: float = 0.0

    @property
    def size_ft(self) -> int:
        return self.containers[0].size_ft


def draw_site(crane: Crane, wind_mps: float, size_ft: int | None, rng: np.random.Generator) -> Site:
    """The reference start of a pick."""

    def within(limit: float, count: int, about: float = 0.0) -> tuple[float, ...]:
        return tuple((about + rng.uniform(-limit, limit, count)).tolist())

    drawn_ft = int(rng.choice([20, 40]))
    mass_share, drag_share = within(_UNKNOWN_SHARE, 2, about=1)
    swing_m, heading_rad, phase_rad = rng.uniform(0, [0.1, math.tau, math.tau]).tolist()
    return Site(
        crane,
        _draw_containers(size_ft or drawn_ft, rng),
        Wind(wind_mps, rng),
        mass_kg=_SPREADER_KG * mass_share,
        drag_areas_m2=tuple(area_m2 * drag_share for area_m2 in _DRAG_AREAS_M2),
        wind_centre_m=within(0.3, 2),
        drive_lag_shares=within(_UNKNOWN_SHARE, 4, about=1),
        encoder_origins_m=within(100, 2),
        rest_m=within(0.2, 2),
        yaw_rad=math.radians(rng.uniform(-1, 1)),
        swing_m=(swing_m * math.cos(heading_rad), swing_m * math.sin(heading_rad)),
        swing_phase_rad=phase_rad,
    )


def _draw_containers(size_ft: int, rng: np.random.Generator) -> tuple[Container, ...]:
    """The target on the second tier amid eight stacks, each level with it or a tier lower, and what stands below."""
    pitch_m = (HOLE_SPACING_ALONG_M[size_ft] + 2 * HOLE_FROM_END_M + _NEIGHBOUR_GAP_M, WIDTH_M + _NEIGHBOUR_GAP_M)
    height_m = float(rng.choice([HEIGHT_M, HIGH_CUBE_HEIGHT_M]))

    def box(bay: int, row: int, tier: int) -> Container:
        pitch_rad, roll_rad, along_m, across_m = rng.normal(0, SHAPE_SIGMAS[:4]).tolist()
        position_m = (bay * pitch_m[0], row * pitch_m[1], tier * height_m)
        pose = transform(position_m, rotation_zyx(0, pitch_rad, roll_rad))
        return Container(pose, size_ft, int(rng.integers(1 << 31)), height_m, along_m, across_m)

    stacks = [(bay, row) for bay in (0, 1, -1) for row in (0, 1, -1)]
    upper = [box(bay, row, 2) for bay, row in stacks if bay == row == 0 or rng.random() < 0.6]
    return (*upper, *(box(bay, row, 1) for bay, row in stacks))
