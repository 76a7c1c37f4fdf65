"""Where the drives were a moment ago, so that a late picture can be set against its own time."""

from collections import deque
from collections.abc import Sequence

from cranepilot.hal.messages import Speeds, Status

_REMEMBERED_CYCLES = 24
# Encoders count in whole millimetres, which would make the planner twitch; speeds fill in between the counts.
_ENCODER_WEIGHT = 0.3


class DriveHistory:
    def __init__(self) -> None:
        self._samples: deque[tuple[float, Sequence[float], Speeds]] = deque(maxlen=_REMEMBERED_CYCLES)

    def record(self, time_s: float, status: Status) -> None:
        positions, speeds = [status.gantry_m, status.trolley_m, -status.rope_m, status.skew_rad], status.speeds
        if self._samples:
            last_s, last_positions, last_speeds = self._samples[-1]
            if time_s <= last_s:
                return
            for drive, counted in enumerate(positions):
                reckoned = last_positions[drive] + (last_speeds[drive] + speeds[drive]) / 2 * (time_s - last_s)
                positions[drive] = reckoned + _ENCODER_WEIGHT * (counted - reckoned)
        self._samples.append((time_s, positions, speeds))

    def positions(self, time_s: float) -> tuple[float, float, float, float]:
        """In the order of `Speeds`; the hoist's position is minus the rope length."""
        nearest = self._samples[-1]
        for sample in reversed(self._samples):
            if abs(sample[0] - time_s) > abs(nearest[0] - time_s):
                break
            nearest = sample
        sample_s, (gantry_m, trolley_m, hoist_m, skew_rad), (gantry_mps, trolley_mps, hoist_mps, skew_radps) = nearest
        since_s = time_s - sample_s
        return (
            gantry_m + gantry_mps * since_s,
            trolley_m + trolley_mps * since_s,
            hoist_m + hoist_mps * since_s,
            skew_rad + skew_radps * since_s,
        )

    @property
    def speeds(self) -> Speeds:
        return self._samples[-1][2]
