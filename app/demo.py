"""Simulated landings, shown as they go."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.text import Text

from cranepilot.app.film import filming
from cranepilot.app.hud.corners import outlines_of
from cranepilot.app.hud.settings import Facing
from cranepilot.app.hud.simulation import Abandoned, SimulationPage
from cranepilot.app.words import offset_text
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.tick import Tick
from cranepilot.hal.cameras.frame import Frame
from cranepilot.sim.hands import Hands
from cranepilot.sim.move import MoveResult, run_move
from cranepilot.sim.plc import Plc, VirtualPlc
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import Snapshot
from cranepilot.sim.sensors import Sensors, Shoot, camera_sensors
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.tracker import LockholeTracker
from cranepilot.vision.rig import load_rig

_LINE_EVERY_S = 1.0


@dataclass(frozen=True)
class Demo:
    networks: Networks
    facing: Facing
    live: bool  # whether a terminal may show a moving line
    page: SimulationPage | None = None

    def moves(
        self, scenario: Scenario, seed: int, video: Path | None, recorder: Recorder | None, stay: bool
    ) -> Iterator[MoveResult | None]:
        """The first, which alone is filmed and recorded, then each that a viewer asks for. None if it was abandoned."""
        while True:
            try:
                yield self._move(scenario, seed, video, recorder)
            except Abandoned:
                yield None
            if not (self.page and (wanted := self.page.next_move(stay))):
                return
            scenario, seed, video, recorder = wanted.applied_to(scenario), seed + 1, None, None

    def _move(self, scenario: Scenario, seed: int, video: Path | None, recorder: Recorder | None) -> MoveResult:
        page = self.page
        with ExitStack() as stack:
            film = stack.enter_context(filming(load_rig(scenario.rig), self.facing, video)) if video else None
            show = stack.enter_context(_display(self.live))
            watched: list[tuple[LockholeTracker, Studio, Studio]] = []

            def watched_sensors(shoot: Shoot) -> Sensors:
                sensors = camera_sensors(shoot)
                assert isinstance(sensors.perception, LockholeTracker)
                watched.append((sensors.perception, Studio(seed, shoot.weather), Studio(seed, shoot.weather)))
                return sensors

            def on_tick(tick: Tick, frames: Sequence[Frame], snapshot: Snapshot) -> None:
                ((tracker, films_studio, pages_studio),) = watched
                outlines_px = outlines_of(tracker.rims) if film or (page and page.hud.viewers) else {}
                if page:
                    page.show(tick, frames, outlines_px, snapshot, pages_studio)
                show(tick)
                if film:
                    film.add(tick, frames, outlines_px, snapshot, films_studio)

            make_plc: Callable[[], Plc] = VirtualPlc
            if page:
                page.begin(scenario, seed)
                make_plc = make_plc if scenario.pilot.mode == "auto" else partial(Hands, page.levers)
            on_call = page.on_call if page else None
            move = run_move(
                scenario, seed, watched_sensors, on_tick, self.networks, make_plc, recorder=recorder, on_call=on_call
            )
            if page:
                page.end(move)
        return move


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
