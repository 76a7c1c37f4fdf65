"""Rendered tanker hook-ups with exact labels, and what each one's verdict should be."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from cranepilot.core.arrays import Image
from cranepilot.core.files import replacing
from cranepilot.core.processes import in_processes
from cranepilot.hal.cameras.jpeg import encoded
from cranepilot.sim.bay.hookups import MISTAKES, TAUGHT_MISTAKES, draw_hookup
from cranepilot.sim.bay.scene import SIZE_PX, photograph
from cranepilot.sim.bay.styles import SEEN, UNSEEN
from cranepilot.sim.scene import WEATHERS
from cranepilot.sim.synth.naming import image_name, split_of
from cranepilot.vision.inspection.hookup import Order
from cranepilot.vision.labels.labelme import write_labelme
from cranepilot.vision.labels.model import Shape


def write_tankers(folder: Path, count: int, seed: int, unseen: bool, jobs: int | None) -> Iterator[int]:
    """Every other one is wrong. `unseen` writes test images, in styles that no other has. Yields how many are done."""
    samples = in_processes(partial(_sample, seed, unseen), range(count), jobs)
    for index, (jpeg, shapes, description, truth) in enumerate(samples):
        path = folder / ("test" if unseen else split_of(index)) / image_name(seed, index)
        with replacing(path) as scratch:
            scratch.write_bytes(jpeg)
        write_labelme(path, SIZE_PX, shapes, description, hookup=truth)
        yield index + 1


def _sample(seed: int, unseen: bool, index: int) -> tuple[bytes, Sequence[Shape], str, dict[str, object]]:
    random = np.random.default_rng([seed, index, unseen])
    hookup = draw_hookup(random, index % 2 == 1, MISTAKES if unseen else TAUGHT_MISTAKES)
    weather = WEATHERS[random.integers(len(WEATHERS))]
    scene = photograph([seed, index, unseen, 1], hookup, UNSEEN if unseen else SEEN, weather)
    truth: dict[str, object] = {
        "verdict": "wrong" if hookup.mistake else "correct",
        "order": hookup.order.compartment_by_arm,
        "compartments": hookup.compartments,
        "obstructed": scene.obstructed,
    }
    description = f"rendered by cranepilot, {weather}, {hookup.mistake or 'as ordered'}"
    return encoded(scene.picture, int(random.integers(70, 93))), scene.shapes, description, truth


def staged_bay(wrong: bool, seed: int = 0) -> tuple[Order, Image, Image, Image]:
    """An order; and one camera's view of the empty bay, the parked truck, and the hook-up with nothing in the way."""
    random = np.random.default_rng([seed, wrong])
    while True:
        hookup, key = draw_hookup(random, wrong), [int(random.integers(2**31))]
        if not (scene := photograph(key, hookup, UNSEEN, "overcast")).obstructed:
            empty, parked = (photograph(key, hookup, UNSEEN, "overcast", stage) for stage in ("empty", "parked"))
            return hookup.order, empty.picture, parked.picture, scene.picture
