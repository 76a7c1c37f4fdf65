"""One simulated landing, shown as it goes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.text import Text

from cranepilot.app.film import filming
from cranepilot.app.words import offset_text
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.tick import Tick
from cranepilot.hal.cameras.frame import Frame
from cranepilot.sim.move import MoveResult, run_move
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import Snapshot
from cranepilot.sim.sensors import Sensors, Shoot, camera_sensors
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.tracker import LockholeTracker
from cranepilot.vision.rig import load_rig

_LINE_EVERY_S = 1.0


def run_demo(
    scenario: Scenario, seed: int, networks: Networks, video: Path | None, live: bool, recorder: Recorder | None = None
) -> MoveResult:
    with ExitStack() as stack:
        film = stack.enter_context(filming(load_rig(scenario.rig), video)) if video else None
        show = stack.enter_context(_display(live))
        watched: list[tuple[LockholeTracker, Studio]] = []

        @contextmanager
        def watched_sensors(shoot: Shoot) -> Iterator[Sensors]:
            with camera_sensors(shoot) as sensors:
                assert isinstance(sensors.perception, LockholeTracker)
                watched.append((sensors.perception, Studio(shoot.seed, shoot.weather)))
                yield sensors

        def on_tick(tick: Tick, frames: Sequence[Frame], snapshot: Snapshot) -> None:
            show(tick)
            if film:
                ((tracker, studio),) = watched
                film.add(tick, frames, tracker.rims, snapshot, studio)

        return run_move(scenario, seed, watched_sensors, on_tick, networks, recorder=recorder)


@contextmanager
def _display(live: bool) -> Iterator[Callable[[Tick], None]]:
    """A line for each state and event. Between them: a moving line on a terminal, else a line each second."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    live &= console.is_terminal
    state, printed_s = None, -math.inf

    def show(tick: Tick) -> None:
        nonlocal state, printed_s
        line = f"{tick.time_s:5.1f} s  {tick.state.name.lower():<8} {offset_text(tick)}"
        if tick.state != state or (not live and tick.time_s - printed_s >= _LINE_EVERY_S - 1e-6):
            state, printed_s = tick.state, tick.time_s
            console.print(line)
        for notice in tick.events:
            console.print(f"{'':9}{notice.text}")
        if live:
            error_mm = 1000 * tick.offset.corner_error_m if tick.offset else 0
            moving.update(Text(f"{line}  " + "█" * min(12, round(1.5 * math.log2(1 + error_mm))), "bold"))

    with Live(console=console, transient=True, refresh_per_second=10, redirect_stdout=False) as moving:
        yield show
