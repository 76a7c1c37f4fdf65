"""The one place that assembles parts from what the user asked for."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.rig import Rig

# The networks are too small to gain from more.
_MOST_THREADS = 4


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def inference_threads() -> int:
    return min(cores(), _MOST_THREADS)


def load_networks(models: Path | None) -> Networks:
    return Networks(models, inference_threads())


def read_frames(rig: Rig, images: Mapping[str, Path]) -> list[StillFrame]:
    frames = [StillFrame(read_image(path), name) for name, path in images.items()]
    for frame in frames:
        if frame.size_px != (calibrated_px := rig[frame.camera].lens.size_px):
            sizes = (" × ".join(map(str, size_px)) for size_px in (frame.size_px, calibrated_px))
            cure = "give the camera's own frames, or a lens file for this resolution"
            raise InputError(
                f"{images[frame.camera]}: it is {next(sizes)}, but {frame.camera}'s lens is for {next(sizes)}; {cure}"
            )
    return frames


def copy_names(paths: Sequence[Path]) -> Iterator[str]:
    """A name for each file's copy in one folder, so that files of one name from several folders all survive."""
    taken = Counter[str]()
    for path in paths:
        taken[key := path.name.casefold()] += 1
        yield path.name if taken[key] == 1 else f"{path.name}.{taken[key]}"


def can_train() -> bool:
    return all(find_spec(package) for package in ("torch", "onnx", "onnxscript", "safetensors", "huggingface_hub"))


def require_training(purpose: str) -> None:
    if not can_train():
        raise InputError(f"{purpose} needs torch and onnx; in cranepilot's folder, run: pip install '.[train]'")
