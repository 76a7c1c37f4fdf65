"""The truth behind one move, drawn from its seed. The controller sees none of it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.sim.layout import draw_box, draw_containers, draw_height_m, draw_slot
from cranepilot.sim.physics.wind import Wind
from cranepilot.sim.ranges import draw
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import Container

_UNKNOWN_SHARE = 0.15
_STACK_GAP_M = 4.0
_START_ABOVE_NEIGHBOURS_M = 1.0
_SHORTEST_START_ROPE_M = 2.0
_SWAY_BIASES = (0.03, 0.03, math.radians(0.1))
_PLAY_M = 0.003  # of the twistlocks in a carried box


@dataclass(frozen=True)
class Site:
    crane: Crane
    size_ft: int  # the spreader's
    containers: tuple[Container, ...]  # the target first
    wind: Wind
    mass_kg: float = 9000.0
    drag_share: float = 1.0
    wind_centre_m: tuple[float, ...] = (0.0, 0.0)
    drive_lag_shares: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    encoder_origins_m: tuple[float, ...] = (0.0, 0.0)
    touchdown_rope_m: float = 12.0
    # The start: where the spreader would hang in the mean wind, measured from the target, and its swing about that.
    gap_m: float = 3.0
    rest_m: tuple[float, ...] = (0.0, 0.0)
    yaw_rad: float = 0.0
    swing_m: tuple[float, ...] = (0.0, 0.0)
    swing_phase_rad: float = 0.0

    slewed: bool = False
    twin: bool = False  # the first two containers are the target
    locked_down: bool = False
    box_kg: float = 10000.0  # of whichever box is lifted
    carried: Container | None = None  # from the start; its pose is in the spreader frame
    slot: Container | None = None  # which of the containers a lifted box is to be stacked on
    slot_error_m: tuple[float, ...] = (0.0, 0.0)  # in the yard's map
    sway_biases: tuple[float, ...] = (0.0, 0.0, 0.0)
    sway_seed: int = 0

    @property
    def targets(self) -> tuple[Container, ...]:
        return self.containers[: 2 if self.twin else 1]


def draw_site(scenario: Scenario, rng: np.random.Generator, job_rng: np.random.Generator) -> Site:
    """What only some jobs need comes from `job_rng`, so that a seed has the same yard and wind in all of them."""
    drawn_ft = int(rng.choice([20, 40]))
    crane, size_ft = scenario.pilot.crane, scenario.size_ft or drawn_ft
    mass_share, drag_share = _within(rng, _UNKNOWN_SHARE, 2, about=1)
    swing_m, heading_rad, phase_rad = rng.uniform(0, [0.1, math.tau, math.tau]).tolist()
    site = Site(
        crane,
        size_ft,
        draw_containers(scenario.yard, size_ft, rng),
        Wind(scenario.wind_mps, rng),
        mass_kg=crane.spreader_kg * mass_share,
        drag_share=drag_share,
        wind_centre_m=_within(rng, 0.3, 2),
        drive_lag_shares=_within(rng, _UNKNOWN_SHARE, 4, about=1),
        encoder_origins_m=_within(rng, 100, 2),
        rest_m=_within(rng, 0.2, 2),
        yaw_rad=math.radians(rng.uniform(-1, 1)),
        swing_m=(swing_m * math.cos(heading_rad), swing_m * math.sin(heading_rad)),
        swing_phase_rad=phase_rad,
        slewed=scenario.slewed,
        twin=scenario.yard.twin,
        locked_down=scenario.yard.locked_down,
        touchdown_rope_m=draw(scenario.rope_m, job_rng),
        box_kg=draw(scenario.load_kg, job_rng),
        sway_biases=tuple((job_rng.uniform(-1, 1, 3) * _SWAY_BIASES).tolist()),
        sway_seed=int(job_rng.integers(1 << 31)),
    )
    if scenario.job == "stack":
        x_m, y_m = _within(job_rng, _PLAY_M, 2)
        carried = draw_box(size_ft, draw_height_m(job_rng), (x_m, y_m, 0), job_rng, level=True)
        site = replace(site, carried=carried, gap_m=_STACK_GAP_M)
    elif scenario.job == "cycle":
        block = draw_slot(scenario.yard, size_ft, job_rng)
        site = replace(site, containers=site.containers + block, slot=block[0], slot_error_m=_within(job_rng, 0.1, 2))
    tallest_m = max(box.top_m for box in site.containers) - site.containers[0].top_m
    gap_m = min(site.gap_m, site.touchdown_rope_m - _SHORTEST_START_ROPE_M)
    return replace(site, gap_m=max(gap_m, tallest_m + _START_ABOVE_NEIGHBOURS_M))


def _within(rng: np.random.Generator, limit: float, count: int, about: float = 0.0) -> tuple[float, ...]:
    return tuple((about + rng.uniform(-limit, limit, count)).tolist())
