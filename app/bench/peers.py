"""`python -P peers.py JOB WORD...` does a job with the plain libraries. Each imports just what it needs."""

import sys
from pathlib import Path


def decode(place: str) -> None:
    """The floor for any program that runs a network on these images or this video."""
    import cv2

    __import__("onnxruntime")
    if Path(place).is_dir():
        for path in Path(place).glob("*.jpg"):
            cv2.imread(str(path))
    else:
        video = cv2.VideoCapture(place)
        while video.grab():
            pass


def read_ticks(recording: str) -> None:
    import json

    from mcap.reader import make_reader

    with Path(recording).open("rb") as file:
        for _, _, message in make_reader(file, validate_crcs=True).iter_messages("/tick"):
            json.loads(message.data)


def calibrate(folder: str) -> float:
    """OpenCV's own recipe for a board of 9 × 6 corners. Returns the focal length."""
    import cv2
    import numpy as np

    corners, subpixel = [], (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.001)
    for path in Path(folder).glob("*.jpg"):
        grey = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        found, rough_px = cv2.findChessboardCorners(grey, (9, 6))
        if found:
            corners.append(cv2.cornerSubPix(grey, rough_px, (11, 11), (-1, -1), subpixel))
    points = [np.array([(x, y, 0) for y in range(6) for x in range(9)], np.float32)] * len(corners)
    return float(cv2.calibrateCamera(points, corners, grey.shape[::-1], np.eye(3), np.zeros(5))[1][0, 0])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
