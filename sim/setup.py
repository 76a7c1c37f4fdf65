"""What a scenario and a seed make of a move before it starts, in lockstep or in real time."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cranepilot.core.errors import InputError
from cranepilot.sim.cameras import LATENCY_S, Expose, Shutter, SimulatedCamera, true_rig
from cranepilot.sim.ip_cameras import IpCamera
from cranepilot.sim.physics.site import Site, draw_site
from cranepilot.sim.physics.yard import STEP_S, Yard
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import WEATHERS, Weather
from cranepilot.vision.rig import Rig, load_rig


@dataclass(frozen=True)
class Setup:
    scenario: Scenario
    seed: int
    rig: Rig  # as the controller knows it
    true_rig: Rig
    site: Site
    weather: Weather
    stream_rng: np.random.Generator
    # Where cameras differ from the reference: how late their frames arrive, and what their stamps are late by.
    latencies_s: Mapping[str, float] = field(default_factory=dict)
    late_s: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def draw(cls, scenario: Scenario, seed: int) -> Self:
        rig = load_rig(scenario.rig)
        if seed < 0:
            raise InputError(f"seed: {seed} is negative; give 0 or more")
        if unknown := set(scenario.black_cameras) - set(rig):
            cure = f"choose from {', '.join(rig)}"
            raise InputError(f"black_cameras: {scenario.rig} has no camera {min(unknown)!r}; {cure}")
        # Separate streams, so that a seed gives the same yard and weather whatever the rig.
        site_rng, mount_rng, weather_rng, job_rng, stream_rng = np.random.default_rng(seed).spawn(5)
        site = draw_site(scenario, site_rng, job_rng)
        bolted = true_rig(rig, np.divide(scenario.mount_shift_mm, 1000), mount_rng)
        weather = scenario.weather or WEATHERS[weather_rng.integers(len(WEATHERS))]
        return cls(scenario, seed, rig, bolted, site, weather, stream_rng)

    def yard(self, step_s: float = STEP_S) -> Yard:
        housings_m = [camera.spreader_from_camera(self.site.size_ft)[:3, 3] for camera in self.true_rig.values()]
        return Yard(self.site, housings_m, step_s)

    def shutters(self, expose: Expose, yard: Yard) -> list[Shutter]:
        stream = self.scenario.ip_cameras
        return [
            IpCamera(camera, expose, lambda: yard.time_s, stream, self.stream_rng)
            if stream.enabled
            else SimulatedCamera(camera, expose, lambda: yard.time_s, self.latencies_s.get(name, LATENCY_S))
            for name, camera in self.true_rig.items()
        ]
