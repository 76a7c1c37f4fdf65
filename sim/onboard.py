"""The controller's side of a lockstep move: the cameras and the link as it gets them, and its loop."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from cranepilot.controller.inspection import Inspector
from cranepilot.controller.loop import run_loop
from cranepilot.controller.pilot import Pilot
from cranepilot.controller.planners.planner import MakePlanner
from cranepilot.controller.recording.contents import Start
from cranepilot.controller.service import Service
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Tick
from cranepilot.hal.cameras.frame import Camera, Frame
from cranepilot.hal.cameras.restamped import RestampedCamera
from cranepilot.hal.clock import Clock
from cranepilot.hal.links.link import Link
from cranepilot.sim.faults.lockstep import LockstepBench, Ticks, camera_problems
from cranepilot.sim.setup import Setup
from cranepilot.vision.lockholes.sighting import Perception

if TYPE_CHECKING:
    from cranepilot.controller.mounts.watch import RigWatch
    from cranepilot.controller.recording.recorder import Recorder


@dataclass
class Onboard:
    setup: Setup
    settings: PilotSettings
    make_planner: MakePlanner
    clock: Clock
    cameras: Mapping[str, Camera]
    perception: Perception
    link: Link
    bench: LockstepBench | None  # only a move that may have faults needs one
    inspector: Inspector | None
    recorder: "Recorder | None"
    watch: "RigWatch | None"

    def __post_init__(self) -> None:
        self._cameras: list[Camera] = []
        for name, camera in self.cameras.items():
            stamped = RestampedCamera(camera, self.setup.late_s.get(name, 0.0))
            self._cameras.append(self.watch.camera(name, stamped) if self.watch else stamped)
        self._link = self.recorder.link(self.link) if self.recorder else self.link

    @property
    def restarted(self) -> bool:
        return self.bench is not None and self.bench.restarts > 0

    def ticks(self) -> Iterator[tuple[Tick | None, list[Frame]]]:
        """Of a new pilot, with None for each that a fault makes it miss."""
        for tick, frames in self.bench.run(self._start, self.clock) if self.bench else self._start(False):
            if tick and self.recorder:
                self.recorder.note(tick)
            if tick and self.watch:
                self.watch.note(tick, camera_problems(self.cameras))
            yield tick, frames

    def _start(self, restarted: bool) -> Ticks:
        if self.recorder:
            self.recorder.start(Start.SERVICE if restarted else Start.RELEASED_SERVICE if self.bench else Start.PILOT)
        loop = partial(run_loop, inspector=self.inspector, alarms=self.watch.alarms if self.watch else tuple)
        seams = self.clock, self._cameras, self.perception, self._link
        if not self.bench:
            return loop(Pilot(self.setup.rig, self.settings, self.make_planner), *seams)
        # As in production, since a lone pilot never starts again and so could not show a restart.
        service = Service(self.setup.rig, self.settings, self.make_planner, released=not restarted)
        problems = partial(camera_problems, self.cameras)
        return loop(service, *seams, link_problem=self.bench.link_problem, camera_problems=problems)
