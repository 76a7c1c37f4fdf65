"""The row of liquid adaptors and the vapour port, as API RP 1004 lays them out."""

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import transform
from cranepilot.sim.bay.hookups import VAPOUR, Hookup
from cranepilot.sim.bay.parts import Build, port_owner
from cranepilot.sim.bay.signs import draw_plate_style
from cranepilot.sim.bay.solids import Finish, Solids, metal, paint, rubber
from cranepilot.sim.bay.styles import Styles
from cranepilot.sim.render.materials import linear_colour

LEAST_SPACING_M, MOST_SPAN_M, HEIGHTS_M, BORE_M = 0.254, 1.83, (0.61, 1.37), 0.1016
BOXED_DEPTH_M = 0.1  # how much of a port its label covers
_BORE = BORE_M / 2
# Profiles are pairs of depth and radius.
_ADAPTOR_NOSE = [(0.02, _BORE), (0, _BORE), (0, 0.074), (0.012, 0.084), (0.03, 0.084), (0.036, 0.066), (0.07, 0.066)]
_CAM_AND_GROOVE = [(0.06, _BORE), (0, _BORE), (0, 0.06), (0.022, 0.06), (0.034, 0.052), (0.046, 0.06), (0.075, 0.06)]


def draw_mouths(random: np.random.Generator, compartments: int) -> dict[int, Floats]:
    """Each port's centre, by compartment. They count from either end, and the vapour port is beyond either."""
    spacing_m = random.uniform(LEAST_SPACING_M, min(0.45, MOST_SPAN_M / (compartments - 1)))
    places_m = np.arange(compartments) * spacing_m * random.choice([1, -1])
    gap_m = random.uniform(0.28, 0.5)
    places_m = np.append(random.choice([places_m.min() - gap_m, places_m.max() + gap_m]), places_m)
    heights_m = np.full(len(places_m), random.uniform(*HEIGHTS_M))
    heights_m[VAPOUR] += random.uniform(-0.08, 0.15)
    middle_m = (places_m.min() + places_m.max()) / 2
    return dict(enumerate(np.column_stack([places_m - middle_m, np.zeros(len(places_m)), heights_m])))


def build_ports(build: Build, mouths_m: dict[int, Floats], hookup: Hookup, styles: Styles) -> None:
    random, solids = build.random, build.solids
    taken = {port for arm, port in hookup.port_by_arm.items() if arm != hookup.unseated}
    steel, body = metal(random), metal(random) if random.random() < 0.75 else paint(random)
    cap, lever = ((metal, paint, rubber)[kind](random) for kind in random.integers(3, size=2))
    sides, flange_m, capped_share = int(random.choice(styles.flange_sides)), random.uniform(0.1, 0.118), random.random()
    lever_m = np.array([random.choice([-0.1, 0.1]), random.uniform(-0.04, 0.1), random.uniform(-0.2, 0.2)])
    plates, tagged = draw_plate_style(random, str(random.choice(styles.typefaces))), random.random() < 0.4
    plate_m, above_m = random.uniform(0.1, 0.135), np.array([0, random.uniform(0.01, 0.11), random.uniform(0.3, 0.37)])
    for port, mouth_m in mouths_m.items():
        solids.place, solids.owner = transform(mouth_m), port_owner(port)
        capped = random.random() < capped_share and port not in hookup.port_by_arm.values()
        if port == VAPOUR:
            _vapour_port(solids, random, steel, cap if capped else None)
            if random.random() < 0.6:
                words = build.signs.text(str(random.choice(["VAPOUR", "VAPOR", "VR", "RETURN"])), plates)
                solids.sign(above_m, (random.uniform(0.14, 0.22), 0.06), words)
        else:
            _liquid_port(solids, steel, body, sides, flange_m, cap if capped else None)
            solids.hose([[lever_m[0], 0.1, 0], lever_m * [1.1, 1, 1]], 0.009, lever, 5)
            if tagged:  # the grade of fuel
                solids.box([0, 0.1, 0.125], [0.07, 0.03, 0.05], paint(random))
            solids.box(above_m * [1, 1, 0.6] + [0, 0.06, 0], [0.02, 0.01, 0.8 * above_m[2]], steel)
            build.plate("compartment", port, port, above_m + random.uniform(-0.012, 0.012, 3), plate_m, plates)
        if port not in taken:
            label, radius_m = ("vapour_port", 0.075) if port == VAPOUR else ("liquid_port", 0.095)
            build.fitting(label, port, (0, BOXED_DEPTH_M), radius_m)
    solids.place, solids.owner = np.eye(4), 0


def _liquid_port(solids: Solids, steel: Finish, body: Finish, sides: int, flange_m: float, cap: Finish | None) -> None:
    if cap:
        solids.turned([(-0.025, 0), (-0.02, 0.08), (-0.01, 0.09), (0.032, 0.09)], cap)
        solids.box([0, -0.035, 0], [0.11, 0.02, 0.025], cap)
    solids.turned([(0.008, 0), (0.012, 0.04), (0.02, _BORE), *_ADAPTOR_NOSE[1:]], steel)
    solids.turned([(0.07, 0.066), (0.075, 0.08), (0.135, 0.086)], body)
    corner_m = flange_m / np.cos(np.pi / sides)
    solids.turned([(0.135, 0.05), (0.135, corner_m), (0.16, corner_m), (0.16, 0.05)], body, sides)
    solids.hose([[0, 0.16, 0], [0, 0.9, 0], [0, 1.1, 0.6]], 0.057, steel)


def _vapour_port(solids: Solids, random: np.random.Generator, steel: Finish, cap: Finish | None) -> None:
    warning = Finish(linear_colour(random.uniform(0.05, 0.16), random.uniform(0.7, 1), random.uniform(0.6, 1)), 0.1)
    pipe = warning if random.random() < 0.6 else steel if random.random() < 0.7 else paint(random)
    if cap:
        solids.turned([(-0.02, 0), (-0.02, 0.06), (-0.01, 0.07), (0.05, 0.07)], cap)
        for side in (-1, 1):
            solids.hose([[side * 0.078, 0.04, 0], [side * 0.085, -0.06, 0]], 0.009, steel, 5)
    solids.turned([(0.06, 0), (0.06, _BORE)], Finish(np.full(3, 0.01)))
    solids.turned(_CAM_AND_GROOVE, steel)
    solids.turned([(0.075, 0.06), (0.075, 0.072), (0.1, 0.072), (0.1, 0.055)], pipe)
    solids.hose([[0, 0.1, 0], [0, 0.2, 0], [0, 0.2, 0], [0, 0.2, 0.15]], 0.055, pipe)
    solids.hose([[0, 0.2, 0.15], [0, 0.2, 2.2]], 0.055, pipe)
