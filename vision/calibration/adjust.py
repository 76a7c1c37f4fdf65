"""One least-squares fit of lenses, cameras and boards to corners, for every lens model and for one camera or two.

OpenCV has a solver for each case, but none is robust to bad corners or gives the covariance that shows when the
views leave a lens open. This one fits through `Lens`, so a result means just what the product takes it to mean.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from cranepilot.core.arrays import Floats
from cranepilot.vision.lens import Lens

_MOST_STEPS = 60
_SETTLED = 1e-4  # the share of the cost that a step must save
_NUDGE = 1e-6
_ROBUST_MEDIANS = 4
# A coefficient of 1 costs as much as one corner this far off. It keeps terms that the views leave open near 0.
_COEFFICIENT_PX = 0.2


@dataclass(frozen=True)
class Arrangement:
    lenses: tuple[Lens, ...]
    terms: tuple[int, ...]  # how many of each lens's distortion coefficients are fitted
    camera_from_first: Floats  # (cameras, 4, 4)
    first_from_board: Floats  # (views, 4, 4)

    def points_m(self, board_m: Floats) -> Floats:
        """In each camera's frame, as (camera, view, corner, xyz)."""
        poses = self.camera_from_first[:, None] @ self.first_from_board
        points_m: Floats = board_m @ poses[..., :3, :3].mT + poses[..., None, :3, 3]
        return points_m

    def pixels(self, board_m: Floats) -> Floats:
        return np.stack([lens.project(seen) for lens, seen in zip(self.lenses, self.points_m(board_m), strict=True)])

    def errors_px(self, board_m: Floats, corners_px: Floats) -> Floats:
        errors_px: Floats = np.linalg.norm(corners_px - self.pixels(board_m), axis=-1)
        return errors_px

    @property
    def coefficients(self) -> Floats:
        """Those that are fitted, at their places among the shared numbers, and NaN at the others."""
        parts = [np.append([np.nan] * 4, lens.distortion[:n]) for lens, n in zip(self.lenses, self.terms, strict=True)]
        return np.concatenate([*parts, [np.nan] * 6 * (len(self.lenses) - 1)])

    def moved(self, shared: Floats, by_view: Floats) -> Self:
        """`shared` holds each lens's fx, fy, cx, cy and terms, then each further camera's shift and turn."""
        *by_lens, by_camera = np.split(shared, np.cumsum(np.add(self.terms, 4)))
        return replace(
            self,
            lenses=tuple(map(_changed, self.lenses, by_lens)),
            camera_from_first=_stepped(self.camera_from_first, np.append(np.zeros(6), by_camera).reshape(-1, 6)),
            first_from_board=_stepped(self.first_from_board, by_view),
        )


def adjust(start: Arrangement, board_m: Floats, corners_px: Floats, robust: bool) -> tuple[Arrangement, Floats]:
    """Levenberg-Marquardt. Also returns the covariance of the shared numbers, for corners that err by 1 px.

    `corners_px` is (camera, view, corner, xy), and NaN where unseen.
    """
    seen = ~np.isnan(corners_px[..., :1])
    fitted, damping, weights = start, 1e-5, seen.astype(float)
    prior = _COEFFICIENT_PX**2 * ~np.isnan(start.coefficients)

    def misses_px(trial: Arrangement) -> Floats:
        return np.where(seen, corners_px - trial.pixels(board_m), 0)

    def cost(trial: Arrangement, misses_px: Floats) -> float:
        return float(np.square(misses_px * weights).sum() + prior @ np.nan_to_num(trial.coefficients) ** 2)

    misses = misses_px(fitted)
    for _ in range(_MOST_STEPS):
        if robust:
            squares = np.square(misses).sum(axis=-1, keepdims=True)
            weights = seen / np.sqrt(1 + squares / (_ROBUST_MEDIANS**2 * np.median(squares[seen]) + 1e-6))
        # A row for each coordinate of each corner, grouped by view; the columns end with the view's six and the miss.
        rows = np.concatenate([_derivatives(fitted, board_m), misses[..., None]], axis=-1) * weights[..., None]
        rows = rows.swapaxes(0, 1).reshape(len(fitted.first_from_board), -1, rows.shape[-1])
        products, before = rows.mT @ rows, cost(fitted, misses)
        while damping < 1e6:
            trial = fitted.moved(*_solve(products, prior, np.nan_to_num(fitted.coefficients), damping)[:2])
            if (after := cost(trial, trial_misses := misses_px(trial))) < before:
                fitted, misses, damping = trial, trial_misses, damping / 10
                break
            damping = max(10 * damping, 1e-6)
        if damping >= 1e6 or before - after < _SETTLED * before * (10 if robust else 1):
            break
    return fitted, np.linalg.inv(_solve(products, prior, np.zeros_like(prior), 1e-14)[2])


