"""What a simulated move is run on. The defaults are the reference pick in still air."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from cranepilot.controller.settings import PilotSettings
from cranepilot.core.settings import Settings
from cranepilot.sim.ranges import LoadKg, RopeM
from cranepilot.sim.scene import Weather


class Scenario(Settings):
    rig: str = Field(default="corners", description="A built-in rig's name, or a rig file")
    weather: Weather | None = Field(
        default=None, description="sun, overcast, rain or night; left out, drawn from the seed"
    )
    size_ft: Literal[20, 40] | None = Field(
        default=None, description="The spreader's size; left out, 20 or 40 by the seed"
    )
    wind_mps: float = Field(default=0.0, ge=0, le=30, description="The mean wind; its direction is drawn from the seed")
    rope_m: RopeM = Field(default=12.0, description="Rope length at touchdown, or [least, most] to draw from")
    load_kg: LoadKg = Field(default=(2300.0, 30000.0), description="A lifted box's mass, or [least, most] to draw from")
    black_cameras: tuple[str, ...] = Field(default=(), description="Cameras whose frames turn black")
    black_from_s: NonNegativeFloat = Field(default=0.0, description="When those cameras go black")
    mount_shift_mm: tuple[float, float, float] = Field(
        default=(0.0, 0.0, 0.0), description="Added to every true camera mount, unknown to the controller"
    )
    time_limit_s: PositiveFloat = Field(default=120.0, description="The referee ends the move here")
    pilot: PilotSettings = Field(
        default=PilotSettings(mode="auto"), description="The controller's settings; its crane is also the simulated one"
    )


BUILT_IN: dict[str, Scenario] = {"pick": Scenario()}
