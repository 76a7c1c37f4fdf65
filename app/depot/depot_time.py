"""The main system's time, kept as an offset. It only stamps replies and images: no age is measured by it."""

import time
from datetime import UTC, datetime, timedelta

from cranepilot.hal.clock import Clock

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
PLAUSIBLE_MS = range(946_684_800_000, 7_258_118_400_000)  # the years 2000 to 2199


class DepotTime:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._offset_s: float | None = None

    @property
    def is_synced(self) -> bool:
        return self._offset_s is not None

    def sync(self, time_ms: int, at_s: float) -> None:
        self._offset_s = time_ms / 1000 - at_s

    def time_ms(self, at_s: float) -> int:
        """Since 1970, in UTC. Until the first sync it is this computer's time."""
        offset_s = time.time() - self._clock.now_s() if self._offset_s is None else self._offset_s
        return max(0, round(1000 * (at_s + offset_s)))


def moment(time_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=min(time_ms, PLAUSIBLE_MS.stop))


def time_text(time_ms: int) -> str:
    return moment(time_ms).isoformat(timespec="milliseconds")
