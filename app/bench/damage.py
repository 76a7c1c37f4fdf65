"""Finding damage."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from cranepilot.app.bench.figure import Figure, median_ms
from cranepilot.app.threads import inference_threads
from cranepilot.hal.cameras.frame import whole
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.inspection.damage import DamageFinder
from cranepilot.vision.rig import load_rig


def figures(models: Path | None) -> Iterator[Figure]:
    """From pixels in memory to boxes, on a rendered roof."""
    finder, snapshot = DamageFinder(models, inference_threads()), draw_snapshot(np.random.default_rng(0), 40, 1.2)
    frame = Studio(0, "overcast").frame(load_rig("corners")["front_left"], snapshot, 0)
    for size_px in ((640, 640), (1920, 1080)):
        picture = cv2.resize(frame.read(whole(frame)), size_px)
        yield Figure("damage, {} x {} image".format(*size_px), median_ms(finder.find, [(picture,)], 15), "ms")
