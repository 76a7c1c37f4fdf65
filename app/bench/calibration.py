"""`calibrate lens` beside OpenCV's own recipe, from the same JPEG files to a lens."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from cranepilot.app.bench.figure import Figure, median_ms
from cranepilot.app.calibration.pictures import views_in
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import write_image
from cranepilot.sim.synth.boards import BoardStudio
from cranepilot.vision.calibration.board import Board
from cranepilot.vision.calibration.lens import fit_lens
from cranepilot.vision.rig import load_rig

_VIEWS = 13
_BOARD = Board(9, 6, 0.025)
_SUBPIXEL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.001)


def figures(_models: Path | None) -> Iterator[Figure]:
    for size_px, rounds in (((640, 480), 5), ((3840, 2160), 1)):
        with _rendered_boards(size_px) as paths:
            our_ms, their_ms = (median_ms(way, [(paths,)], rounds) for way in (_our_focal_px, _opencv_focal_px))
        name = "calibrate lens, {} views {} x {}".format(len(paths), *size_px)
        yield Figure(name, our_ms, "ms").beside("plain OpenCV", their_ms)


@contextmanager
def _rendered_boards(size_px: tuple[int, int]) -> Iterator[list[Path]]:
    focal_px, (cx, cy) = 0.85 * size_px[0], np.divide(size_px, 2)
    matrix = np.array([[focal_px, 0, cx], [0, focal_px, cy], [0, 0, 1]])
    studio = BoardStudio(_BOARD, replace(load_rig("corners")["front_left"].lens, size_px=size_px, matrix=matrix))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.jpg") for number in range(_VIEWS)]
        for path, pose in zip(paths, islice(studio.poses(), _VIEWS), strict=True):
            write_image(path, studio.photograph(pose))
        yield paths


def _our_focal_px(paths: list[Path]) -> float:
    def stop(_: Path, error: InputError) -> None:
        raise error

    return float(fit_lens(_BOARD, views_in(_BOARD, paths, stop), "auto", {}).lens.matrix[0, 0])


def _opencv_focal_px(paths: list[Path]) -> float:
    corners = []
    for path in paths:
        grey = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        found, rough_px = cv2.findChessboardCorners(grey, (_BOARD.columns, _BOARD.rows))
        if found:
            corners.append(cv2.cornerSubPix(grey, rough_px, (11, 11), (-1, -1), _SUBPIXEL))
    points_m = [_BOARD.points_m.astype(np.float32)] * len(corners)
    return float(cv2.calibrateCamera(points_m, corners, grey.shape[::-1], np.eye(3), np.zeros(5))[1][0, 0])
