"""A lens from views of a board: which views to believe, which model fits, and whether they settle it."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import transform
from cranepilot.vision.calibration.adjust import Arrangement, adjust
from cranepilot.vision.calibration.board import Board
from cranepilot.vision.calibration.bow import bowed
from cranepilot.vision.calibration.corners import BLURRED, BoardView
from cranepilot.vision.calibration.coverage import Coverage, coverage_of
from cranepilot.vision.lens import Lens

Model = Literal["auto", "plumb-bob", "rational", "fisheye"]
Views = Mapping[str, BoardView | str]  # by each picture's name: its board, or why it has none

LEAST_VIEWS = 5
_TERMS: dict[Model, int] = {"plumb-bob": 5, "fisheye": 4, "rational": 8}
_WIDE = 0.8  # the half diagonal in focal lengths, beyond which a plumb bob may not do
_WORTH_ANOTHER_MODEL = 0.85  # of the error
_FOCAL_GUESSES = (0.35, 0.8, 2.0)  # of the picture's width
# Limits in pixels hold up to this width, and grow with a larger picture.
_USUAL_WIDTH_PX = 1280
_SHARP_PX, _BLURRIER = 4.0, 2.0
_SAME_VIEW_PX = 3.0
_GOOD_VIEW_PX, _WORSE_VIEW, _WORSE_CORNER = 0.15, 3.0, 8.0
_FLAT_BOARD_PX, _MOST_RMS_PX = 0.2, 1.0
_LEAST_SIGMA_PX = 0.1  # real corners share their errors, so a closer fit proves nothing more
_LEAST_TILT_DEG = 15
_MOST_FOCAL_SIGMA, _MOST_CENTRE_SIGMA = 0.003, 0.008  # of the focal length
_LEAST_COVERAGE = 0.25


class Undetermined(Exception):
    """The views do not settle the answer. The message says what to add."""


@dataclass(frozen=True)
class LensFit:
    model: Model
    arrangement: Arrangement
    views: dict[str, BoardView]  # those used, in the arrangement's order
    rms_px: float
    focal_sigma_px: float
    tilt_deg: float  # between the two boards that differ most
    coverage: Coverage

    @property
    def lens(self) -> Lens:
        return self.arrangement.lenses[0]


def fit_lens(board: Board, found: Views, model: Model, skipped: dict[str, str]) -> LensFit:
    """Adds each view that it leaves out to `skipped`, with the reason, even if it then gives up."""
    views = _screened(found, skipped)
    _check_count(views, found)
    corners_px = np.stack([view.corners_px for view in views.values()])[None]
    size_px = next(iter(views.values())).size_px
    model, fitted = _best_model(board, corners_px, size_px, model)

    errors_px = fitted.errors_px(board.points_m, corners_px)[0]
    for name, view_px in compress(zip(views, errors_px, strict=True), misfits(errors_px, size_px)):
        skipped[name] = f"misdetected, bent or from another lens: a corner is {np.nanmax(view_px):.1f} px out of place"
    # Only now, or a spoilt view could stand in for a good one.
    skipped |= _repeats(board, {name: view for name, view in views.items() if name not in skipped})
    used = [name not in skipped for name in views]
    views = dict(compress(views.items(), used))
    _check_count(views, found)
    corners_px, fitted = corners_px[:, used], replace(fitted, first_from_board=fitted.first_from_board[used])
    board, fitted, covariance = adjust_finally(fitted, board, corners_px)

    rms_px = rms_of(fitted.errors_px(board.points_m, corners_px))
    sigmas_px = np.sqrt(np.abs(covariance.diagonal()[:4])) * max(rms_px / math.sqrt(2), _LEAST_SIGMA_PX)
    normals = fitted.first_from_board[:, :3, 2]
    tilt_deg = math.degrees(math.acos(np.clip(normals @ normals.T, -1, 1).min()))
    fit = LensFit(model, fitted, views, rms_px, float(sigmas_px[:2].max()), tilt_deg, coverage_of([*views.values()]))
    _check_settled(fit, float(sigmas_px[2:].max()))
    return fit


def misfits(errors_px: Floats, size_px: tuple[int, int]) -> NDArray[np.bool_]:
    """Which views fit far worse than is usual in the set, as a whole or at one corner. A row is a view."""
    by_view_px = np.sqrt(np.nanmean(np.square(errors_px), axis=1))
    usual_px = max(float(np.median(by_view_px)), _GOOD_VIEW_PX * _scale(size_px))
    good: NDArray[np.bool_] = (by_view_px <= _WORSE_VIEW * usual_px) & (
        np.nanmax(errors_px, axis=1) <= _WORSE_CORNER * usual_px
    )
    return ~good


def rms_of(errors_px: Floats) -> float:
    return math.sqrt(np.nanmean(np.square(errors_px)))


def adjust_finally(start: Arrangement, flat: Board, corners_px: Floats) -> tuple[Board, Arrangement, Floats]:
    """With the board's bow, if the corners fit loosely without it and much better with it."""
    fitted, covariance = _adjust_unfolded(start, flat, corners_px)
    flat_px = rms_of(fitted.errors_px(flat.points_m, corners_px))
    if flat_px > _FLAT_BOARD_PX * _scale(start.lenses[0].size_px):
        bent = _adjust_unfolded(start, board := bowed(flat, fitted, corners_px), corners_px)
        if rms_of(bent[0].errors_px(board.points_m, corners_px)) < _WORTH_ANOTHER_MODEL * flat_px:
            return board, *bent
    return flat, fitted, covariance


