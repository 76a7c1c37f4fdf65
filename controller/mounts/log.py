"""What the PLC and the cameras showed over a stretch of time, as the fits take it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.task import unslewed
from cranepilot.controller.tick import Inputs
from cranepilot.core.arrays import Floats
from cranepilot.hal.messages import ALL_PINS, Speeds
from cranepilot.vision.lockholes.sighting import Sighting

DRIVES = ("gantry", "trolley", "hoist", "skew")
GANTRY, TROLLEY, HOIST, SKEW = range(4)
# A twistlock's head is out of its hole at this height, and the spreader swings freely.
RELEASE_M = 0.05
_CLEAR_M = 0.3
_ODD_EDGE_M = 0.025  # further from its usual place, a pin was pressed by something else than a landing


class Reading(NamedTuple):
    """One of the PLC's cycles. The drives are in the order of `Speeds`, along the spreader's axes."""

    time_s: float
    positions: Sequence[float]
    speeds: Speeds
    pins: int


class Readings(list[Reading]):
    def __init__(self) -> None:
        super().__init__()
        self._history = DriveHistory()

    def add(self, inputs: Inputs) -> bool:
        """Returns whether the inputs held a new cycle."""
        if not (received := inputs.status) or (self and received.sent_s <= self[-1].time_s):
            return False
        if self and received.sent_s - self[-1].time_s > 1:
            self._history = DriveHistory()
        status, time_s = unslewed(received.message), received.sent_s
        self._history.record(time_s, status)
        counted = status.gantry_m, status.trolley_m, -status.rope_m, status.skew_rad
        smooth = *self._history.positions(time_s)[:SKEW], status.skew_rad
        # Smoothing leans on the speeds, whose signs and scales may be wrong on a new crane.
        agrees = all(abs(one - other) < 0.002 for one, other in zip(counted, smooth, strict=True))
        self.append(Reading(time_s, smooth if agrees else counted, status.speeds, status.landed_pins))
        return True


@dataclass(frozen=True)
class Log:
    size_ft: int
    sightings: Sequence[Sighting]
    times_s: Floats
    positions: Floats
    speeds: Floats
    pins: NDArray[np.int_]

    @classmethod
    def of(cls, size_ft: int, sightings: Sequence[Sighting], readings: Sequence[Reading]) -> Self:
        times_s, positions, speeds, pins = map(np.array, zip(*readings, strict=True))
        return cls(size_ft, sightings, times_s, positions, speeds, pins)

    def positions_at(self, times_s: Floats) -> Floats:
        return np.column_stack([np.interp(times_s, self.times_s, drive) for drive in self.positions.T])

    def hoist_mps_at(self, times_s: Floats, span_s: float = 0.1) -> Floats:
        before, after = (self.positions_at(times_s + side * span_s / 2)[:, HOIST] for side in (-1, 1))
        return (after - before) / span_s

    @cached_property
    def pin_hoists_m(self) -> Floats:
        """Where the hoist stands as each corner's pin switches."""
        switched = self.pins[1:] ^ self.pins[:-1]
        between_m = (self.positions[1:, HOIST] + self.positions[:-1, HOIST]) / 2
        edges_m = [between_m[switched >> corner & 1 == 1] for corner in range(4)]
        return np.array(
            [np.mean(each[np.abs(each - np.quantile(each, 0.5, method="lower")) < _ODD_EDGE_M]) for each in edges_m]
        )

    @property
    def pins_switch_as_one(self) -> bool:
        """As on a PLC that has one signal for all four."""
        return bool(np.isin(self.pins, (0, ALL_PINS)).all())

    @property
    def landed_hoist_m(self) -> float:
        """Roughly: a roof is never quite level."""
        return float(self.pin_hoists_m.mean())

    @cached_property
    def releases_s(self) -> list[float]:
        """When the twistlocks left their holes, after each landing that was followed by a hoist into sight."""
        if not (self.pins == ALL_PINS).any() or (self.pins == ALL_PINS).all():
            return []
        heights_m, times_s = np.abs(self.positions[:, HOIST] - self.landed_hoist_m), self.times_s
        releases_s, seated, release_s = [], False, 0.0
        for time_s, height_m, pins in zip(times_s.tolist(), heights_m.tolist(), self.pins.tolist(), strict=True):
            seated |= pins == ALL_PINS
            if pins or height_m < RELEASE_M:
                release_s = time_s
            elif seated and height_m > _CLEAR_M:
                seated = False
                releases_s.append(release_s)
        return releases_s
