"""A board's corners in one picture: found in a small copy, which is quick, and placed in the picture itself."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.frame import StillFrame, whole
from cranepilot.hal.cameras.picture import sharpness, thumbnail
from cranepilot.vision.calibration.board import Board

BLURRED = "blurred; hold the board still, and check the focus"
NO_BOARD = "no whole board: it is partly outside the picture, hidden, or too far away"
_SEARCH_WIDTHS_PX = (320, 640, 1280, 2560)
_LEAST_CHARUCO_CORNERS, _LEAST_CHARUCO_EDGES = 12, 3
_LEAST_SHARPNESS = 0.42
_MOST_BLUR_SHARE = 0.3  # of a square's side
# Half the side of the window that places a corner. One that reaches the next corner or a marker is pulled aside.
_WINDOW_SHARE, _WINDOW_PX = 0.3, (2, 16)
_SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.01)
_MOST_UNEVEN = 0.25  # of a square's side
_PROFILE_SHARE = 0.35


@dataclass(frozen=True, eq=False)
class BoardView:
    size_px: tuple[int, int]
    corners_px: Floats  # as `Board.points_m`, and NaN where unseen
    edge_px: float  # how wide the squares' edges are: 1 to 3 when sharp

    @property
    def seen_px(self) -> Floats:
        seen_px: Floats = self.corners_px[~np.isnan(self.corners_px[:, 0])]
        return seen_px

    def distance_px(self, other: "BoardView", board: Board) -> float:
        """How far the corners moved, on average."""
        moves_px = [np.hypot(*(self.corners_px[order] - other.corners_px).T) for order in board.orders]
        return min((float(np.nanmean(moved)) for moved in moves_px if not np.isnan(moved).all()), default=np.inf)


def find_view(board: Board, grey: Image) -> BoardView | str:
    """The board, or why there is none to use."""
    grid_px = _search_chessboard(board, grey) if board.dictionary is None else _search_charuco(board, grey)
    if grid_px is None:
        return BLURRED if sharpness(thumbnail(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))) < _LEAST_SHARPNESS else NO_BOARD
    # A shaken picture is blurred along one axis only.
    edge_px = max(_edge_px(grey, grid_px), _edge_px(grey, grid_px.swapaxes(0, 1)))
    if edge_px > _MOST_BLUR_SHARE * np.nanmedian(_differences_px(grid_px, 1)):
        return BLURRED
    return BoardView((grey.shape[1], grey.shape[0]), grid_px.reshape(-1, 2), edge_px)


def likelier_size(board: Board, grey: Image) -> str:
    """What `--board` should have been, if squares were counted for corners, or a ChArUco board's sides exchanged."""
    across, down = board.columns, board.rows
    for columns, rows in ((across - 1, down - 1), (down, across), (down - 1, across - 1)):
        if min(columns, rows) >= 3 and isinstance(
            find_view(replace(board, columns=columns, rows=rows), grey), BoardView
        ):
            return f"{columns}x{rows}"
    return ""


def _copies(grey: Image, widths_px: tuple[int, ...]) -> Iterator[tuple[Image, int]]:
    """Ever larger, each with the whole number by which it is reduced."""
    for step in dict.fromkeys(max(1, round(max(grey.shape) / width_px)) for width_px in widths_px):
        if min(grey.shape) >= 32 * step:
            frame = StillFrame(grey)
            yield frame.read(whole(frame, step), step), step


def _search_chessboard(board: Board, grey: Image) -> Floats | None:
    """The first grid that is even, or else the least uneven, for the fit to judge."""
    grids_px = []
    for grid_px in _chessboard_guesses(board, grey):
        if _unevenness(grid_px) < _MOST_UNEVEN:
            return grid_px
        grids_px.append(grid_px)
    return min(grids_px, key=_unevenness, default=None)


def _chessboard_guesses(board: Board, grey: Image) -> Iterator[Floats]:
    for small, step in _copies(grey, _SEARCH_WIDTHS_PX):
        for picture, flags in _attempts(small, step == 1):
            found, corners_px = cv2.findChessboardCorners(picture, (board.columns, board.rows), flags=flags)
            if found:
                grid_px = (corners_px.reshape(board.rows, board.columns, 2).astype(float) + 0.5) * step - 0.5
                if np.linalg.det([grid_px[0, -1] - grid_px[0, 0], grid_px[-1, 0] - grid_px[0, 0]]) < 0:
                    grid_px = grid_px[::-1]  # or the board would seem to be seen from behind
                # A small copy can put a corner beyond its window's reach, and its neighbours then know better.
                yield _placed(grey, _smoothed(grid_px), _WINDOW_SHARE)
                yield _placed(grey, grid_px, _WINDOW_SHARE)


