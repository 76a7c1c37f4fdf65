"""What a simulated move is run on. The defaults are the reference pick in still air."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from cranepilot.controller.settings import PilotSettings
from cranepilot.core.settings import Settings
from cranepilot.sim.scene import Weather


class Scenario(Settings):
    rig: str = "corners"  # a built-in rig's name, or a rig file
    weather: Weather | None = None  # None: drawn from the seed
    size_ft: Literal[20, 40] | None = None  # likewise
    wind_mps: Annotated[float, Field(ge=0, le=30)] = 0.0
    black_cameras: tuple[str, ...] = ()
    black_from_s: NonNegativeFloat = 0.0  # when those cameras go black
    mount_shift_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)  # added to every true mount
    time_limit_s: PositiveFloat = 120.0
    pilot: PilotSettings = PilotSettings(mode="auto")  # its `crane` is also the yard's, before the unknowns
