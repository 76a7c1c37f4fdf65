"""What a user asked of `cranepilot hil`, checked before anything starts."""

from dataclasses import dataclass
from pathlib import Path

from cranepilot.app.commissioning import read_link
from cranepilot.app.hud.settings import AS_DRAWN, HudSettings
from cranepilot.core.errors import InputError
from cranepilot.hal.codec import TIMEOUT_S
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.sim.campaign.scenario_file import load_scenario
from cranepilot.sim.faults.table import check_cameras, fault_named
from cranepilot.sim.hil.cable import LinkKind, free_port
from cranepilot.sim.setup import Setup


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

    def __post_init__(self) -> None:
        if self.config and (self.link or self.timeout_s):
            raise InputError("--config: its [link] table replaces --link and --timeout-s; leave those out")
        if self.config and not (self.yard_only or self.io):
            raise InputError("--config: it describes one end of a real link; add --yard-only, --plc-only or --io")
        if not self.io and (self.io_port or self.plc_address):
            raise InputError("--io-port and --plc-address describe the yard's I/O; add --io")
        if self.record and self.yard_only:
            raise InputError("--record: --yard-only starts no controller; give --record to your own `cranepilot run`")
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

    def real_link(self) -> LinkSettings | None:
        return read_link(self.config) if self.config else None

    def setup(self) -> Setup:
        loaded = load_scenario(self.scenario, self.wind, self.rig)
        if loaded.driver.enabled or loaded.inspection.enabled:
            raise InputError(f"{self.scenario}: hil has no driver and no inspection camera; run it with campaign")
        faults = (*loaded.faults, *map(fault_named, self.faults))
        # Two cores can draw two cameras in real time, but not the four that a scenario has by default.
        names_cameras = loaded.black_cameras or any(fault.camera for fault in faults)
        rig = "diagonal" if loaded.rig == "corners" and not (self.rig or names_cameras) else loaded.rig
        for fault in faults:
            if self.yard_only and fault.kind.part == "controller":
                raise InputError(f"{fault.name}: --yard-only has no hold on the controller; stop that one by hand")
            if self.io and fault.kind.part == "link":
                raise InputError(f"{fault.name}: with --io the yard is not on the link; pull the real cable instead")
        setup = Setup.draw(loaded.for_seed(self.seed).model_copy(update={"rig": rig, "faults": faults}), self.seed)
        check_cameras(faults, list(setup.rig))
        return setup
