"""The bay itself: people, the ground, the canopy, lamps and what stands behind."""

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import rotation_zyx, transform
from cranepilot.sim.bay.solids import Finish, Solids, metal, paint, rubber
from cranepilot.sim.render.materials import linear_colour

_UPRIGHT = rotation_zyx(0, 0, np.pi / 2)  # stands a turned part on its end
_BALL = [(-np.cos(angle), np.sin(angle)) for angle in np.linspace(0, np.pi, 7)]


def build_person(solids: Solids, random: np.random.Generator, feet_m: Floats) -> None:
    """Standing or crouching, with both hands at work."""
    tall, facing = random.uniform(0.65, 1.05), rotation_zyx(random.uniform(0, 2 * np.pi))
    vest = Finish(linear_colour(random.uniform(0.03, 0.22), 0.95, 0.95), 0, random.choice([0, 5]))
    clothes, skin = paint(random, 0.8, (0.1, 0.7)), Finish(linear_colour(0.06, 0.45, random.uniform(0.3, 0.9)))
    solids.place = transform(feet_m, facing)
    for side in (-1, 1):
        knee_m, hand_m = [side * 0.12, 1.1 - tall, 0.45 * tall], random.uniform([0, 0.1, 0.7], [0.5, 0.6, 1.5])
        solids.hose([[side * 0.12, 0, 0], knee_m, [side * 0.09, 0, 0.95 * tall]], 0.08, clothes)
        arm_m = np.array([[0.19, 0, 1.4 * tall], [0.34, 0.05, 1.05 * tall], hand_m]) * [side, 1, 1]
        solids.hose(arm_m, 0.047, clothes)
        solids.box(arm_m[-1], [0.09, 0.11, 0.09], paint(random))
    solids.place = transform(feet_m, facing * [1, 0.65, tall] @ _UPRIGHT)
    solids.turned([(0.85, 0.17), (1.1, 0.18), (1.4, 0.21), (1.48, 0.06)], vest if random.random() < 0.6 else clothes)
    for lift_m, size_m, finish in ((0.1, 0.1, skin), (0.16, 0.11, paint(random))):
        solids.place = transform(feet_m + np.array([0, 0, 1.46 * tall + lift_m]), size_m * _UPRIGHT)
        solids.turned(_BALL, finish, 10)
    solids.place = np.eye(4)


def build_surroundings(solids: Solids, random: np.random.Generator, background: str, night: bool) -> None:
    """The truck is parked up to 8° askew, so in its frame the bay is."""
    truck_from_bay = transform([0, random.uniform(-0.4, 0.4), 0], rotation_zyx(np.radians(random.uniform(-8, 8))))
    for _ in range(random.integers(5, 12)):
        solids.place = truck_from_bay @ transform([random.uniform(-16, 16), random.uniform(4, 14), 0])
        _far_thing(solids, random, background)
    solids.place = truck_from_bay
    for x_m in random.uniform(-9, 9, 4):
        solids.box([x_m, 3.3, 2.5], [0.25, 0.25, 5], metal(random))
        solids.box([x_m, 3.1, random.uniform(0.3, 3.5)], [0.3, 0.1, 0.15], Finish(np.ones(3), -5.0 * night))
    if random.random() < 0.5:
        solids.box([random.uniform(-5, 5), random.uniform(-2, 2), 5], [9, 6, 0.2], paint(random))
    solids.box([0, -0.45, 0.003], [20, 0.12, 0.004], paint(random, 0.9, (0.7, 1)))
    solids.box([0, -1.3, 0], [9, 0.8, random.uniform(0.01, 0.1)], paint(random, 0.2, (0.3, 0.7)))
    solids.box([0, 0, -0.05], [120, 120, 0.1], Finish(paint(random, 0.15, (0.25, 0.7)).colour))
    solids.place = np.eye(4)


def _far_thing(solids: Solids, random: np.random.Generator, background: str) -> None:
    size_m = random.uniform(1.5, 5)
    if background == "sheds":
        solids.box([0, size_m, size_m / 2], [2 * size_m, size_m, size_m], paint(random, 0.6))
    elif background == "pipe racks":
        for z_m in random.uniform(0.2, 4, 3):
            solids.hose([[-8, 0, z_m], [8, 0, z_m]], random.uniform(0.05, 0.25), paint(random), 7)
        solids.box([0, 0, 2], [0.2, 0.2, 4], metal(random))
    elif background == "fence":
        boards = paint(random, 0.5)._replace(ribs_per_m=5)
        for x_m in np.arange(-2, 2, 0.5):
            solids.box([x_m, 0, 1.2], [0.35, 0.05, 2.4], boards)
    elif background == "trees":
        solids.hose([[0, 0, 0], [0, 0, size_m]], 0.15, rubber(random), 5)
        solids.place = solids.place @ transform([0, 0, size_m / 2], size_m / 2.5 * _UPRIGHT)
        solids.turned(_BALL, Finish(linear_colour(random.uniform(0.2, 0.35), 0.7, random.uniform(0.2, 0.55))), 7)
    else:  # a tank farm
        solids.place = solids.place @ transform([0, size_m, 0], _UPRIGHT)
        solids.turned([(0, size_m), (7, size_m), (7.5, 0)], paint(random, 0.2, (0.5, 1)), 20)
