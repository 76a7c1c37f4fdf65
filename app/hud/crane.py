"""The page over a real crane. It takes no commands, and no trouble of its own stops the loop."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from cranepilot.app.hud.corners import outlines_of
from cranepilot.app.hud.hud import Hud
from cranepilot.app.hud.settings import HudSettings
from cranepilot.app.hud.view import Viewer
from cranepilot.app.journal import Journal
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Tick
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.rim import Rim
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.rig import Rig


class CranePage:
    def __init__(self, settings: HudSettings, rig: Rig, pilot: PilotSettings, folder: Path) -> None:
        self.hud, self._viewer = Hud(settings, folder=folder), Viewer(rig, settings, pilot.mode == "auto")
        self._oriented = settings.facing is not None

    def open(self, stack: ExitStack, journal: Journal) -> None:
        url = stack.enter_context(self.hud.serving(patient=True)).url
        journal.say("hud", f"The HUD is at {url}", url=url)
        if not self._oriented:
            journal.say("warning", "The HUD shows no arrows until `facing` in [hud] says which way the cab faces")

    def show(self, tick: Tick, frames: Sequence[Frame], rims: Mapping[View, Rim]) -> None:
        self.hud.show(lambda: self._viewer.view(tick, frames, outlines_of(rims)))
