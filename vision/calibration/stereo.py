"""Two lenses, and where one camera stands from the other, from views of a board that both took at once."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import apply, invert
from cranepilot.vision.calibration.adjust import Arrangement, adjust
from cranepilot.vision.calibration.board import Board
from cranepilot.vision.calibration.lens import LensFit, Undetermined, adjust_finally, check_fit, misfits, rms_of
from cranepilot.vision.lens import Lens

Pair = tuple[str, str]

_LEAST_PAIRS = 3
_LEAST_BASELINE_M = 0.003
_MOST_GUESSES = 20
_AGREE = 0.03  # of the board's distance
_APART = "the board is not where {} shows it: it moved, or they are not a pair; it counts only for its lens"
_NAMINGS: list[Callable[[str], Hashable]] = [
    lambda stem: re.sub("left|right", "", stem.casefold()),
    lambda stem: _numbers(stem),
    lambda stem: _numbers(stem)[-1:],
    lambda stem: _numbers(stem)[:1],
]


@dataclass(frozen=True)
class StereoFit:
    lenses: tuple[Lens, ...]
    right_from_left: Floats
    pairs: int
    rms_px: float

    @property
    def baseline_m(self) -> float:
        return float(np.linalg.norm(self.right_from_left[:3, 3]))


def pair_names(left: Sequence[str], right: Sequence[str]) -> list[Pair]:
    """By whichever part of the files' names pairs the most; failing that, in order. The fit checks every pair."""

    def keyed(names: Sequence[str], naming: Callable[[str], Hashable]) -> dict[Hashable, str]:
        keys = [naming(PurePath(name).stem) for name in names]
        counts = Counter(keys)
        return {key: name for key, name in zip(keys, names, strict=True) if counts[key] == 1}

    keyings = [(keyed(left, naming), keyed(right, naming)) for naming in _NAMINGS]
    pairs = max(([(one[key], other[key]) for key in one if key in other] for one, other in keyings), key=len)
    return list(zip(left, right, strict=True)) if len(pairs) < _LEAST_PAIRS and len(left) == len(right) else pairs


def fit_stereo(board: Board, left: LensFit, right: LensFit, pairs: list[Pair], skipped: dict[str, str]) -> StereoFit:
    """Adds to `skipped` each view that is no half of a good pair."""
    left_poses, right_poses = (
        dict(zip(fit.views, fit.arrangement.first_from_board, strict=True)) for fit in (left, right)
    )
    offered = [(one, other) for one, other in pairs if one in left_poses and other in right_poses]
    _check_count(len(offered), len(offered))
    right_from_left, orders = _consensus(board, [(left_poses[one], right_poses[other]) for one, other in offered])
    kept = {pair: order for pair, order in zip(offered, orders, strict=True) if order is not None}

    def arranged() -> tuple[Arrangement, Floats]:
        """The pairs first, then the views that only one camera has."""
        _check_count(len(kept), len(offered))
        unseen_px = np.full((len(board.points_m), 2), np.nan)
        rows = [
            (left_poses[one], left.views[one].corners_px, right.views[other].corners_px[board.orders[order]])
            for (one, other), order in kept.items()
        ]
        paired = {name for pair in kept for name in pair}
        rows += [(left_poses[n], view.corners_px, unseen_px) for n, view in left.views.items() if n not in paired]
        rows += [
            (invert(right_from_left) @ right_poses[name], unseen_px, view.corners_px)
            for name, view in right.views.items()
            if name not in paired
        ]
        poses, *corners_px = zip(*rows, strict=True)
        terms, cameras = left.arrangement.terms + right.arrangement.terms, np.array([np.eye(4), right_from_left])
        return Arrangement((left.lens, right.lens), terms, cameras, np.array(poses)), np.array(corners_px)

    def pair_errors_px(fitted: Arrangement, corners_px: Floats) -> Floats:
        return np.hstack(list(fitted.errors_px(board.points_m, corners_px)[:, : len(kept)]))

    start, corners_px = arranged()
    fitted, _ = adjust(start, board.points_m, corners_px, robust=True)
    bad = misfits(pair_errors_px(fitted, corners_px), left.lens.size_px)
    kept = {pair: order for (pair, order), is_bad in zip(kept.items(), bad, strict=True) if not is_bad}
    for one, other in pairs:
        if (one, other) in offered and (one, other) not in kept:
            skipped[one], skipped[other] = _APART.format(other), _APART.format(one)
    for name in (left.views.keys() | right.views.keys()) - {name for pair in offered for name in pair}:
        skipped[name] = "the other camera has no good view to pair it with; it counts only for its lens"
    start, corners_px = arranged()
    board, fitted, _ = adjust_finally(start, board, corners_px)
    rms_px = rms_of(pair_errors_px(fitted, corners_px))
    for lens in fitted.lenses:
        check_fit(rms_px, lens)
    fit = StereoFit(fitted.lenses, fitted.camera_from_first[1], len(kept), rms_px)
    if fit.baseline_m < _LEAST_BASELINE_M:
        raise Undetermined("both sets of views are from one place; give each camera's own")
    return fit


def _consensus(board: Board, poses: list[tuple[Floats, Floats]]) -> tuple[Floats, list[int | None]]:
    """The pose that most pairs agree on, and for each that does, the order that matches its right view to its left."""
    points_m, orders = board.points_m, board.orders
    left_m = np.array([apply(left, points_m) for left, _ in poses])
    right_m = np.array([[apply(right, points_m[order]) for order in orders] for _, right in poses])
    distances_m = np.linalg.norm(left_m.mean(axis=1), axis=1)[:, None]

    def misses(right_from_left: Floats) -> Floats:
        gaps_m = np.linalg.norm(apply(right_from_left, left_m)[:, None] - right_m, axis=-1).mean(axis=-1)
        shares: Floats = gaps_m / distances_m
        return shares

    turns = [np.eye(4) for _ in orders]
    for turn, order in zip(turns, orders, strict=True):
        turn[:2, :2] = np.linalg.lstsq(points_m[:, :2], points_m[order, :2])[0].T
    some = poses[:: 1 + len(poses) // _MOST_GUESSES]
    guesses = [right @ turn @ invert(left) for left, right in some for turn in turns]
    best = min(guesses, key=lambda guess: np.minimum(misses(guess).min(axis=1), _AGREE).sum())
    return best, [int(row.argmin()) if row.min() < _AGREE else None for row in misses(best)]


def _check_count(agreeing: int, offered: int) -> None:
    if offered < _LEAST_PAIRS:
        raise Undetermined(f"only {offered} pairs show the board to both cameras; give each pair's files one number")
    if agreeing < max(_LEAST_PAIRS, offered / 2):
        raise Undetermined(
            f"only {agreeing} of {offered} pairs agree on where the cameras stand; "
            "give each pair's files one number, and hold the board and both cameras still"
        )


def _numbers(stem: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", stem)))
