"""ONNX Runtime, set up on purpose: no telemetry, and no threads that spin while the loop waits."""

import os
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from pydantic import ValidationError

from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.core.files import read_bytes
from cranepilot.vision.presets import DetectorPreset, Job, ReaderPreset, RecogniserPreset, RimPreset

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
import onnxruntime

PRESET_KEY = "cranepilot.preset.1"
SHIPPED_MODELS = Path(__file__).parent / "models"
_MOST_MB = 1000

AnyPreset = TypeVar("AnyPreset", DetectorPreset, RimPreset, ReaderPreset, RecogniserPreset)


def model_path(job: str, models: Path | None) -> Path:
    """The job's model in a folder that `train` wrote, or else the shipped one."""
    if models and not any(models.glob("*.onnx")):
        raise InputError(f"{models}: no such folder, or no model in it; give the folder that `train --out` wrote")
    own = (models or SHIPPED_MODELS) / f"{job}.onnx"
    return own if own.exists() else SHIPPED_MODELS / own.name


def session(model: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Network(Generic[AnyPreset]):
    def __init__(self, path: Path, kind: type[AnyPreset], threads: int, job: Job | None = None) -> None:
        content, cure = read_bytes(path, _MOST_MB), "give a model that `cranepilot train` wrote"
        try:
            self._session = session(content, threads)
        except Exception as error:  # its own errors share no narrower base
            raise InputError(f"{path}: not an ONNX model; {cure}") from error
        job = job or kind.model_fields["job"].default
        try:
            stored = self._session.get_modelmeta().custom_metadata_map[PRESET_KEY]
            self.preset: AnyPreset = kind.model_validate_json(stored)
        except (KeyError, ValidationError) as error:
            raise InputError(f"{path}: not a {job} model; {cure}") from error
        if self.preset.job != job:
            raise InputError(f"{path}: a {self.preset.job} model, not a {job} model; {cure}")
        self.path = path
        self._input = self._session.get_inputs()[0].name

    def __call__(self, images: Floats) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, {self._input: images})
        return outputs


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)
