"""What a campaign runs. It holds only names and numbers, so that any process can run any of its moves."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cranepilot.controller.planners import PLANNERS
from cranepilot.controller.planners.planner import MakePlanner
from cranepilot.core.errors import InputError
from cranepilot.sim.campaign.scenario_file import ScenarioFile, load_scenario
from cranepilot.sim.campaign.thresholds import Thresholds
from cranepilot.sim.campaign.user_code import UserCode, UserPlanner, UserPlc
from cranepilot.sim.faults.table import check_cameras, fault_named
from cranepilot.sim.move import MoveResult, run_move
from cranepilot.sim.plc import VirtualPlc
from cranepilot.sim.ranges import Range
from cranepilot.sim.scenario import BUILT_IN
from cranepilot.sim.sensors import SENSORS
from cranepilot.vision.device import on_cpu
from cranepilot.vision.rig import load_rig

if TYPE_CHECKING:
    from cranepilot.controller.recording.recorder import Recorder
    from cranepilot.vision.lockholes.networks import Networks


@dataclass
class Campaign:
    """The fields are the command's options. Making one checks them all, before any move is run."""

    name: str  # of a built-in scenario or a file
    wind: Range | str | None = None
    rig: str | None = None
    sensor: Literal["cameras", "model"] = "cameras"
    models: Path | None = None
    controller: str = "mpc"
    plc: str | None = None
    folder: Path = field(default_factory=Path.cwd)
    faults: Sequence[str] = ()
    scenario: ScenarioFile = field(init=False)

    @on_cpu()
    def __post_init__(self) -> None:
        self.scenario = load_scenario(self.name, self.wind, self.rig)
        faults = (*self.scenario.faults, *map(fault_named, self.faults))
        self.scenario = self.scenario.model_copy(update={"faults": faults})
        check_cameras(faults, list(load_rig(self.scenario.rig)))
        if self.faults and self.name in BUILT_IN:
            # Its thresholds are for healthy moves, and a stop is the right answer to most faults.
            self.scenario = self.scenario.model_copy(update={"thresholds": Thresholds()})
        if self.sensor not in SENSORS:
            raise InputError(f"--sensor {self.sensor}: give {' or '.join(SENSORS)}")
        if self.models and self.sensor == "model":
            raise InputError("--models: --sensor model uses no networks; leave out one of the two")
        if networks := self._networks():
            _ = networks.detector, networks.rim
        if self.controller not in PLANNERS and ":" not in self.controller:
            raise InputError(f"--controller {self.controller}: give {', '.join(PLANNERS)} or MODULE:FACTORY")
        if self.plc is not None and ":" not in self.plc:
            raise InputError(f"--plc {self.plc}: give MODULE:FACTORY, as in my_plc:MyPlc for a class in my_plc.py")
        if self.plc and self.scenario.driver.enabled:
            raise InputError(
                f"--plc {self.plc}: the scenario's driver works a PLC of its own; leave out one of the two"
            )
        self._make_planner()(self.scenario.pilot.crane)
        self._make_plc()

    def run(self, seed: int, recorder: "Recorder | None" = None) -> MoveResult:
        try:
            return run_move(
                self.scenario.for_seed(seed),
                seed,
                SENSORS[self.sensor],
                networks=self._networks(),
                make_plc=self._make_plc,
                make_planner=self._make_planner(),
                recorder=recorder,
            )
        except InputError as error:
            raise InputError(f"{error}. To repeat it: {self.command(seed)}") from error
        except Exception as error:  # a defect of ours, whose traceback would not say which of many moves hit it
            error.add_note(f"To repeat it: {self.command(seed)}")
            raise

    def conditions(self, seed: int) -> dict[str, object]:
        """What a move's row says besides its result."""
        return {"scenario": self.name, "sensor": self.sensor, "wind_mps": self.scenario.wind_for(seed)}

    def command(self, seed: int) -> str:
        """What to type, in the same folder, to run that one move again."""
        options = {
            "--seed": seed,
            "--runs": 1,
            "--wind": self.scenario.wind_for(seed),
            "--sensor": self.sensor,
            "--controller": self.controller,
            "--plc": self.plc,
            "--rig": self.rig,
            "--models": self.models,
        }
        words = [str(word) for option in options.items() if option[1] is not None for word in option]
        words += [word for fault in self.faults for word in ("--fault", fault)]
        name = f"./{self.name}" if self.name.startswith("-") else self.name
        return shlex.join(["cranepilot", "campaign", name, *words])

    def forget_user_code(self) -> None:
        for name in (self.controller, self.plc):
            if name and name not in PLANNERS:
                UserCode(name, self.folder).forget()

    def _make_planner(self) -> MakePlanner:
        return PLANNERS.get(self.controller) or partial(UserPlanner, UserCode(self.controller, self.folder))

    def _make_plc(self) -> UserPlc | VirtualPlc:
        return UserPlc(UserCode(self.plc, self.folder)) if self.plc else VirtualPlc()

    def _networks(self) -> "Networks | None":
        if self.sensor == "model":
            return None
        # Imported here so that modelled runs never load ONNX Runtime.
        from cranepilot.vision.lockholes.networks import Networks, shipped_networks

        return Networks(self.folder / self.models) if self.models else shipped_networks()