def _adjust_unfolded(start: Arrangement, board: Board, corners_px: Floats) -> tuple[Arrangement, Floats]:
    """Where no board has been, a high term can turn the model back on itself. Then it is fitted without that term."""
    fitted, covariance = adjust(start, board.points_m, corners_px, robust=False)
    if any(lens.folds for lens in fitted.lenses):
        pairs = zip(fitted.lenses, fitted.terms, strict=True)
        terms = tuple((2 if lens.fisheye else 4) if lens.folds else count for lens, count in pairs)
        lenses = (
            replace(a, distortion=a.distortion * (np.arange(8) < n)) for a, n in zip(fitted.lenses, terms, strict=True)
        )
        plain = adjust(replace(fitted, lenses=tuple(lenses), terms=terms), board.points_m, corners_px, robust=False)
        plain_px, full_px = (rms_of(one.errors_px(board.points_m, corners_px)) for one in (plain[0], fitted))
        if full_px > _WORTH_ANOTHER_MODEL * plain_px:
            return plain
    return fitted, covariance


def check_fit(rms_px: float, lens: Lens) -> None:
    if not rms_px <= _MOST_RMS_PX * _scale(lens.size_px):
        raise Undetermined(
            f"the corners fit badly, at {rms_px:.1f} px; use a flat, stiff board, fix the camera's focus and zoom, "
            "turn off its stabilisation, or try another --model"
        )
    if lens.folds:
        raise Undetermined("the model fails towards the picture's corners; add views there, or try another --model")


def _screened(found: Views, skipped: dict[str, str]) -> dict[str, BoardView]:
    """Those of the commonest size that are about as sharp as the best."""
    boards = [view for view in found.values() if isinstance(view, BoardView)]
    size_px = Counter(view.size_px for view in boards).most_common(1)[0][0] if boards else (0, 0)
    edges_px = [view.edge_px for view in boards if view.size_px == size_px]
    most_edge_px = max(_SHARP_PX * _scale(size_px), _BLURRIER * float(np.quantile(edges_px or [0], 0.25)))
    views: dict[str, BoardView] = {}
    for name, view in found.items():
        if isinstance(view, str):
            skipped[name] = view
        elif view.size_px != size_px:
            skipped[name] = "it is {} × {}, but most are {} × {}".format(*view.size_px, *size_px)
        elif view.edge_px > most_edge_px:
            skipped[name] = BLURRED
        else:
            views[name] = view
    return views


