"""How the boxes stand: the settings that describe a yard, and the drawing of one from a seed."""

import math
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cranepilot.controller.crane import length_m
from cranepilot.core.container import CORNER_NAMES, HEIGHT_M, HIGH_CUBE_HEIGHT_M, WIDTH_M
from cranepilot.core.settings import Settings
from cranepilot.core.transforms import rotation_zyx, transform
from cranepilot.sim.scene import Container
from cranepilot.vision.lockholes.geometry import SHAPE_SIGMAS

_HEIGHTS_M = (2.438, HEIGHT_M, HIGH_CUBE_HEIGHT_M)
_WAGON_DECK_M = 1.2
_WAGON_STEP_M = 0.2  # unless asked for, no neighbour on a wagon is more than this taller than the target
_TWIN_GAP_M = 0.076
_ROWS_TO_SLOT = 3

_TiltDeg = Annotated[float, Field(ge=-5, le=5)]


class Layout(Settings):
    kind: Literal["block", "wagon"] = Field(
        default="block", description="block: on the second tier amid eight stacks; wagon: between two boxes in a row"
    )
    gap_m: float = Field(default=0.4, ge=0.05, le=1.25, description="From the target to its neighbours")
    taller_neighbours: bool = Field(
        default=False, description="In a block, four stacks a tier higher; on a wagon, high cubes round a standard box"
    )
    box_ft: Literal[20, 40, 45] | None = Field(default=None, description="The boxes' size; left out, the spreader's")
    twin: bool = Field(default=False, description="The target is two 20 ft boxes where one of 40 ft should be")
    tilt_deg: tuple[_TiltDeg, _TiltDeg] = Field(default=(0.0, 0.0), description="Added to the target's pitch and roll")
    blocked_hole: Literal["front_left", "front_right", "rear_left", "rear_right"] | None = Field(
        default=None, description="A hole of the target that something fills"
    )
    locked_down: bool = Field(default=False, description="The target is still locked to what it stands on")


def draw_containers(layout: Layout, size_ft: int, rng: np.random.Generator) -> tuple[Container, ...]:
    """The target first, or both halves of a twin."""
    draw = _draw_wagon if layout.kind == "wagon" else _draw_block
    target, *others = draw(layout, layout.box_ft or size_ft, rng)
    pitch_rad, roll_rad = map(math.radians, layout.tilt_deg)
    target = replace(
        target.moved(target.world_from_container @ transform(rotation=rotation_zyx(0, pitch_rad, roll_rad))),
        blocked_hole=CORNER_NAMES.index(layout.blocked_hole) if layout.blocked_hole else None,
    )
    if not layout.twin:
        return (target, *others)
    shifts = (transform((end * (length_m(20) + _TWIN_GAP_M) / 2, 0, 0)) for end in (1, -1))
    return (*(replace(target.moved(target.world_from_container @ shift), size_ft=20) for shift in shifts), *others)


def draw_slot(layout: Layout, size_ft: int, rng: np.random.Generator) -> tuple[Container, ...]:
    """A second block to one side, with the box to stack on first."""
    shift = transform((0, rng.choice([-1, 1]) * _ROWS_TO_SLOT * (WIDTH_M + layout.gap_m), 0))
    block = _draw_block(Layout(gap_m=layout.gap_m), layout.box_ft or size_ft, rng)
    return tuple(box.moved(shift @ box.world_from_container) for box in block)


def draw_box(
    size_ft: int, height_m: float, top_m: tuple[float, float, float], rng: np.random.Generator, level: bool = False
) -> Container:
    pitch_rad, roll_rad, along_m, across_m = rng.normal(0, SHAPE_SIGMAS[:4]).tolist()
    pose = transform(top_m, None if level else rotation_zyx(0, pitch_rad, roll_rad))
    return Container(pose, size_ft, int(rng.integers(1 << 31)), height_m, along_m, across_m)


def draw_height_m(rng: np.random.Generator) -> float:
    return float(rng.choice([HEIGHT_M, HIGH_CUBE_HEIGHT_M]))


def _draw_block(layout: Layout, size_ft: int, rng: np.random.Generator) -> list[Container]:
    """The target on the second tier amid eight stacks, each level with it or a tier lower, and what stands below."""
    pitch_m, height_m = (length_m(size_ft) + layout.gap_m, WIDTH_M + layout.gap_m), draw_height_m(rng)

    def box(bay: int, row: int, tier: int) -> Container:
        return draw_box(size_ft, height_m, (bay * pitch_m[0], row * pitch_m[1], tier * height_m), rng)

    stacks = [(bay, row) for bay in (0, 1, -1) for row in (0, 1, -1)]
    tall = [(1, 0), (-1, 0), (0, 1), (0, -1)] if layout.taller_neighbours else []
    upper = [box(*stack, 2) for stack in stacks if stack in [(0, 0), *tall] or rng.random() < 0.6]
    return [*upper, *(box(*stack, 1) for stack in stacks), *(box(*stack, 3) for stack in tall)]


def _draw_wagon(layout: Layout, size_ft: int, rng: np.random.Generator) -> list[Container]:
    height_m = HEIGHT_M if layout.taller_neighbours else float(rng.choice(_HEIGHTS_M))
    beside_m = _HEIGHTS_M[-1:] if layout.taller_neighbours else [h for h in _HEIGHTS_M if h < height_m + _WAGON_STEP_M]
    boxes = [draw_box(size_ft, height_m, (0, 0, _WAGON_DECK_M + height_m), rng)]
    for end in (1, -1):
        other_ft, other_m = int(rng.choice([20, 40])), float(rng.choice(beside_m))
        x_m = end * ((length_m(size_ft) + length_m(other_ft)) / 2 + layout.gap_m)
        boxes.append(draw_box(other_ft, other_m, (x_m, 0, _WAGON_DECK_M + other_m), rng))
    return boxes
