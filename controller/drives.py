"""Where the drives were a moment ago, so that a late picture can be set against its own time."""

from collections import deque

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.hal.messages import Status

_REMEMBERED_CYCLES = 24
# Encoders count in whole millimetres, which would make the planner twitch; speeds fill in between the counts.
_ENCODER_WEIGHT = 0.3


class DriveHistory:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, Floats, Floats]] = deque(maxlen=_REMEMBERED_CYCLES)

    def record(self, time_s: float, status: Status) -> None:
        positions = np.array([status.gantry_m, status.trolley_m, -status.rope_m, status.skew_rad])
        speeds = np.array(status.speeds)
        if self._samples:
            last_s, last_positions, last_speeds = self._samples[-1]
            if time_s <= last_s:
                return
            reckoned = last_positions + (last_speeds + speeds) / 2 * (time_s - last_s)
            positions = reckoned + _ENCODER_WEIGHT * (positions - reckoned)
        self._samples.append((time_s, positions, speeds))

    def positions(self, time_s: float) -> Floats:
        """In the order of `Speeds`; the hoist's position is minus the rope length."""
        nearest = self._samples[-1]
        for sample in reversed(self._samples):
            if abs(sample[0] - time_s) > abs(nearest[0] - time_s):
                break
            nearest = sample
        sample_s, positions, speeds = nearest
        return positions + speeds * (time_s - sample_s)

    @property
    def speeds(self) -> Floats:
        return self._samples[-1][2]
