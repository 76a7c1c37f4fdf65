"""Still scenes with far more variety than any one crane meets."""

import math

import numpy as np

from cranepilot.controller.crane import length_m
from cranepilot.core.container import HEIGHT_M, HIGH_CUBE_HEIGHT_M, WIDTH_M
from cranepilot.core.transforms import rotation_zyx, transform
from cranepilot.sim.scene import Container, Snapshot
from cranepilot.vision.lockholes.geometry import SHAPE_SIGMAS


def draw_snapshot(random: np.random.Generator, size_ft: int, height_m: float) -> Snapshot:
    """A spreader `height_m` above its target, as far off as it would be on the way down, among neighbours."""
    roof_m = HEIGHT_M * int(random.integers(1, 4))

    def container(x_m: float, y_m: float, top_m: float) -> Container:
        pitch_rad, roll_rad, along_m, across_m, _ = random.normal(0, SHAPE_SIGMAS)
        pose = transform((x_m, y_m, top_m), rotation_zyx(random.normal(0, 0.002), pitch_rad, roll_rad))
        return Container(pose, size_ft, int(random.integers(2**31)), HIGH_CUBE_HEIGHT_M, along_m, across_m)

    containers = [container(0, 0, roof_m)]
    for along, across in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        if random.random() < 0.6:
            gap_m = 0.076 if along and random.random() < 0.25 else random.uniform(0.3, 0.7)
            drop_m = random.choice([0, 0, 0.305, roof_m - HEIGHT_M])
            x_m, y_m = along * (length_m(size_ft) + gap_m), across * (WIDTH_M + gap_m)
            containers.append(container(x_m, y_m, roof_m - drop_m))
    reach = min(1.0, 0.05 + height_m / 3)
    x_m, y_m, yaw_rad = random.uniform(-reach, reach, 3) * [0.2, 0.2, math.radians(1)]
    return Snapshot(0.0, transform((x_m, y_m, roof_m + height_m), rotation_zyx(yaw_rad)), size_ft, tuple(containers))
