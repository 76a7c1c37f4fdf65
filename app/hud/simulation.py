"""The page over a simulation: the moves at real speed, an overview, and the controls that no real crane has."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from cranepilot.app.hud.corners import Outlines
from cranepilot.app.hud.facing import cab_from_spreader
from cranepilot.app.hud.hud import Hud, View
from cranepilot.app.hud.settings import AS_DRAWN, HudSettings
from cranepilot.app.hud.view import Effort, Viewer
from cranepilot.app.onlooker import draw_yard, onlooker_frame
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Tick
from cranepilot.core.settings import Settings
from cranepilot.hal.cameras.frame import Frame
from cranepilot.hal.cameras.jpeg import picture_url
from cranepilot.sim.faults.schedule import OnCall
from cranepilot.sim.faults.table import Fault
from cranepilot.sim.hands import Levers
from cranepilot.sim.move import MoveResult
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import Snapshot, Weather
from cranepilot.vision.rig import Rig

OFFERED_FAULTS = {
    "link-cut": "Cut the link",
    "plc-restart": "Restart the PLC",
    "controller-frozen": "Freeze the controller",
    "camera-black": "Black out one camera",
    "cameras-black": "Black out all cameras",
    "cameras-frozen": "Freeze all cameras",
    "pin-stuck-on": "Stick a landed pin",
    "twistlock-stuck": "Jam the twistlocks",
    "emergency-stop": "Emergency stop",
    "joystick-override": "Touch a joystick",
}
_BY_HAND_LIMIT_S = 600.0
_LEVERS_HELD_S = 0.4  # so that a page which closes with a key down lets go of it
# Without a graphics card, a close-up of this size takes a fifth of a tick to render, and the overview half of one.
_EFFORT = Effort(176, 0.012)
_OVERVIEW_PX, _OVERVIEW_S = 384, 0.29
_MOST_BEHIND_S = 0.1  # a slow computer plays slowly, instead of rushing to catch up

Notch = Annotated[int, Field(ge=-2, le=2)]


class NewMove(Settings):
    mode: Literal["auto", "advisory"]
    weather: Weather | None
    wind_mps: float = Field(ge=0, le=30)

    def applied_to(self, scenario: Scenario) -> Scenario:
        limit_s = Scenario().time_limit_s if self.mode == "auto" else _BY_HAND_LIMIT_S
        changes = {"weather": self.weather, "wind_mps": self.wind_mps, "time_limit_s": limit_s}
        return scenario.model_copy(update=changes | {"pilot": PilotSettings(mode=self.mode)})


class _Sticks(Settings):
    right: Notch = 0
    forward: Notch = 0
    up: Notch = 0
    clockwise: Notch = 0
    lock: bool = False


class _Command(Settings):
    move: NewMove | None = None
    fault: str | None = None
    levers: _Sticks | None = None


class Abandoned(Exception):
    """The viewer has asked for another move, or has left."""


class SimulationPage:
    def __init__(self, settings: HudSettings, rig: Rig, first: Scenario) -> None:
        choices = {"mode": first.pilot.mode, "weather": first.weather, "wind_mps": first.wind_mps}
        self.hud = Hud(settings, {"simulation": choices | {"faults": OFFERED_FAULTS}})
        self._rig, self._settings = rig, settings
        self._wanted: NewMove | None = None
        self._faults: list[str] = []
        self._sticks, self._sticks_s = _Sticks(), -math.inf
        self.on_call = OnCall([Fault(name=name) for name in OFFERED_FAULTS], self._asked_faults)

    def begin(self, scenario: Scenario, seed: int) -> None:
        self._viewer = Viewer(self._rig, self._settings, scenario.pilot.mode == "auto")
        self._about: View = {"seed": seed, "wind_mps": scenario.wind_mps}
        self._started_s = self._overview_s = -math.inf
        self._faults.clear()

    def show(self, tick: Tick, frames: Sequence[Frame], outlines_px: Outlines, yard: Snapshot, studio: Studio) -> None:
        """Waits until the tick is due. Pictures are drawn here, since the renderer belongs to this thread."""
        self._started_s = max(self._started_s, time.monotonic() - tick.time_s - _MOST_BEHIND_S)
        time.sleep(max(0.0, self._started_s + tick.time_s - time.monotonic()))
        ticked_s, self._last = time.monotonic(), (tick, frames, outlines_px, yard, studio)
        if self.hud.viewers:
            view = self._viewer.view(tick, frames, outlines_px, _EFFORT) | {"simulation": self._about}
            self.hud.show(lambda: view, ticked_s)
            if tick.time_s - self._overview_s > _OVERVIEW_S:
                self._draw_overview(yard, studio)
        self._listen()
        if self._wanted or (self.hud.deserted and not tick.cue.automatic):
            raise Abandoned

    def end(self, move: MoveResult) -> None:
        tick, frames, outlines_px, yard, studio = self._last
        self._draw_overview(yard, studio)
        about = self._about | {"result": asdict(move)}
        self.hud.pause(self._viewer.view(tick, frames, outlines_px) | {"simulation": about})

    def next_move(self, stay: bool) -> NewMove | None:
        """None once nobody is looking."""
        while not self._wanted and (stay or not self.hud.deserted):
            self.hud.await_command()
            self._listen()
        wanted, self._wanted = self._wanted, None
        return wanted

    def _asked_faults(self) -> Iterator[str]:
        while self._faults:
            yield self._faults.pop()

    def levers(self) -> Levers:
        sticks = self._sticks if time.monotonic() - self._sticks_s < _LEVERS_HELD_S else _Sticks()
        gantry, trolley = cab_from_spreader(self._settings.facing or AS_DRAWN).T @ (sticks.right, sticks.forward)
        return Levers(round(gantry), round(trolley), sticks.up, -sticks.clockwise, sticks.lock)

    def _draw_overview(self, yard: Snapshot, studio: Studio) -> None:
        picture = picture_url(draw_yard(onlooker_frame(yard, studio, _OVERVIEW_PX)))
        self._about, self._overview_s = self._about | {"picture": picture}, yard.time_s

    def _listen(self) -> None:
        for text in self.hud.commands():
            with suppress(ValidationError):
                command = _Command.model_validate_json(text)
                self._wanted = command.move or self._wanted
                if command.fault in OFFERED_FAULTS:
                    self._faults.append(command.fault)
                if command.levers:
                    self._sticks, self._sticks_s = command.levers, time.monotonic()
