"""A crane whose cameras are not where its rig file says, and a calibration's session on it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.spatial.transform import Rotation

from cranepilot.controller.loop import run_loop
from cranepilot.controller.mounts.accuracy import aligned
from cranepilot.controller.mounts.follower import Follower
from cranepilot.controller.mounts.session import Session, roughly
from cranepilot.controller.mounts.submit import at_once
from cranepilot.controller.planners.planner import SWAYING, corner_error_m
from cranepilot.controller.tick import Tick
from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import transform
from cranepilot.hal.cameras.restamped import RestampedCamera
from cranepilot.sim.commissioner import Commissioner
from cranepilot.sim.desk import Desk
from cranepilot.sim.modelled import ModelledPerception
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import MakeSensors, Shoot
from cranepilot.sim.setup import Setup
from cranepilot.sim.world import MemoryLink, World
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.rig import Rig, RigCamera

if TYPE_CHECKING:
    from cranepilot.controller.recording.recorder import Recorder

OFF_M, OFF_RAD, DELAYS_S = 0.03, math.radians(3), (0.08, 0.26)
_LONGEST_S = 900.0
_TRUTH_STREAM, _HANDS_STREAM = 2, 3


@dataclass(frozen=True)
class Truth:
    """How the cameras really are. It stays the same from move to move."""

    rig: Rig
    delays_s: Mapping[str, float]  # from exposure to arrival

    @classmethod
    def draw(cls, rig: Rig, seed: int) -> Self:
        """Each camera is 30 mm and 3° off, each in a direction of its own."""
        rng = np.random.default_rng([seed, _TRUTH_STREAM])

        def towards() -> Floats:
            direction = rng.normal(size=3)
            return direction / np.linalg.norm(direction)

        bolted = {name: moved(camera, OFF_M * towards(), OFF_RAD * towards()) for name, camera in rig.items()}
        return cls(bolted, {name: rng.uniform(*DELAYS_S) for name in rig})

    def setup(self, scenario: Scenario, seed: int, rig: Rig, assumed_s: Mapping[str, float]) -> Setup:
        """For a controller that has this rig, and takes these delays off the frames' arrival."""
        late_s = {name: delay_s - assumed_s.get(name, 0.0) for name, delay_s in self.delays_s.items()}
        return replace(Setup.draw(scenario, seed), rig=rig, true_rig=self.rig, latencies_s=self.delays_s, late_s=late_s)

    def offset_error_m(self, rig: Rig, size_ft: int, height_m: float) -> float:
        """What this rig's errors alone make of an offset, at the worst corner."""
        geometries = HoleGeometry(self.rig, size_ft), HoleGeometry(rig, size_ft)
        pose, views, pose_by_rays = aligned(geometries[1], height_m)
        seen, expected = (geometry.expected(pose, views).values[:, :2].ravel() for geometry in geometries)
        return corner_error_m(size_ft, (pose_by_rays @ (seen - expected))[None, SWAYING])


def moved(camera: RigCamera, shift_m: Floats, turn_rad: Floats) -> RigCamera:
    """Along and about its own axes."""
    change = transform(shift_m, Rotation.from_rotvec(turn_rad).as_matrix())
    return replace(camera, mount_from_camera=camera.mount_from_camera @ change)


def drive_session(
    setup: Setup, session: Session, make_sensors: MakeSensors, recorder: "Recorder | None" = None
) -> Iterator[Tick]:
    """Until the caller stops, or the person gives up."""
    rig, checklist, skew = roughly(setup.rig), session.checklist, session.checklist.skew
    if not skew:  # such a crane's spreader hangs square with the rails, and so with the stacks
        setup = replace(setup, site=replace(setup.site, yaw_rad=0.0))
    with setup.yard() as yard:
        shoot = Shoot(rig, setup.seed, setup.weather, None)
        (expose, tracker), (_, searcher) = make_sensors(shoot), make_sensors(shoot)
        (link, plc_link), shutters = MemoryLink.pair(), setup.shutters(expose, yard)
        person = Commissioner(yard, checklist, np.random.default_rng([setup.seed, _HANDS_STREAM]))
        world = World(yard, Desk(yard, setup.scenario), person, plc_link, shutters)
        cameras = [RestampedCamera(shutter, setup.late_s[name]) for name, shutter in zip(rig, shutters, strict=True)]
        if recorder and not isinstance(tracker, ModelledPerception):
            tracker, searcher = recorder.vision(tracker), recorder.vision(searcher)  # type: ignore[arg-type]
        follower = Follower(rig, tracker, searcher, lambda: checklist.height_m, at_once)
        for tick, _ in run_loop(session, world, cameras, follower, recorder.link(link) if recorder else link):
            yield tick
            if yard.time_s > _LONGEST_S:
                return
