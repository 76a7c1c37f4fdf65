"""Inspection in lockstep: a rendered photograph, the real networks, and a finding that arrives after a fixed delay."""

from collections.abc import Callable
from functools import cache
from typing import Literal

from pydantic import Field, NonNegativeFloat

from cranepilot.controller.inspection import Finding
from cranepilot.controller.roof import Photograph, RoofCamera, RoofReader
from cranepilot.core.settings import Settings
from cranepilot.hal.cameras.frame import whole
from cranepilot.sim.scene import Snapshot, Weather
from cranepilot.vision.lockholes.sighting import Predict

# Ahead of the front end beam, with the front at the top of the picture, so that the number reads upright.
CAMERA = RoofCamera(
    size_px=(1280, 720), field_of_view_deg=75, mount="front", position_m=(0.4, 0, 0.35), turn_deg=(0, 12, -90)
)


class InspectionScene(Settings):
    enabled: bool = Field(default=False, description="Whether there is an inspection camera")
    expected: Literal["none", "target", "neighbour"] = Field(
        default="none", description="Whose number the job names: none, target or neighbour"
    )
    override_at_s: NonNegativeFloat | None = Field(default=None, description="When the operator presses the override")
    delay_s: float = Field(default=1.0, gt=0, le=30, description="From a photograph until its finding arrives")


class LockstepInspector:
    """An `Inspector`. Only its camera's pictures have numbers on the roofs, so all others stay as they are."""

    def __init__(self, scene: InspectionScene, snapshot: Callable[[], Snapshot], seed: int, weather: Weather) -> None:
        # Imported here so that modelled runs without inspection never load OpenGL.
        from cranepilot.sim.render.studio import Studio

        self._delay_s, self._snapshot, self._camera = scene.delay_s, snapshot, CAMERA.rig_camera()
        self._studio = Studio(seed, weather, numbered=True)
        self._coming: Finding | None = None
        self._photos = 0

    def inspect(self, size_ft: int | None, predict: Predict) -> Finding | None:
        if not (size_ft or self._coming):
            return None
        yard = self._snapshot()
        if finding := self._coming:
            if yard.time_s - finding.time_s < self._delay_s - 1e-6:
                return None
            self._coming = None
            return finding
        if size_ft and (pose := predict(yard.time_s)) is not None:
            self._photos += 1
            frame = self._studio.frame(self._camera, yard, self._photos)
            self._coming = _reader().read(Photograph(frame.read(whole(frame)), yard.time_s, pose, size_ft))
        return None


@cache
def _reader() -> RoofReader:
    return RoofReader(CAMERA.rig_camera())
