"""What recording costs, and how fast a recording reads."""

import random
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from cranepilot.app.bench.figure import Figure
from cranepilot.controller.planners.mpc import MpcPlanner
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.recording.replay import check
from cranepilot.controller.tick import Tick
from cranepilot.hal.cameras.frame import whole
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.vision.lockholes.networks import Networks

_SEEKS = 50


class _TimedRecorder(Recorder):
    loop_s = 0.0

    def note(self, tick: Tick) -> None:
        started_s = time.thread_time()
        super().note(tick)
        self.loop_s += time.thread_time() - started_s


def figures(models: Path | None) -> Iterator[Figure]:
    """Of one pick by four cameras, in processor time."""
    networks = Networks(models)
    with TemporaryDirectory() as folder:
        recorder = _TimedRecorder(OneFile(path := Path(folder, "move.mcap")), real_time=False)
        move = run_move(Scenario(wind_mps=5), 0, networks=networks, recorder=recorder)
        with Recording(path) as recording:
            ticks = len(recording)
            yield Figure("record a tick, in the loop", round(1000 * recorder.loop_s / ticks, 3), "ms")
            yield Figure("record a tick, on its own thread", round(1000 * recorder.writing_s / ticks, 2), "ms")
            yield Figure(
                "recording of a pick", round(path.stat().st_size / 1e6 / move.duration_s * 60, 1), "MB a minute"
            )
            seeks_s = [_seek_s(recording, index) for index in random.Random(0).choices(range(ticks), k=_SEEKS)]
            yield Figure("seek to a tick and draw its frames", round(1000 * statistics.median(seeks_s), 2), "ms")
            started_s = time.process_time()
            check(recording, networks, MpcPlanner)
            yield Figure("replay --check", round(move.duration_s / (time.process_time() - started_s), 1), "× real time")


def _seek_s(recording: Recording, index: int) -> float:
    started_s, moment = time.process_time(), recording[index]
    _ = moment.tick, [frame.read(whole(frame, 2), 2) for frame in moment.frames]
    return time.process_time() - started_s
