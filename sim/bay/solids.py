"""Boxes, turned parts, hoses and signs, gathered into one mesh."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import apply
from cranepilot.sim.render.materials import linear_colour

_FACE = np.array([[-1, -1, 1], [1, -1, 1], [-1, 1, 1], [1, 1, 1]])
_BOX_CORNERS = np.vstack([np.roll(sign * _FACE, turn, axis=1) for sign in (1, -1) for turn in range(3)])
_BOX_NORMALS = _BOX_CORNERS.reshape(6, 4, 3).mean(axis=1).repeat(4, axis=0)
_HOSE_RINGS = 14


class Finish(NamedTuple):
    colour: Floats  # linear red, green and blue
    metal: float = 0.0  # how much it mirrors the sky; below 0 it glows
    ribs_per_m: float = 0.0


def paint(random: np.random.Generator, saturation: float = 0.9, values: tuple[float, float] = (0.15, 0.95)) -> Finish:
    return Finish(linear_colour(random.random(), random.uniform(0, saturation), random.uniform(*values)), 0.1)


def metal(random: np.random.Generator) -> Finish:
    return Finish(paint(random, 0.12, (0.4, 0.85)).colour, random.uniform(0.2, 0.9))


def rubber(random: np.random.Generator) -> Finish:
    return Finish(paint(random, 0.2, (0.08, 0.25)).colour)


class Solids:
    """What is added goes to `place`, and belongs to `owner`, which the renderer reports for each pixel."""

    def __init__(self) -> None:
        self.place: Floats = np.eye(4)
        self.owner = 0
        self._vertices: list[Floats] = []
        self._triangles: list[Floats] = []
        self._count = 0

    def mesh(self) -> tuple[Floats, Floats]:
        """Rows of position, normal, colour, metal, rib phase, place on the sheet of signs and owner; and triangles."""
        return np.vstack(self._vertices), np.concatenate(self._triangles).astype(np.int32)

    def box(self, centre_m: ArrayLike, size_m: ArrayLike, finish: Finish) -> None:
        points_m = _BOX_CORNERS * np.divide(size_m, 2) + centre_m
        self._add(points_m, _BOX_NORMALS, _strips(6, 2, 2), finish, points_m[:, 2])

    def turned(self, profile_m: Sequence[tuple[float, float]], finish: Finish, sides: int = 14) -> None:
        """Pairs of y and radius, turned about the y axis."""
        ends_m = np.repeat(profile_m, 2, axis=0)[1:-1]
        slopes = np.diff(profile_m, axis=0).repeat(2, axis=0)
        ring, axis = _ring(sides) @ [[1, 0, 0], [0, 0, 1]], np.array([0, 1, 0])
        points_m = ends_m[:, 1, None, None] * ring + ends_m[:, 0, None, None] * axis
        normals = slopes[:, 0, None, None] * ring - slopes[:, 1, None, None] * axis
        self._add(points_m, normals, _strips(len(profile_m) - 1, 2, sides + 1), finish, points_m[..., 1])

    def hose(self, guides_m: Floats | Sequence[ArrayLike], radius_m: float, finish: Finish, sides: int = 9) -> None:
        """Along the Bézier curve of the guide points, so straight with two."""
        guides = np.asarray(guides_m, float)
        path_m = _bezier(len(guides)) @ guides
        along = np.gradient(path_m, axis=0)
        steps_m = np.linalg.norm(along, axis=1)
        along /= steps_m[:, None]
        # No hose runs along the normal of the plane that fits its directions best, so the rings never flip.
        aside = np.linalg.eigh(along.T @ along)[1][:, 0]
        first = aside - along * (along @ aside)[:, None]
        first /= np.linalg.norm(first, axis=1, keepdims=True)
        normals = _ring(sides) @ np.stack([first, np.cross(along, first)], axis=1)
        lengths_m = steps_m.cumsum().repeat(sides + 1)
        self._add(path_m[:, None] + radius_m * normals, normals, _strips(1, len(path_m), sides + 1), finish, lengths_m)

    def sign(self, centre_m: ArrayLike, size_m: tuple[float, float], on_sheet: Floats, round_: bool = False) -> Floats:
        """Faces -y and shows the box `on_sheet`. Returns its outline, where it was placed."""
        outline = _ring(16) if round_ else _ring(4) * 2**0.5
        spots = np.vstack([outline, np.zeros_like(outline)])
        points_m = (spots * size_m / 2) @ [[1, 0, 0], [0, 0, 1]] + np.asarray(centre_m, float)
        normals = np.broadcast_to([0.0, -1, 0], points_m.shape)
        self._add(points_m, normals, _strips(1, 2, len(outline)), Finish(np.ones(3)), np.zeros(len(spots)))
        self._vertices[-1][:, 11:13] = on_sheet[:2] + (spots * [1, -1] + 1) / 2 * (on_sheet[2:] - on_sheet[:2])
        return apply(self.place, points_m[: len(outline) - 1])

    def _add(self, points_m: Floats, normals: Floats, triangles: Floats, finish: Finish, along_m: Floats) -> None:
        rows = np.empty((points_m.size // 3, 14), np.float32)
        rows[:, :3] = apply(self.place, points_m.reshape(-1, 3))
        rows[:, 3:6] = normals.reshape(-1, 3) @ self.place[:3, :3].T
        rows[:, 6:] = (*finish.colour, finish.metal, 0, -1, -1, self.owner)
        rows[:, 10] = along_m.ravel() * finish.ribs_per_m
        self._vertices.append(rows)
        self._triangles.append(triangles + self._count)
        self._count += len(rows)


@cache
def _ring(sides: int) -> Floats:
    angles = (np.arange(sides + 1) + 0.5) * 2 * np.pi / sides
    return np.column_stack([np.cos(angles), np.sin(angles)])


@cache
def _strips(count: int, rows: int, columns: int) -> Floats:
    """The triangles of `count` separate grids."""
    corners = np.arange(count * rows * columns).reshape(count, rows, columns)[:, :-1, :-1].reshape(-1, 1)
    return np.ravel(corners + np.array([0, 1, columns, 1, columns + 1, columns]))


@cache
def _bezier(guides: int) -> Floats:
    shares, powers = np.linspace(0, 1, 2 if guides == 2 else _HOSE_RINGS)[:, None], np.arange(guides)
    ways = [math.comb(guides - 1, power) for power in powers]
    return np.asarray(shares**powers * (1 - shares) ** powers[::-1] * ways, float)