def _repeats(board: Board, views: dict[str, BoardView]) -> dict[str, str]:
    """Each view that adds nothing to an earlier one, with the reason. It would make the fit look surer than it is."""
    kept: list[str] = []
    repeats, centres_px = {}, np.zeros((0, 2))
    for name, view in views.items():
        centre_px, near_px = view.seen_px.mean(axis=0), _SAME_VIEW_PX * _scale(view.size_px)
        nearby: Iterator[str] = compress(kept, np.hypot(*(centres_px - centre_px).T) < near_px)
        if twin := next((other for other in nearby if view.distance_px(views[other], board) < near_px), None):
            repeats[name] = f"the same view as {twin}"
        else:
            kept.append(name)
            centres_px = np.vstack([centres_px, centre_px])
    return repeats


def _best_model(board: Board, corners_px: Floats, size_px: tuple[int, int], model: Model) -> tuple[Model, Arrangement]:
    def fitted_as(model: Model) -> Arrangement:
        lenses = [_ideal(size_px, share * max(size_px), model == "fisheye") for share in _FOCAL_GUESSES]
        lens = min(
            lenses, key=lambda lens: _error_px(_posed(board, corners_px[:, :5], lens, 0), board, corners_px[:, :5])
        )
        return adjust(_posed(board, corners_px, lens, _TERMS[model]), board.points_m, corners_px, robust=True)[0]

    if model != "auto":
        return model, fitted_as(model)
    best: tuple[Model, Arrangement] = "plumb-bob", fitted_as("plumb-bob")
    if math.hypot(*size_px) / 2 > _WIDE * abs(best[1].lenses[0].matrix[0, 0]):
        for other in ("fisheye", "rational"):
            fitted = fitted_as(other)
            gain = 1.05 if best[1].lenses[0].folds and not fitted.lenses[0].folds else _WORTH_ANOTHER_MODEL
            if _error_px(fitted, board, corners_px) < gain * _error_px(best[1], board, corners_px):
                best = other, fitted
    return best


def _error_px(fitted: Arrangement, board: Board, corners_px: Floats) -> float:
    """The geometric mean, which a few bad views hardly sway."""
    return math.exp(np.nanmean(np.log(fitted.errors_px(board.points_m, corners_px) + 0.01)))


def _ideal(size_px: tuple[int, int], focal_px: float, fisheye: bool) -> Lens:
    cx, cy = np.subtract(size_px, 1) / 2
    return Lens(size_px, np.array([[focal_px, 0, cx], [0, focal_px, cy], [0, 0, 1]]), np.zeros(8), fisheye)


def _posed(board: Board, corners_px: Floats, lens: Lens, terms: int) -> Arrangement:
    poses = []
    for rays, view_px in zip(lens.rays(np.nan_to_num(corners_px[0])), corners_px[0], strict=True):
        seen = ~np.isnan(view_px[:, 0])
        _, turn, shift_m = cv2.solvePnP(board.points_m[seen], rays[seen], np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)
        poses.append(transform(shift_m.ravel(), cv2.Rodrigues(turn)[0]))
    return Arrangement((lens,), (terms,), np.eye(4)[None], np.array(poses))


def _check_count(views: Views, found: Views) -> None:
    if len(views) < LEAST_VIEWS:
        raise Undetermined(f"only {len(views)} of {len(found)} views can be used; give 15 or more, each different")


def _check_settled(fit: LensFit, centre_sigma_px: float) -> None:
    tilt = "add views with the board close up, and tilted 30° to 45° to each side"
    if fit.tilt_deg < _LEAST_TILT_DEG or fit.lens.matrix.diagonal().min() <= 0:
        raise Undetermined(
            f"the board faces much the same way in every view, which leaves the focal length open; {tilt}"
        )
    if fit.coverage.share < _LEAST_COVERAGE:
        raise Undetermined(f"the board covered only {fit.coverage}; add views there")
    check_fit(fit.rms_px, fit.lens)
    for name, share, most in (
        ("focal length", fit.focal_sigma_px / fit.lens.focal_px, _MOST_FOCAL_SIGMA),
        ("centre", centre_sigma_px / fit.lens.focal_px, _MOST_CENTRE_SIGMA),
    ):
        if not share <= most:
            raise Undetermined(f"the {name} is uncertain by {share:.1%} of the focal length; {tilt}")


def _scale(size_px: tuple[int, int]) -> float:
    return max(1, max(size_px) / _USUAL_WIDTH_PX)
