"""Reading numbers, beside stock RapidOCR where that is installed."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from cranepilot.app.bench.figure import Figure, median_ms
from cranepilot.app.threads import inference_threads
from cranepilot.sim.synth.lettering import random_number
from cranepilot.sim.synth.numbers import SIDE_PX, photograph
from cranepilot.vision.inspection.number import NumberReader


def figures(models: Path | None) -> Iterator[Figure]:
    """Of synthetic pictures in memory."""
    ours, random = NumberReader(models, inference_threads()).read, np.random.default_rng(0)
    theirs = import_module("rapidocr").RapidOCR(params={"Global.log_level": "error"}) if find_spec("rapidocr") else None
    for (width_px, height_px), count in (((640, 640), 9), ((1920, 1080), 3)):
        pictures = [
            cv2.copyMakeBorder(picture, 0, height_px - SIDE_PX, 0, width_px - SIDE_PX, cv2.BORDER_REPLICATE)
            for picture, _ in (photograph(random_number(random), random) for _ in range(count))
        ]
        calls = [(picture,) for picture in pictures]
        figure = Figure(f"read a number, {width_px} x {height_px} image", median_ms(ours, calls, 3), "ms")
        yield figure.beside("RapidOCR", median_ms(theirs, calls, 1)) if theirs else figure
