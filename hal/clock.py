"""The clock seam. A simulator's clock moves its world on while the loop waits."""

from typing import Protocol


class Clock(Protocol):
    def now_s(self) -> float:
        """Seconds from any origin; never goes back."""

    def wait_until(self, time_s: float) -> None: ...
