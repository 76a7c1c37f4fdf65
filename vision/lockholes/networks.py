"""The pair of networks that find lockholes."""

from functools import cache, cached_property
from pathlib import Path

from cranepilot.core.errors import InputError
from cranepilot.vision.presets import LOCKHOLE_JOBS, DetectorPreset, Job, RimPreset
from cranepilot.vision.runtime import SHIPPED_MODELS, Network


class Networks:
    """From a folder that `train` wrote; whichever it lacks is the shipped one. Each loads when first used."""

    def __init__(self, folder: Path | None = None, threads: int = 1) -> None:
        own = {job: folder / f"{job}.onnx" for job in LOCKHOLE_JOBS if folder and (folder / f"{job}.onnx").exists()}
        if folder and not own:
            raise InputError(f"{folder}: no detector.onnx or rim.onnx there; give the folder that `train --out` wrote")
        self._paths: dict[Job, Path] = {job: own.get(job, SHIPPED_MODELS / f"{job}.onnx") for job in LOCKHOLE_JOBS}
        self._threads = threads

    @cached_property
    def detector(self) -> Network[DetectorPreset]:
        return Network(self._paths["detector"], DetectorPreset, self._threads)

    @cached_property
    def rim(self) -> Network[RimPreset]:
        return Network(self._paths["rim"], RimPreset, self._threads)


@cache
def shipped_networks() -> Networks:
    """On one thread, and loaded once in each process."""
    return Networks()
