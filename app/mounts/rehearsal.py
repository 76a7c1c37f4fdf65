"""A calibration in the simulator, with a crane's own rig and data sheet, and landings with its result."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace

from cranepilot.app.mounts.prompts import Prompter
from cranepilot.app.mounts.recorded import SessionFacts
from cranepilot.controller.mounts.calibration import Calibration
from cranepilot.controller.mounts.session import Session, roughly
from cranepilot.controller.mounts.steps import Checklist
from cranepilot.controller.recording.contents import Header
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.settings import PilotSettings
from cranepilot.sim.move import MoveResult, run_move
from cranepilot.sim.rehearsal import Truth, drive_session
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import MakeSensors
from cranepilot.vision.device import on_cpu
from cranepilot.vision.rig import load_rig


class Rehearsal:
    def __init__(self, rig: str, pilot: PilotSettings, seed: int, make_sensors: MakeSensors) -> None:
        self._scenario = Scenario(rig=rig, pilot=pilot.model_copy(update={"mode": "auto"}))
        self.rig, self._seed, self._make_sensors = load_rig(rig), seed, make_sensors
        self.truth = Truth.draw(self.rig, seed)

    @on_cpu()
    def drive(self, skew: bool, place: OneFile | None, tell: Callable[[str], None]) -> tuple[Checklist, SessionFacts]:
        pilot, setup = self._scenario.pilot, self.truth.setup(self._scenario, self._seed, self.rig, {})
        facts = SessionFacts(delays_s=dict.fromkeys(self.rig, 0.0), skew=skew, rehearsed=True)
        session = Session(self.rig, pilot.crane, skew)
        prompter = Prompter(session.checklist, tell)
        with ExitStack() as stack:
            if recorder := Recorder(place, real_time=False) if place else None:
                header = Header(roughly(self.rig), pilot, source=facts.model_dump_json())
                stack.enter_context(recorder.recording(header))
            for tick in drive_session(setup, session, self._make_sensors, recorder):
                if recorder:
                    recorder.note(tick)
                if prompter.follow(tick):
                    break
        return session.checklist, facts

    def landings(self, calibration: Calibration, count: int, skew: bool) -> Iterator[MoveResult]:
        """In still air, on other containers and in other weather."""
        delays_s = {name: camera.late_s for name, camera in calibration.cameras.items()}
        for seed in range(self._seed + 1, self._seed + 1 + count):
            setup = self.truth.setup(self._scenario, seed, calibration.rig, delays_s)
            if not skew:
                setup = replace(setup, site=replace(setup.site, yaw_rad=0.0))
            yield run_move(self._scenario, seed, self._make_sensors, setup=setup)
