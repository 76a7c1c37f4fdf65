"""The depot's loading arms: a coupler, its number and its hose."""

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import apply, rotation_zyx, transform
from cranepilot.sim.bay.hookups import LIQUID_ARMS, VAPOUR, Hookup
from cranepilot.sim.bay.parts import Build, port_owner
from cranepilot.sim.bay.ports import BOXED_DEPTH_M
from cranepilot.sim.bay.signs import draw_plate_style
from cranepilot.sim.bay.solids import Finish, Solids, metal, paint, rubber
from cranepilot.sim.bay.styles import SEEN

_PARKED_IN_VIEW_SHARE = 0.5
_COLLAR_M = (-0.07, 0.035)


def build_arms(build: Build, mouths_m: dict[int, Floats], hookup: Hookup, away: float) -> None:
    """`away` is the sign of x on the side that the gantry stands, opposite the camera."""
    random, solids = build.random, build.solids
    typeface, plate_m = str(random.choice(SEEN.typefaces)), random.uniform(0.115, 0.145)
    plates, alike, overhead = draw_plate_style(random, typeface), random.random() < 0.6, random.random() < 0.15
    above_m = np.array([0, random.uniform(-0.03, 0.02), 0.11 + plate_m / 2])
    for arm in (VAPOUR, *LIQUID_ARMS):
        port = hookup.port_by_arm.get(arm)
        seated = port is not None and arm != hookup.unseated
        if port is None and random.random() > _PARKED_IN_VIEW_SHARE:
            continue
        solids.place = _parked(random, mouths_m) if port is None else _offered(random, mouths_m[port], seated)
        solids.owner = port_owner(port) if port is not None and seated else 70 + 7 * arm
        # One in five has the other kind of coupler, so that a coupler says nothing of the port under it.
        radius_m = _coupler(solids, random, cam_locked=(arm == VAPOUR) == (random.random() < 0.8))
        if seated:
            label = "coupler_on_vapour" if port == VAPOUR else "coupler_on_liquid"
            build.fitting(label, port, (-0.03, BOXED_DEPTH_M), radius_m)
        else:
            build.fitting("loose_coupler", port, _COLLAR_M, radius_m)
        solids.box(above_m * [1, 1, 0.6] + [0, 0.008, 0], [0.03, 0.008, 0.08], metal(random))
        build.plate("arm", arm, port, above_m, plate_m, plates if alike else draw_plate_style(random, typeface))
        _hose(solids, random, away, overhead and seated)
    solids.place, solids.owner = np.eye(4), 0


def _offered(random: np.random.Generator, mouth_m: Floats, seated: bool) -> Floats:
    twist_rad = random.normal(0, 0.07)
    if seated:
        return transform(mouth_m, rotation_zyx(0, twist_rad))
    sag_m = random.uniform([-0.08, -0.3, -0.3], [0.08, -0.14, -0.1])
    return transform(mouth_m + sag_m, rotation_zyx(random.normal(0, 0.3), 2 * twist_rad, random.uniform(0, 0.5)))


def _parked(random: np.random.Generator, mouths_m: dict[int, Floats]) -> Floats:
    reach_m = max(mouth_m[0] for mouth_m in mouths_m.values()) + 0.5
    place_m = random.uniform([-reach_m, -0.7, 0.15], [reach_m, -0.35, max(0.2, mouths_m[1][2] - 0.35)])
    return transform(place_m, rotation_zyx(*random.normal(0, [0.45, 0.15, 0.2])))


def _coupler(solids: Solids, random: np.random.Generator, cam_locked: bool) -> float:
    """Returns its radius."""
    steel, (back_m, front_m) = metal(random), _COLLAR_M
    collar = steel if random.random() < 0.5 else paint(random)
    radius_m = random.uniform(0.088, 0.096) if cam_locked else random.uniform(0.098, 0.112)
    mouth = [(0.0, 0.0), (0.0, 0.085), (front_m, 0.085)]
    solids.turned([*mouth, (front_m, radius_m), (back_m + 0.02, radius_m), (back_m, 0.07)], collar)
    solids.turned([(back_m, 0.07), (-0.13, 0.064), (-0.13, 0.08), (-0.15, 0.08), (-0.15, 0.05)], steel)
    grip = (paint if random.random() < 0.5 else rubber)(random)
    if cam_locked:
        for side_m in (-radius_m - 0.008, radius_m + 0.008):
            solids.hose([[side_m, 0.01, 0], [side_m, -0.11, 0]], 0.009, steel, 5)
    else:
        side_m, lift_m = random.choice([-0.085, 0.085]), random.uniform(-0.15, 0.08)
        solids.hose([[side_m, -0.09, 0], [1.3 * side_m, -0.24, lift_m]], 0.011, grip, 5)
        solids.hose([[-0.06, -0.1, 0.04], [-0.1, -0.2, 0.12], [0.1, -0.2, 0.12], [0.06, -0.1, 0.04]], 0.009, grip, 5)
    return radius_m


def _hose(solids: Solids, random: np.random.Generator, away: float, overhead: bool) -> None:
    """An elbow, then up to the arm above, or down and over the ground to the gantry."""
    turn = 1 if overhead else -1
    elbow_m = apply(solids.place, [[0, -0.15, 0], [0, -0.24, 0], [0, -0.25, turn * 0.03], [0, -0.25, turn * 0.14]])
    solids.place = np.eye(4)
    solids.hose(elbow_m, 0.056, metal(random))
    start_m, end_m = elbow_m[-1], np.array([away * random.uniform(1.5, 3.5), random.uniform(-2.5, -1.2), 0.06])
    if overhead:
        guides_m = start_m + np.array([[0, 0, 0], [0, 0, 0.6], [away * random.uniform(0, 0.6), -0.5, 2.6]])
    else:
        guides_m = np.array([start_m, start_m * [1, 1, 0] - [0, 0, 0.15], (start_m + end_m) * [0.4, 0.6, 0], end_m])
    colour = (rubber, paint, metal)[random.integers(3)](random).colour
    solids.hose(guides_m, random.uniform(0.05, 0.06), Finish(colour, 0.1, random.choice([0, 18, 30])))
