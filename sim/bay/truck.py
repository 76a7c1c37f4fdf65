"""The tanker round its ports: housing, tank, wheels, lettering and clutter."""

import string

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import rotation_zyx, transform
from cranepilot.sim.bay.parts import Build
from cranepilot.sim.bay.signs import draw_plate_style
from cranepilot.sim.bay.solids import Solids, metal, paint, rubber
from cranepilot.sim.bay.styles import Styles

# A tank's section: its sides, and its half width and half height to the corners.
_SECTIONS = {"round": (28, 1.0, 1.0), "oval": (28, 1.05, 0.75), "square": (4, 1.45, 1.2)}


def build_truck(build: Build, mouths_m: dict[int, Floats], styles: Styles) -> None:
    random, solids = build.random, build.solids
    half_m = max(mouth_m[0] for mouth_m in mouths_m.values()) + random.uniform(0.22, 0.5)
    height_m = mouths_m[1][2]
    _clutter(build, half_m, height_m)
    _housing(solids, random, str(random.choice(styles.housings)), half_m, height_m)
    tyre, frame = rubber(random), paint(random, 0.7, (0.1, 0.6))
    for side in (-1, 1):
        first_m = half_m + random.uniform(0.7, 2)
        for x_m in (first_m, first_m + 1.3):
            solids.place = transform([side * x_m, 0.05, 0.52])
            solids.turned([(0.05, 0.29), (0, 0.33), (0, 0.46), (0.05, 0.52), (0.5, 0.52)], tyre, 20)
            solids.turned([(0, 0), (0, 0.09), (0.1, 0.12), (0.12, 0.22), (0.04, 0.29)], metal(random))
            solids.box([0, 0.3, 0.6], [1.2, 0.6, 0.04], frame)
    solids.place = np.eye(4)
    solids.box([0, 0.9, height_m + 0.2], [11, 0.1, 0.3], frame)
    sides, wide_m, high_m = _SECTIONS[str(random.choice(styles.tanks))]
    axes = rotation_zyx(np.pi / 2) * [wide_m, 1, high_m]
    solids.place = transform([random.uniform(-2, 2), 1.32, height_m + 0.3 + min(high_m, 0.9)], axes)
    shell = metal(random) if random.random() < 0.5 else paint(random, 0.9, (0.4, 1))
    solids.turned([(-5.3, 0), (-5, 1), (5, 1), (5.3, 0)], shell, sides)
    for y_m in random.uniform(-4, 4, random.integers(5)):
        solids.turned([(y_m, 1), (y_m, 1.03), (y_m + 0.08, 1.03), (y_m + 0.08, 1)], shell, sides)
    solids.place = np.eye(4)


def _housing(solids: Solids, random: np.random.Generator, kind: str, half_m: float, height_m: float) -> None:
    finish = (metal if random.random() < 0.4 else paint)(random)
    low_m, high_m = height_m - random.uniform(0.2, 0.35), height_m + random.uniform(0.58, 0.75)
    middle_m, tall_m, back_m = (low_m + high_m) / 2, high_m - low_m, random.uniform(0.27, 0.4)
    if kind in ("cabinet", "shutter"):
        for side in (-1, 1):
            solids.box([side * half_m, 0.22, middle_m], [0.03, 0.4, tall_m], finish)
            solids.box([0, 0.22, middle_m + side * tall_m / 2], [2 * half_m, 0.4, 0.03], finish)
    if kind == "cabinet":
        solids.box([0, -0.2, high_m + 0.1], [2 * half_m, 0.5, 0.02], finish)  # its raised door
        solids.box([0, back_m, middle_m], [2 * half_m, 0.02, tall_m], paint(random))
    elif kind == "shutter":
        slats = finish._replace(ribs_per_m=14)
        solids.box([0, 0.02, high_m + 0.1], [2 * half_m, 0.03, 0.3], slats)
        solids.box([0, back_m, middle_m], [2 * half_m, 0.02, tall_m], slats)
    elif kind == "skirt":
        solids.box([0, back_m, middle_m], [9, 0.02, tall_m], finish)
        solids.box([0, back_m - 0.02, random.uniform(low_m, high_m)], [9, 0.02, 0.07], paint(random))
    elif kind == "cage":
        for x_m in np.arange(-half_m, half_m, random.uniform(0.1, 0.16)):
            solids.box([x_m, back_m, middle_m], [0.02, 0.02, tall_m], finish)
    if kind in ("rails", "cage"):
        for z_m in (low_m, high_m):
            solids.box([0, 0.2, z_m], [random.uniform(2 * half_m, 8), 0.04, 0.08], finish)
    solids.box([0, 0.2, height_m - 0.13], [2 * half_m, 0.05, 0.05], finish)


def _clutter(build: Build, half_m: float, height_m: float) -> None:
    """Things that a detector might take for a port or a number: sockets, gauges, reflectors and placards."""
    random, solids = build.random, build.solids

    def spot() -> Floats:
        side, beside = random.choice([-1, 1]), random.random() < 0.6
        x_m = side * (half_m + random.uniform(0.15, 0.9)) if beside else random.uniform(-half_m, half_m)
        z_m = random.uniform(-0.3, 0.7) if beside else random.choice([random.uniform(0.55, 0.9), -0.3])
        return np.array([x_m, random.uniform(0.05, 0.22), height_m + z_m])

    for _ in range(random.integers(6)):
        solids.place, radius_m = transform(spot()), random.uniform(0.02, 0.05)
        solids.turned([(0, 0), (0, radius_m), (0.08, radius_m)], paint(random), 10)
        solids.box([0, 0.11, 0], random.uniform([0.08, 0.06, 0.08], [0.3, 0.08, 0.25]), paint(random))
    solids.place = np.eye(4)
    for _ in range(random.integers(4)):
        solids.hose([spot() + np.array([0, 0.2, 0]) for _ in range(4)], random.uniform(0.005, 0.03), paint(random), 5)
    for _ in range(random.integers(5)):
        letters = list(string.digits if random.random() < 0.6 else string.ascii_uppercase)
        words, tall_m = "".join(random.choice(letters, random.integers(3, 7))), random.uniform(0.05, 0.14)
        placard = build.signs.text(words, draw_plate_style(random, "grotesque"))
        solids.sign(spot(), (0.6 * tall_m * len(words), tall_m), placard)
