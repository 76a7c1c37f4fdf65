"""Whole commands from a cold start, each as a process of its own, beside a peer and a tenth of the input."""

import json
import math
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from cranepilot.app.bench import inputs, peers, stopwatch
from cranepilot.app.bench.figure import Figure
from cranepilot.app.bench.lines import Line
from cranepilot.core.errors import InputError

_PROGRAMS = {
    "cranepilot": [sys.executable, "-P", "-m", "cranepilot.app"],
    "peer": [sys.executable, "-P", peers.__file__],
    "python": [sys.executable],
}


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # of all its processes
    peak_mb: float  # of the largest
    status: int
    said: str


def figures(lines: Sequence[Line], large: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        runner = _Runner(Path(folder))
        for line in lines:
            costs: dict[float, Cost] = {}
            for size in (*line.sizes, *(line.large if large else ())):
                # The peer goes first, since a command may add to its input.
                peer = line.peer if line.peer and size <= line.peer.most else None
                theirs = peer and runner.cost(peer.words, size, "", line.may_say_no)
                costs[size] = ours = runner.cost(line.words, size, line.until, line.may_say_no)
                name = f"{line.name}, {size:g} {line.unit if size != 1 else line.unit.removesuffix('s')}"
                figure = Figure(name if line.unit else line.name, round(ours.wall_s, 3), "s")
                figure = replace(figure, cpu_s=round(ours.cpu_s, 2), peak_mb=round(ours.peak_mb))
                if peer and theirs:
                    figure = figure.beside(peer.name, round(theirs.wall_s, 3))
                    figure = replace(figure, peer_cpu_s=round(theirs.cpu_s, 2), peer_peak_mb=round(theirs.peak_mb))
                if tenth := next((cost for less, cost in costs.items() if math.isclose(10 * less, size)), None):
                    time_growth, memory_growth = ours.wall_s / tenth.wall_s, ours.peak_mb / tenth.peak_mb
                    figure = replace(figure, time_growth=round(time_growth, 1), memory_growth=round(memory_growth, 2))
                yield figure


class _Runner:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._made: dict[tuple[str, float], list[str]] = {}

    def cost(self, words: str, size: float, until: str, may_say_no: bool) -> Cost:
        program, *rest = shlex.split(words.replace("{n}", f"{size:g}"))
        given = [each for word in rest for each in (self._input(word[1:-1], size) if word[0] == "{" else [word])]
        with ExitStack() as stack:
            command = [sys.executable, "-I", stopwatch.__file__, until, *_PROGRAMS[program], *given]
            place = stack.enter_context(TemporaryDirectory())
            timer = stack.enter_context(subprocess.Popen(command, cwd=place, stdout=subprocess.PIPE))
            stack.callback(timer.terminate)
            cost = Cost(**json.loads(timer.communicate()[0]))
        if cost.status not in (0, int(may_say_no)) or "Traceback" in cost.said:
            raise InputError(f"`{words}` cannot be timed, as it ended with status {cost.status}:\n{cost.said}")
        return cost

    def _input(self, maker: str, size: float) -> list[str]:
        if (maker, size) not in self._made:
            (folder := self._folder / f"{maker}-{size:g}").mkdir()
            self._made[maker, size] = list(map(str, getattr(inputs, maker)(folder, size)))
        return self._made[maker, size]
