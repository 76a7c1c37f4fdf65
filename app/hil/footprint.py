"""What each process of a bench holds, and whether that grows from move to move."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import psutil

# A word of each child's command line.
_NAMES = {
    "run": "controller",
    "cranepilot.app.hud.server": "hud",
    "cranepilot.sim.hil.broadcast": "cameras",
    "--plc-only": "plc",
}
_HELD_KIB = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", re.MULTILINE)
FEWEST_MOVES = 20
_SPARE_MB, _SPARE_SHARE, _SPARE_HANDLES = 10.0, 0.05, 1


class Footprint(NamedTuple):
    pid: int
    memory_mb: float  # resident or swapped out, less the libraries and other files that the kernel may drop
    files: int  # with sockets and pipes
    threads: int


def footprints() -> dict[str, Footprint]:
    """Of this process, which is the yard's, and of all that descend from it."""
    yard, found = psutil.Process(), {}
    for process in (yard, *yard.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
            known = (_NAMES[word] for word in process.cmdline() if word in _NAMES)
            name = "yard" if process is yard else next(known, "")
            if not name or name in found:
                name = f"{name or process.name()} {process.pid}"
            # psutil counts shared memory with the libraries, and a leak is the first thing to be swapped out.
            held_kib = sum(map(int, _HELD_KIB.findall(Path(f"/proc/{process.pid}/status").read_bytes())))
            memory_mb = round(held_kib * 1024 / 1e6, 1)
            found[name] = Footprint(process.pid, memory_mb, process.num_fds(), process.num_threads())
    return found


class Trend(NamedTuple):
    start: Footprint
    end: Footprint
    lasted: bool  # one and the same process was there after every move

    @property
    def grown(self) -> list[str]:
        start, end = self.start, self.end
        over = {
            "memory": end.memory_mb - start.memory_mb > max(_SPARE_MB, _SPARE_SHARE * start.memory_mb),
            "open files": end.files - start.files > _SPARE_HANDLES,
            "threads": end.threads - start.threads > _SPARE_HANDLES,
        }
        return [what for what, so in over.items() if so]


def trend(samples: Sequence[Footprint], moves: int) -> Trend:
    """From the second quarter of the samples to the last, by their medians. Caches fill during the first."""
    quarter = len(samples) // 4
    start, end = samples[quarter : 2 * quarter] or samples[:1], samples[-(quarter or 1) :]
    return Trend(_median(start), _median(end), len(samples) == moves and len({each.pid for each in samples}) == 1)


def _median(samples: Sequence[Footprint]) -> Footprint:
    return Footprint._make(map(median_low, zip(*samples, strict=True)))
