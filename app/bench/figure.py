"""A line of the benchmark, and the stopwatch behind most of them."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    peer: str | None = None
    peer_value: float | None = None
    ratio: float | None = None  # above 1: we are ahead

    def beside(self, peer: str, peer_time: float) -> Self:
        return replace(self, peer=peer, peer_value=peer_time, ratio=round(peer_time / self.value, 1))


def median_ms(work: Callable[..., object], calls: Sequence[tuple[object, ...]], rounds: int) -> float:
    work(*calls[0])
    times_s = []
    for arguments in [*calls] * rounds:
        started_s = time.perf_counter()
        work(*arguments)
        times_s.append(time.perf_counter() - started_s)
    return round(1000 * statistics.median(times_s), 2)
