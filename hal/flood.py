"""A limit on how fast anything may arrive from outside, so that no sender can take the loop's processor."""

import time

FLOOD_PAUSE_S = 1.0  # a source that floods is closed for this long


class FloodError(Exception):
    """Its text is for the operator."""


class Allowance:
    """So much a second on average, and up to `burst_s` seconds' worth at once, as after a stall."""

    def __init__(self, per_s: int, unit: str, burst_s: float = 0.25) -> None:
        self._per_s, self._unit = per_s, unit
        self._left = self._most = per_s * burst_s
        self._counted_s = time.monotonic()

    def covers(self, amount: int = 1) -> bool:
        """Takes the amount, if there is enough left."""
        before_s, self._counted_s = self._counted_s, time.monotonic()
        self._left = min(self._most, self._left + (self._counted_s - before_s) * self._per_s)
        if amount > self._left:
            return False
        self._left -= amount
        return True

    def spend(self, amount: int = 1, behind: bool = False) -> None:
        """Time spent `behind` a queue earns nothing, or a computer too slow to read at the limit would see no flood."""
        if behind:
            self._counted_s = time.monotonic()
        if not self.covers(amount):
            raise FloodError(f"flooded with more than {self._per_s:,} {self._unit} a second; slow the sender down")
