"""What a user asked of `cranepilot hil`, checked before anything starts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cranepilot.app.commissioning import read_real_link
from cranepilot.app.hud.settings import AS_DRAWN, HudSettings
from cranepilot.controller.recording.settings import RecordingSettings
from cranepilot.core.errors import InputError
from cranepilot.hal.codec import TIMEOUT_S
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.sim.campaign.scenario_file import ScenarioFile, load_scenario
from cranepilot.sim.faults.table import FAULTS, check_cameras, fault_named
from cranepilot.sim.hil.cable import LinkKind, free_port
from cranepilot.sim.setup import Setup

SOAK_BUDGET_MB = 200


@dataclass(frozen=True)
class Plan:
    """The fields are the command's options."""

    scenario: str
    seed: int
    link: LinkKind | None
    timeout_s: float | None
    config: Path | None
    rig: str | None
    wind: float | None
    faults: list[str]
    yard_only: bool
    io: bool
    host: str
    port: int
    io_port: int | None
    plc_address: str | None
    pilot_config: Path | None
    record: Path | None = None
    hud_port: int | None = None  # None serves no HUD
    soak_min: float | None = None

    def __post_init__(self) -> None:
        if self.config and (self.link or self.timeout_s):
            raise InputError("--config: its [link] table replaces --link and --timeout-s; leave those out")
        if self.config and not (self.yard_only or self.io):
            raise InputError("--config: it describes one end of a real link; add --yard-only, --plc-only or --io")
        if not self.io and (self.io_port or self.plc_address):
            raise InputError("--io-port and --plc-address describe the yard's I/O; add --io")
        if self.record and self.yard_only:
            raise InputError("--record: --yard-only starts no controller; give --record to your own `cranepilot run`")
        if self.soak_min and self.yard_only:
            raise InputError("--soak-min: it measures the controller's process, which --yard-only does not start")
        if self.host in ("", "0.0.0.0"):
            raise InputError("--host: others must be told where to connect; give one of this computer's addresses")
        if self.config and self.pilot_config and self.config.resolve() == self.pilot_config.resolve():
            raise InputError(f"{self.config}: --pilot-config would replace the --config; choose another name")

    @property
    def kind(self) -> LinkKind:
        return self.link or "modbus"

    @property
    def own_timeout_s(self) -> float:
        return self.timeout_s or TIMEOUT_S

    @property
    def starts_plc(self) -> bool:
        """Whether the virtual PLC runs as a child process, standing in for a real one."""
        return self.io and not (self.yard_only or self.config)

    def hud(self) -> HudSettings:
        if self.hud_port is None:
            return HudSettings(enabled=self.yard_only, facing=AS_DRAWN)
        if self.yard_only and not self.hud_port:
            return HudSettings(facing=AS_DRAWN)
        # Chosen here, so that the page finds a controller that was restarted.
        return HudSettings(facing=AS_DRAWN, port=self.hud_port or free_port())

    def recording(self, folder: Path) -> RecordingSettings:
        """A soak keeps each move in a scratch folder, which is small so that old moves must make room."""
        if self.soak_min:
            return RecordingSettings(folder=folder / "recordings", budget_mb=SOAK_BUDGET_MB)
        return RecordingSettings(enabled=self.yard_only)

    def soak_faults(self) -> list[str]:
        """Those that were named, or else all that this bench can do to a controller that must live on."""
        possible = (name for name, kind in FAULTS.items() if not (self.io and kind.part == "link"))
        return self.faults or [name for name in possible if name != "controller-killed"]

    def real_link(self) -> LinkSettings | None:
        return read_real_link(self.config) if self.config else None

    @cached_property
    def _loaded(self) -> ScenarioFile:
        return load_scenario(self.scenario, self.wind, self.rig)

    def setup(self, seed: int) -> Setup:
        loaded = self._loaded
        if loaded.driver.enabled or loaded.inspection.enabled:
            raise InputError(f"{self.scenario}: hil has no driver and no inspection camera; run it with campaign")
        if self.soak_min and loaded.faults:
            raise InputError(
                f"{self.scenario}: faults: a soak draws its own; remove these, and name kinds with --fault"
            )
        faults = (*loaded.faults, *map(fault_named, self.faults))
        # Two cores can draw two cameras in real time, but not the four that a scenario has by default.
        names_cameras = loaded.black_cameras or any(fault.camera for fault in faults)
        rig = "diagonal" if loaded.rig == "corners" and not (self.rig or names_cameras) else loaded.rig
        for fault in faults:
            if self.yard_only and fault.kind.part == "controller":
                raise InputError(f"{fault.name}: --yard-only has no hold on the controller; stop that one by hand")
            if self.soak_min and fault.name == "controller-killed":
                raise InputError(f"{fault.name}: a soak watches one controller from start to end; leave this fault out")
            if self.io and fault.kind.part == "link":
                raise InputError(f"{fault.name}: with --io the yard is not on the link; pull the real cable instead")
        setup = Setup.draw(loaded.for_seed(seed).model_copy(update={"rig": rig, "faults": faults}), seed)
        check_cameras(faults, list(setup.rig))
        return setup
