"""Offsets measured from rendered stills, beside the truth: the test of whether `sigma_mm` is honest."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from cranepilot.core.transforms import apply, invert
from cranepilot.sim.cameras import true_rig
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scene import WEATHERS
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.device import on_cpu
from cranepilot.vision.lockholes.align import align_frames
from cranepilot.vision.lockholes.geometry import PITCH, HoleGeometry
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.rig import Rig

HEIGHT_BANDS_M = ((0.3, 1.0), (1.0, 2.0), (2.0, 3.0))


@dataclass(frozen=True)
class ViewResult:
    band: int
    error_m: float | None  # at the worst corner; None without a valid offset
    sigma_m: float | None
    reason: str = ""


@cache
def _networks(models: Path | None) -> Networks:
    """Loaded once in each worker process."""
    return Networks(models)


@on_cpu()
def measure_view(rig: Rig, models: Path | None, seed: int, index: int) -> ViewResult:
    random = np.random.default_rng([seed, index, 1])
    band, size_ft = index % len(HEIGHT_BANDS_M), int(random.choice([20, 40]))
    snapshot = draw_snapshot(random, size_ft, random.uniform(*HEIGHT_BANDS_M[band]))
    studio = Studio(int(random.integers(2**63)), WEATHERS[index % len(WEATHERS)])
    geometry = HoleGeometry(rig, size_ft)
    frames = [studio.frame(camera, snapshot, 0) for camera in true_rig(rig, (0, 0, 0), random).values()]
    target = align_frames(geometry, _networks(models), frames)
    if isinstance(target, str):
        return ViewResult(band, None, None, target)
    # An offset is x, y, z and yaw, so both sides of the comparison use the nominal, level hole pattern.
    spreader_from_target = invert(snapshot.world_from_spreader) @ snapshot.containers[0].world_from_container
    offset = target.fit.pose.copy()
    offset[PITCH:] = 0
    true_holes_m = apply(spreader_from_target, geometry.holes_m(np.zeros_like(offset)))
    error_m = np.linalg.norm((geometry.holes_m(offset) - true_holes_m)[:, :2], axis=1).max()
    return ViewResult(band, float(error_m), target.fit.sigma_m)
