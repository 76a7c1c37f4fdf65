"""Photographs of a calibration board through a known lens."""

from collections.abc import Iterator

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.transforms import apply, invert, rotation_zyx, transform
from cranepilot.vision.calibration.board import Board
from cranepilot.vision.lens import Lens

_SQUARE_PX = 64
_GRID_PX = 4  # rays are worked out this far apart, and the rest interpolated
_BLACK, _WHITE, _WALL = 30, 215, 120


class BoardStudio:
    def __init__(self, board: Board, lens: Lens, seed: int = 0) -> None:
        self._board, self._lens, self._random = board, lens, np.random.default_rng(seed)
        levels = board.picture(_SQUARE_PX).astype(np.float32) * (_WHITE - _BLACK) / 255 + _BLACK
        self._print = cv2.GaussianBlur(levels, (0, 0), 1)
        axes = [(np.arange(side // _GRID_PX) + 0.5) * _GRID_PX - 0.5 for side in lens.size_px]
        self._rays = np.pad(
            lens.rays(np.stack(np.meshgrid(*axes), axis=-1)), ((0, 0), (0, 0), (0, 1)), constant_values=1
        )

    def poses(self, most_tilt_rad: float = 0.6) -> Iterator[Floats]:
        """Without end: `camera_from_board` for boards all over the picture, and wholly in it."""
        board, lens, random = self._board, self._lens, self._random
        outline_m = board.points_m * (1 + 3 / (np.array([board.columns, board.rows, 2]) - 1))
        while True:
            ray = np.append(lens.ray(tuple(random.uniform(0.15, 0.85, 2) * lens.size_px)), 1)
            distance_m = np.ptp(outline_m[:, 0]) * lens.focal_px / (random.uniform(0.35, 0.6) * lens.size_px[0])
            turn = rotation_zyx(random.uniform(-0.3, 0.3), *random.uniform(-most_tilt_rad, most_tilt_rad, 2))
            pose = transform(ray * distance_m / np.linalg.norm(ray), turn)
            points_m = apply(pose, outline_m)
            rays, faces_us = points_m[:, :2] / points_m[:, 2:], turn[:, 2] @ ray > 0.6 * np.linalg.norm(ray)
            if faces_us and lens.shows(rays, lens.pixels(rays)).all():
                yield pose

    def photograph(self, camera_from_board: Floats) -> Image:
        """Grey, with a sensor's noise."""
        board_from_camera = invert(camera_from_board)
        eye_m, rays = board_from_camera[:3, 3], self._rays @ board_from_camera[:3, :3].T
        on_board_m = eye_m[:2] - eye_m[2] * rays[..., :2] / np.maximum(rays[..., 2:], 1e-3)
        places_px = on_board_m * (_SQUARE_PX / self._board.square_m) + (np.array(self._print.shape[::-1]) - 1) / 2
        fine_px = cv2.resize(places_px.astype(np.float32), self._lens.size_px)
        sharp = cv2.remap(self._print, fine_px, None, cv2.INTER_LINEAR, borderValue=(_WALL,))
        noise = self._random.standard_normal(sharp.shape, np.float32)
        return cv2.convertScaleAbs(cv2.GaussianBlur(sharp, (0, 0), 0.7) + 2 * noise)