def _solve(products: Floats, prior: Floats, coefficients: Floats, damping: float) -> tuple[Floats, Floats, Floats]:
    """The shared step, each view's, and the shared information. Views go first, so the work grows only with them."""
    count = len(prior)
    damped = products * (1 + damping * np.eye(count + 7))
    own = np.linalg.solve(damped[:, count:-1, count:-1] + 1e-9 * np.eye(6), damped[:, count:-1])
    reduced = (damped[:, :count] - damped[:, :count, count:-1] @ own).sum(axis=0)
    information = reduced[:, :count] + np.diag(prior + 1e-12)
    shared = np.linalg.solve(information, reduced[:, -1] - prior * coefficients)
    return shared, own[..., -1] - own[..., :count] @ shared, information


def _derivatives(at: Arrangement, board_m: Floats) -> Floats:
    """Of each pixel, by the shared numbers and then by its view's six."""
    points_m, count = at.points_m(board_m), len(at.coefficients)
    table, column = np.zeros((*points_m.shape[:-1], 2, count + 6)), 0
    for camera, (lens, terms, seen_m) in enumerate(zip(at.lenses, at.terms, points_m, strict=True)):
        rays = seen_m[..., :2] / seen_m[..., 2:]
        pixels = lens.pixels(rays)
        for axis in (0, 1):
            table[camera, ..., axis, column + axis] = (pixels[..., axis] - lens.matrix[axis, 2]) / lens.matrix[
                axis, axis
            ]
            table[camera, ..., axis, column + 2 + axis] = 1
        for term, nudge in enumerate(_NUDGE * np.eye(8)[:terms], column + 4):
            table[camera, ..., term] = (
                replace(lens, distortion=lens.distortion + nudge).pixels(rays) - pixels
            ) / _NUDGE
        column += 4 + terms
        by_x, by_y = ((lens.pixels(rays + nudge) - pixels) / (_NUDGE * seen_m[..., 2:]) for nudge in _NUDGE * np.eye(2))
        by_point = np.stack([by_x, by_y, -by_x * rays[..., :1] - by_y * rays[..., 1:]], axis=-1)
        pose = at.camera_from_first[camera]
        if camera:
            first = count - 6 * (len(at.lenses) - camera)
            table[camera, ..., first : first + 6] = _by_step(by_point, seen_m - pose[:3, 3])
        table[camera, ..., count:] = _by_step(by_point @ pose[:3, :3], board_m @ at.first_from_board[:, :3, :3].mT)
    return table


def _by_step(by_point: Floats, arms_m: Floats) -> Floats:
    return np.concatenate([by_point, np.cross(arms_m[..., None, :], by_point)], axis=-1)


def _stepped(poses: Floats, steps: Floats) -> Floats:
    """Each shifted, and turned about its own origin."""
    moved = poses.copy()
    moved[:, :3, 3] += steps[:, :3]
    moved[:, :3, :3] = Rotation.from_rotvec(steps[:, 3:]).as_matrix() @ poses[:, :3, :3]
    return moved


def _changed(lens: Lens, step: Floats) -> Lens:
    matrix, distortion = lens.matrix.copy(), lens.distortion.copy()
    matrix[(0, 1, 0, 1), (0, 1, 2, 2)] += step[:4]
    distortion[: len(step) - 4] += step[4:]
    return replace(lens, matrix=matrix, distortion=distortion)