def _placed(grey: Image, grid_px: Floats, window_share: float) -> Floats:
    half_px = int(np.clip(window_share * np.nanmin(_differences_px(grid_px, 1)), *_WINDOW_PX))
    seen, placed_px = ~np.isnan(grid_px[..., 0]), grid_px.copy()
    rough_px = np.clip(grid_px[seen], 0, np.subtract(grey.shape[::-1], 1)).astype(np.float32)
    placed_px[seen] = cv2.cornerSubPix(grey, rough_px, (half_px, half_px), (-1, -1), _SETTLED).reshape(-1, 2)
    return placed_px


def _smoothed(grid_px: Floats) -> Floats:
    """The nearest grid whose lines are parabolas across its shorter side, and cubics along its longer."""
    down, across = (np.vander(np.linspace(-1, 1, n), 3 + (n == max(grid_px.shape[:2]))) for n in grid_px.shape[:2])
    smooth_px: Floats = (across @ np.linalg.pinv(across) @ grid_px.T @ (down @ np.linalg.pinv(down))).T
    return smooth_px


def _unevenness(grid_px: Floats) -> float:
    return float(_differences_px(grid_px, 3).max(initial=0) / (_differences_px(grid_px, 1).min() + 1e-6))


def _differences_px(grid_px: Floats, order: int) -> Floats:
    return np.concatenate([np.hypot(*np.diff(grid_px, order, axis).T).ravel() for axis in (0, 1)])


def _attempts(small: Image, is_whole: bool) -> Iterator[tuple[Image, int]]:
    """One threshold finds most boards. OpenCV's own series of them takes up to fifty times as long."""
    width_px = max(small.shape)
    is_thumbnail = width_px <= 1.5 * _SEARCH_WIDTHS_PX[0]
    parting = np.ones((2, 2) if is_thumbnail else (3, 3), np.uint8)  # the black squares must not touch
    for block_px, darker_levels in ((width_px // 4, 10), (width_px // 16, 0))[: 1 + is_thumbnail]:
        binary = cv2.adaptiveThreshold(
            small, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, block_px | 3, darker_levels
        )
        yield cv2.dilate(binary, parting), cv2.CALIB_CB_PLAIN
    if not is_thumbnail or is_whole:
        yield small, cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK * (width_px > 1000)


def _search_charuco(board: Board, grey: Image) -> Floats | None:
    for small, step in _copies(grey, _SEARCH_WIDTHS_PX[2:]):
        for legacy in {False, board.rows % 2 == 1}:
            found_px, ids, *_ = cv2.aruco.CharucoDetector(board.charuco(legacy)).detectBoard(small)
            if ids is not None and len(ids) >= _LEAST_CHARUCO_CORNERS:
                grid_px = np.full((board.rows, board.columns, 2), np.nan)
                grid_px.reshape(-1, 2)[ids.ravel().astype(int)] = (found_px.reshape(-1, 2) + 0.5) * step - 0.5
                seen = ~np.isnan(grid_px[..., 0])
                if all((lines[1:] & lines[:-1]).sum() >= _LEAST_CHARUCO_EDGES for lines in (seen, seen.T)):
                    return _placed(grey, grid_px, (1 - board.marker_share) / 2)
    return None


def _edge_px(grey: Image, grid_px: Floats) -> float:
    """Across the middle of each edge between two rows of corners: the rise, over the steepest part of it."""
    middles_px, edges_px = ((grid_px[1:] + grid_px[:-1]) / 2).reshape(-1, 2), np.diff(grid_px, axis=0).reshape(-1, 2)
    known = ~np.isnan(edges_px[:, 0])
    lengths_px = np.hypot(*edges_px[known].T)
    normals = edges_px[known, ::-1] * [1, -1] / lengths_px[:, None]
    reach_px = max(2, int(_PROFILE_SHARE * np.median(lengths_px)))
    places_px = middles_px[known, None] + np.arange(-reach_px, reach_px + 1)[:, None] * normals[:, None]
    profiles = cv2.remap(grey, places_px.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    steepest = np.abs(np.diff(profiles.astype(float))).max(axis=1)
    return float(np.median(np.ptp(profiles, axis=1) / np.maximum(steepest, 1)))
