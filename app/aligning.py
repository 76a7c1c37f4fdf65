"""The container's offset from one picture per camera, for `cranepilot align` and the Python API."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cranepilot.app.pictures import Picture, read_frames
from cranepilot.app.wiring import load_networks
from cranepilot.core.container import HOLE_SPACING_ALONG_M
from cranepilot.core.errors import InputError
from cranepilot.vision.lockholes.align import align_frames
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.rig import load_rig


@dataclass(frozen=True)
class Offset:
    """Where the container is in the spreader's frame: x to the front, y to the left, z up."""

    valid: Literal[True] = field(default=True, init=False)
    x_mm: float
    y_mm: float
    z_mm: float
    yaw_deg: float  # counter-clockwise, seen from above
    sigma_mm: float  # the expected root-mean-square horizontal error at the worst corner
    landable: bool  # whether it is sure enough to land on
    advice: str  # why it is not


@dataclass(frozen=True)
class NoOffset:
    valid: Literal[False] = field(default=False, init=False)
    reason: str


def align(
    images: Mapping[str, Picture], *, rig: str | Path, size_ft: int, models: str | Path | None = None
) -> Offset | NoOffset:
    """From an image file or an array for each working camera, by its name in the rig.

    `rig` is a rig file or a built-in one's name. `size_ft` is the spreader's setting: 20, 40 or 45.
    """
    if size_ft not in HOLE_SPACING_ALONG_M:
        raise InputError(f"size_ft is {size_ft!r}; give 20, 40 or 45")
    cameras = load_rig(rig)
    if not isinstance(images, Mapping) or not images:
        raise InputError(f"images: give a dict with an image for each working camera, of {', '.join(cameras)}")
    if unknown := [name for name in images if name not in cameras]:
        raise InputError(f"{unknown[0]}: {rig} has no such camera; choose from {', '.join(cameras)}")
    target = align_frames(HoleGeometry(cameras, size_ft), load_networks(models), read_frames(cameras, images))
    if isinstance(target, str):
        return NoOffset(target)
    fit = target.fit
    x_mm, y_mm, z_mm = (round(1000 * metres, 1) for metres in fit.pose[:3].tolist())
    yaw_deg, sigma_mm = round(math.degrees(fit.pose[3]), 4), round(1000 * fit.sigma_m, 1)
    return Offset(x_mm, y_mm, z_mm, yaw_deg, sigma_mm, not fit.doubt, fit.doubt)
