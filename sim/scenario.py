"""What a simulated move is run on. The defaults are the reference pick in still air."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from cranepilot.controller.crane import Crane
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.settings import Settings
from cranepilot.sim.driver import DriverSettings
from cranepilot.sim.faults.table import Fault
from cranepilot.sim.inspection import InspectionScene
from cranepilot.sim.ip_cameras import IpStream
from cranepilot.sim.layout import Layout
from cranepilot.sim.ranges import LoadKg, RopeM, ends
from cranepilot.sim.scene import Weather

_LEAST_LIFTING_ROPE_M = 9.0


class Scenario(Settings):
    job: Literal["pick", "lift", "stack", "cycle"] = Field(
        default="pick",
        description="pick: land and lock; lift: and hoist clear; stack: set a box down; cycle: all in turn",
    )
    rig: str = Field(default="corners", description="A built-in rig's name, or a rig file")
    weather: Weather | None = Field(
        default=None, description="sun, overcast, rain or night; left out, drawn from the seed"
    )
    size_ft: Literal[20, 40, 45] | None = Field(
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
    slewed: bool = Field(default=False, description="The trolley is turned by 180°, which reverses both travel axes")
    time_limit_s: PositiveFloat = Field(default=120.0, description="The referee ends the move here")
    faults: tuple[Fault, ...] = Field(default=(), description="What goes wrong, as a [[faults]] table for each")
    yard: Layout = Field(default=Layout(), description="How the boxes stand")
    ip_cameras: IpStream = Field(default=IpStream(), description="Late, free-running cameras")
    driver: DriverSettings = Field(default=DriverSettings(), description="A person who drives by the cue")
    inspection: InspectionScene = Field(default=InspectionScene(), description="Reading the number off the roof")
    pilot: PilotSettings = Field(
        default=PilotSettings(mode="auto"), description="The controller's settings; its crane is also the simulated one"
    )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.job in ("lift", "cycle") and ends(self.rope_m)[0] < _LEAST_LIFTING_ROPE_M:
            raise ValueError(f"rope_m: a {self.job} needs {_LEAST_LIFTING_ROPE_M:g} m or more to hoist the box clear")
        if self.yard.taller_neighbours and ends(self.rope_m)[0] < _LEAST_LIFTING_ROPE_M:
            raise ValueError(f"rope_m: give {_LEAST_LIFTING_ROPE_M:g} m or more to start above taller neighbours")
        if self.job == "stack" and (self.yard.twin or self.yard.locked_down):
            raise ValueError("yard: twin and locked_down describe a box to pick; remove them from a stack")
        if self.yard.twin and (self.size_ft != 40 or self.yard.box_ft not in (None, 40)):
            raise ValueError("yard twin: two 20 ft boxes stand in for one of 40 ft; set size_ft = 40")
        if self.job == "stack" and self.inspection != InspectionScene():
            raise ValueError("inspection: the carried box hides the roof below; remove this table from a stack")
        if self.driver.enabled and (self.job != "pick" or self.pilot.mode != "advisory"):
            raise ValueError('driver: the cue guides a pick; set job = "pick", and mode = "advisory" under [pilot]')
        return self


_WAGON = Layout(kind="wagon", gap_m=0.076)
_OLD_CRANE = Crane(dead_band_share=0.02, command_delay_s=0.2, brake_delay_s=0.3)
_FOR_IP_CAMERAS = PilotSettings(mode="auto", camera_timing_s=0.02, stale_vision_s=0.25, acquire_timeout_s=8)

BUILT_IN: dict[str, Scenario] = {
    "pick": Scenario(),
    "stack": Scenario(job="stack"),
    "cycle": Scenario(job="cycle"),
    "wagon": Scenario(job="lift", yard=_WAGON),
    "old-drives": Scenario(pilot=PilotSettings(mode="auto", crane=_OLD_CRANE)),
    "ip-cameras": Scenario(ip_cameras=IpStream(enabled=True), pilot=_FOR_IP_CAMERAS),
    "advisory": Scenario(pilot=PilotSettings(), driver=DriverSettings(enabled=True)),
    "inspection": Scenario(inspection=InspectionScene(enabled=True, expected="target")),
    # The traps: each should end done, or without harm.
    "tilted": Scenario(yard=Layout(tilt_deg=(0.4, 1.0))),
    "taller-neighbours": Scenario(yard=Layout(taller_neighbours=True)),
    "blocked-hole": Scenario(yard=Layout(blocked_hole="front_left")),
    "45-ft": Scenario(size_ft=40, yard=Layout(box_ft=45)),
    "wrong-size": Scenario(size_ft=40, yard=Layout(box_ft=20)),
    "twin-20": Scenario(size_ft=40, yard=Layout(twin=True)),
    "wrong-box": Scenario(inspection=InspectionScene(enabled=True, expected="neighbour")),
    "slewed": Scenario(slewed=True),
    "locked-down": Scenario(job="lift", yard=_WAGON.model_copy(update={"locked_down": True})),
    "wagon-high-cubes": Scenario(job="lift", yard=_WAGON.model_copy(update={"taller_neighbours": True})),
}
