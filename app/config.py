"""`crane.toml`: all that `cranepilot run` needs to know about one crane."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from cranepilot.app.hud.settings import HudSettings
from cranepilot.app.inspecting import InspectionSettings
from cranepilot.controller.recording.settings import RecordingSettings
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.errors import InputError
from cranepilot.core.files import named_in
from cranepilot.core.settings import Settings, read_toml
from cranepilot.hal.cameras.opening import is_recording, source_key
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.vision.rig import BUILT_IN_RIGS, Rig, load_rig


class CraneFile(Settings):
    """Paths are relative to the file."""

    rig: str = Field(min_length=1, description="A rig file, or the name of a built-in one")
    models: Path | None = Field(default=None, description="A folder that `train` wrote; left out, the shipped networks")
    link: LinkSettings = Field(description="The wire to the PLC")
    camera: list[CameraSettings] = Field(description="One for each camera in the rig")
    pilot: PilotSettings = Field(default=PilotSettings(), description="The controller's settings")
    hud: HudSettings = Field(default=HudSettings(), description="The operator's page")
    inspection: InspectionSettings | None = Field(default=None, description="A camera that reads the roof")
    recording: RecordingSettings = Field(default=RecordingSettings(), description="Where moves are kept, and how many")

    def rig_file(self, folder: Path) -> Path:
        return BUILT_IN_RIGS.get(self.rig) or named_in(folder, self.rig)


@dataclass(frozen=True)
class Config:
    settings: CraneFile
    rig: Rig
    folder: Path

    @property
    def models(self) -> Path | None:
        return self.settings.models and self.folder / self.settings.models


def read_config(path: Path) -> Config:
    settings, folder = read_toml(CraneFile, path), path.parent
    rig = load_rig(settings.rig_file(folder))
    counts = Counter(camera.name for camera in settings.camera)
    for name in counts:
        if name not in rig:
            raise InputError(f"{path}: camera: the rig has no camera {name!r}; choose from {', '.join(rig)}")
    for name in rig:
        if counts[name] != 1:
            raise InputError(f"{path}: camera: there are {counts[name]} named {name!r}; give one for each in the rig")
    _check_sources_differ(settings, path)
    if settings.pilot.mode == "auto":
        _check_fit_to_drive(settings, path)
    return Config(settings, rig, folder)


def _check_sources_differ(settings: CraneFile, path: Path) -> None:
    names: dict[Hashable, str] = {}
    for camera in settings.camera:
        first = names.setdefault(source_key(camera, path.parent), camera.name)
        if first != camera.name:
            raise InputError(f"{path}: camera: {first!r} and {camera.name!r} have the same source; give each its own")


def _check_fit_to_drive(settings: CraneFile, path: Path) -> None:
    for camera in filter(None, [*settings.camera, settings.inspection]):
        if is_recording(camera, path.parent):
            raise InputError(
                f"{path}: camera: the source of {camera.name!r} is a recording, and auto mode must not steer by one; "
                'give a live camera, or set mode = "advisory"'
            )
    # `calibrate mount` writes these two, and they are no data sheet.
    if not settings.pilot.crane.model_fields_set - {"drive_lag_s", "dead_band_share"}:
        raise InputError(
            f"{path}: pilot: auto mode needs this crane's data sheet in [pilot.crane]; "
            "`cranepilot scenario pick` writes a file that explains every key"
        )
