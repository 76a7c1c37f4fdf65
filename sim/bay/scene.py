"""One picture of the bay: everything built, lit, photographed and labelled."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.transforms import apply, invert, looking_at, rotation_zyx, transform
from cranepilot.hal.cameras.frame import Window
from cranepilot.sim.bay.arms import build_arms
from cranepilot.sim.bay.hookups import LIQUID_ARMS, VAPOUR, Hookup
from cranepilot.sim.bay.painter import draw_bay
from cranepilot.sim.bay.parts import Build, Part
from cranepilot.sim.bay.ports import build_ports, draw_mouths
from cranepilot.sim.bay.signs import Signs
from cranepilot.sim.bay.styles import Styles
from cranepilot.sim.bay.surroundings import build_person, build_surroundings
from cranepilot.sim.bay.truck import build_truck
from cranepilot.sim.render.context import View
from cranepilot.sim.render.lighting import draw_lighting
from cranepilot.sim.render.sensor import draw_sensor
from cranepilot.sim.scene import Weather
from cranepilot.vision.boxes import bounds, size_of
from cranepilot.vision.labels.model import Shape, boxed_shape

SIZE_PX = (960, 540)
Stage = Literal["empty", "parked", "hooked up"]
# Below the first share that is visible a part has no label, and below the second it is marked difficult.
_FITTING_SHARES, _PLATE_SHARES = (0.2, 0.6), (0.6, 0.9)
_PEOPLE_SHARE, _BADLY_PARKED_SHARE = 0.25, 0.12


@dataclass(frozen=True)
class Scene:
    picture: Image
    shapes: list[Shape]
    obstructed: bool  # a port, coupler or plate that the verdict rests on is hidden, muddy or out of view


def photograph(seed: list[int], hookup: Hookup, styles: Styles, weather: Weather, stage: Stage = "hooked up") -> Scene:
    """The same seed gives the same bay, truck and camera at every stage."""
    layout, light, truck, arms, people, bay = np.random.default_rng(seed).spawn(6)
    mouths_m = draw_mouths(layout, hookup.compartments)
    view, lighting = _draw_view(layout, mouths_m, styles), draw_lighting(weather, light)
    eye_m = view.world_from_camera[:3, 3]
    # The bay's lamps hang beside and above the camera.
    lighting = replace(lighting, lamp_from_camera_m=light.uniform([-1.5, -0.5, 0], [1.5, 0.5, 2]))
    build = Build(arms, Signs(light, lighting.wetness > 0))
    # Nearest first, so that the depth test spares the shader the rest.
    if stage == "hooked up":
        for _ in range(people.integers(1, 3) if people.random() < _PEOPLE_SHARE else 0):
            feet_m = eye_m * [1, 1, 0] * people.uniform(0.25, 0.5) + [people.uniform(-1.6, 1.6), 0, 0]
            build_person(build.solids, people, feet_m)
        build_arms(build, mouths_m, hookup, -np.sign(eye_m[0]))
    if stage != "empty":
        build.random = truck
        build_ports(build, mouths_m, hookup if stage == "hooked up" else replace(hookup, port_by_arm={}), styles)
        build_truck(build, mouths_m, styles)
    build_surroundings(build.solids, bay, str(bay.choice(styles.backgrounds)), weather == "night")
    drawn = draw_bay(build.solids, build.signs.sheet, lighting, bay.uniform(0, 0.75) ** 2, view)

    labels = [_label(part, view, drawn[..., 3]) for part in build.parts]
    # To show that an idle arm is on no port, every port must be seen.
    idle = len(hookup.order.compartment_by_arm) < len(LIQUID_ARMS)
    needed = {VAPOUR, *(mouths_m if idle else hookup.order.compartment_by_arm.values()), *hookup.port_by_arm.values()}
    obstructed = any(
        part.port in needed and (not shape or shape.difficult) for part, shape in zip(build.parts, labels, strict=True)
    )
    return Scene(_developed(drawn, weather, bay), [shape for shape in labels if shape], obstructed)


def _draw_view(random: np.random.Generator, mouths_m: dict[int, Floats], styles: Styles) -> View:
    """Low and to one side, with 2.9 to 3.7 m of the truck in view."""
    bearing_rad = np.radians(random.uniform(*random.choice(styles.bearings_deg))) * random.choice([-1, 1])
    range_m = random.uniform(2.3, 3.6)
    eye_m = np.array([range_m * np.sin(bearing_rad), -range_m * np.cos(bearing_rad), random.uniform(0.7, 1.8)])
    stray_m = 1.1 if random.random() < _BADLY_PARKED_SHARE else 0.3
    aim_m = mouths_m[1] * [0, 0, 1] + random.uniform([-stray_m, 0, -0.15], [stray_m, 0, 0.35])
    roll = transform(rotation=rotation_zyx(random.uniform(-0.06, 0.06)))
    edge = random.uniform(2.9, 3.7) * np.cos(bearing_rad) / 2 / range_m * np.array([1, SIZE_PX[1] / SIZE_PX[0]])
    return View(looking_at(eye_m, aim_m, up=[0, 0, 1]) @ roll, np.array([-edge, edge]), SIZE_PX, multisample=False)


def _label(part: Part, view: View, owners: Image) -> Shape | None:
    def project(points_m: Floats) -> Floats:
        in_camera_m = apply(invert(view.world_from_camera), points_m)
        points_px: Floats = (in_camera_m[:, :2] / in_camera_m[:, 2:] / view.edge_rays[1] + 1) / 2 * SIZE_PX
        return points_px

    probes_px = project(part.probes_m)
    columns, rows = probes_px[((probes_px >= 0) & (probes_px < SIZE_PX)).all(axis=1)].astype(int).T
    visible = np.count_nonzero(owners[rows, columns] == part.owner) / len(probes_px)
    least, clear = _PLATE_SHARES if part.is_plate else _FITTING_SHARES
    if visible < least or part.muddy:
        return None
    box_px = bounds(project(part.outline_m)).clip(0, np.tile(SIZE_PX, 2))
    x0, y0, x1, y1 = box_px.tolist()
    # A parked coupler may turn its plate edge on.
    return boxed_shape(x0, y0, x1, y1, part.label, bool(visible < clear or size_of(box_px).min() < 12))


def _developed(drawn: Image, weather: Weather, random: np.random.Generator) -> Image:
    sensor = draw_sensor(weather, SIZE_PX, random)
    margin = sensor.margin_px(1)
    clean = cv2.copyMakeBorder(drawn, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    if weather == "rain":
        streaked, tops_px = clean.copy(), random.uniform(0, SIZE_PX, (random.integers(100, 700), 1, 2))
        fall_px = np.array([[0, 0], [random.normal(0, 0.2), 1]]) * random.uniform(8, 45, (len(tops_px), 1, 1))
        cv2.polylines(streaked, list((tops_px + fall_px).astype(np.int32)), False, (220,) * 4, 1, cv2.LINE_AA)
        cv2.addWeighted(streaked, strength := random.uniform(0.2, 0.55), clean, 1 - strength, 0, clean)
    return sensor.develop(clean, Window(0, 0, *SIZE_PX), 1, int(random.integers(2**31)))
