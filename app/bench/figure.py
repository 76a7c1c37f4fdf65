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
    cpu_s: float | None = None
    peak_mb: int | None = None
    peer_cpu_s: float | None = None
    peer_peak_mb: int | None = None
    time_growth: float | None = None  # over a tenth of the input
    memory_growth: float | None = None

    def beside(self, peer: str, peer_time: float) -> Self:
        return replace(self, peer=peer, peer_value=peer_time, ratio=float(f"{peer_time / self.value:.3g}"))

    def __str__(self) -> str:
        text = f"{self.name:<44}{self.value:8.2f} {self.unit}"
        if self.peak_mb:
            text += f"{self.cpu_s:8.2f} s of CPU{self.peak_mb:6} MB"
        if self.peer:
            text += f"   {self.peer}: {self.peer_value:.2f} {self.unit}, {self.ratio:g} times ours"
        if self.time_growth:
            text += f"\n    ten times the input: {self.time_growth} × the time, {self.memory_growth} × the memory"
        return text


def median_ms(work: Callable[..., object], calls: Sequence[tuple[object, ...]], rounds: int) -> float:
    work(*calls[0])
    times_s = []
    for arguments in [*calls] * rounds:
        started_s = time.perf_counter()
        work(*arguments)
        times_s.append(time.perf_counter() - started_s)
    return round(1000 * statistics.median(times_s), 2)
