"""A printed target: a chessboard, or a ChArUco board, whose markers name each corner so that part of it will do."""

import re
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.errors import InputError

_MARKER_SHARE = 0.75  # of a square's side
_DICTIONARIES = {name[5:].upper(): getattr(cv2.aruco, name) for name in dir(cv2.aruco) if name.startswith("DICT_")}


@dataclass(frozen=True)
class Board:
    columns: int  # of inner corners, one fewer than of squares
    rows: int
    square_m: float
    dictionary: int | None = None  # of a ChArUco board's markers
    marker_share: float = _MARKER_SHARE
    bow_m: tuple[float, ...] = (0.0, 0.0, 0.0)  # how far its ends, its sides and two opposite corners stand out

    @cached_property
    def points_m(self) -> Floats:
        """The corners, row by row, about the board's centre."""
        grid = np.mgrid[: self.columns, : self.rows, :1].T.reshape(-1, 3)
        points_m: Floats = (grid - grid.mean(axis=0)) * self.square_m
        x, y = (points_m[:, :2] / points_m[-1, :2]).T
        points_m[:, 2] = np.dot(self.bow_m, [x * x, y * y, x * y])
        return points_m

    @property
    def orders(self) -> list[NDArray[np.intp]]:
        """The orders in which the same corners may be found, as a chessboard looks much the same when turned."""
        grid = np.arange(self.columns * self.rows).reshape(self.rows, self.columns)
        turns = [0] if self.dictionary is not None else [0, 1, 2, 3] if self.columns == self.rows else [0, 2]
        return [np.rot90(grid, turn).ravel() for turn in turns]

    def charuco(self, legacy: bool = False) -> cv2.aruco.CharucoBoard:
        """Before 4.6, OpenCV began a board of even rows with a white square, and such boards are still sold."""
        markers = cv2.aruco.getPredefinedDictionary(self.dictionary or 0)
        board = cv2.aruco.CharucoBoard((self.columns + 1, self.rows + 1), 1, self.marker_share, markers)
        board.setLegacyPattern(legacy)
        return board

    def picture(self, square_px: int) -> Image:
        """Grey, with a white border half a square wide."""
        squares = (self.columns + 1, self.rows + 1)
        if self.dictionary is None:
            white = np.indices(squares[::-1]).sum(axis=0) % 2 * 255
            pattern: Image = white.astype(np.uint8).repeat(square_px, 0).repeat(square_px, 1)
        else:
            pattern = self.charuco().generateImage([count * square_px for count in squares])
        return np.pad(pattern, square_px // 2, constant_values=255)


def parse_board(size: str, square_mm: float, charuco: str | None = None, marker_mm: float | None = None) -> Board:
    found = re.fullmatch(r"\s*(\d{1,2})\s*[x×*,]\s*(\d{1,2})\s*", size, re.IGNORECASE)
    if not found or not all(3 <= int(count) <= 40 for count in found.groups()):
        raise InputError(f"--board {size}: give the inner corners across and down, each 3 to 40, such as 9x6")
    columns, rows = map(int, found.groups())
    if not 2 <= square_mm <= 1000:
        raise InputError(f"--square-mm {square_mm:g}: give a square's side in millimetres, from 2 to 1000")
    if charuco is None:
        if marker_mm is not None:
            raise InputError("--marker-mm: only a ChArUco board has markers; name their dictionary with --charuco")
        return Board(columns, rows, square_mm / 1000)
    if (dictionary := _DICTIONARIES.get(charuco.upper().removeprefix("DICT_"))) is None:
        raise InputError(f"--charuco {charuco}: no such dictionary; give one of {', '.join(_DICTIONARIES)}")
    if len(cv2.aruco.getPredefinedDictionary(dictionary).bytesList) < (columns + 1) * (rows + 1) // 2:
        raise InputError(f"--charuco {charuco}: it has too few markers for a {size} board; check both")
    marker_share = _MARKER_SHARE if marker_mm is None else marker_mm / square_mm
    if not 0.3 <= marker_share <= 0.9:
        raise InputError(f"--marker-mm {marker_mm:g}: give a marker's side in millimetres, 30 to 90% of a square's")
    return Board(columns, rows, square_mm / 1000, dictionary, marker_share)
