"""The perception seam: what vision tells the controller."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame


@dataclass(frozen=True)
class Sighting:
    """One of the target's lockholes in one frame."""

    camera: str
    corner: int  # index into CORNER_NAMES
    time_s: float  # of exposure
    centre_px: tuple[float, float]  # centroid of the rim's outline
    area_px2: float
    sigma_px: float  # expected error of the centre on each axis


@dataclass(frozen=True)
class Observation:
    sightings: tuple[Sighting, ...] = ()
    reason: str = ""  # for the operator, when a search of whole frames found no target


# The target's pose vector (see `geometry`) at a time, or None while the controller has no idea where it is.
Predict = Callable[[float], Floats | None]


class Perception(Protocol):
    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict, least_depth_m: float = 0) -> Observation:
        """Sight the holes where `predict` puts them; without a prediction, search whole frames for the target.

        No hole that matters lies less than `least_depth_m` below the spreader.
        """
