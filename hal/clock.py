"""The clock seam. A simulator's clock moves its world on while the loop waits."""

import time
from typing import Protocol


class Clock(Protocol):
    def now_s(self) -> float:
        """Seconds from any origin; never goes back."""

    def wait_until(self, time_s: float) -> None: ...


class WallClock:
    """Real time. Setting the date does not move it, and all processes on a machine share its origin."""

    def now_s(self) -> float:
        return time.monotonic()

    def wait_until(self, time_s: float) -> None:
        time.sleep(max(0.0, time_s - self.now_s()))
