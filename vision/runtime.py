"""ONNX Runtime, set up on purpose: no telemetry, no threads that spin while the loop waits, and a GPU if one works."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from pydantic import ValidationError

from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.core.files import read_bytes
from cranepilot.vision.device import gpu_allowed
from cranepilot.vision.presets import DetectorPreset, Job, ReaderPreset, RecogniserPreset, RimPreset

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
import onnxruntime

onnxruntime.disable_telemetry_events()  # for a program that had imported it before us

PRESET_KEY = "cranepilot.preset.1"
SHIPPED_MODELS = Path(__file__).parent / "models"
_MOST_MB = 1000
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# By default it would round to 10 bits, and stall on each new size of window to time every way to convolve it.
_CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
_TRIAL_PX = 64

AnyPreset = TypeVar("AnyPreset", DetectorPreset, RimPreset, ReaderPreset, RecogniserPreset)


def model_path(job: str, models: Path | None) -> Path:
    """The job's model in a folder that `train` wrote, or else the shipped one."""
    if models and not any(models.glob("*.onnx")):
        raise InputError(f"{models}: no such folder, or no model in it; give the folder that `train --out` wrote")
    own = (models or SHIPPED_MODELS) / f"{job}.onnx"
    return own if own.exists() else SHIPPED_MODELS / own.name


def session(model: bytes, threads: int, gpu: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4
    providers = [(_CUDA, _CUDA_OPTIONS), _CPU] if gpu else [_CPU]
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)  # it would print to stdout


def _gpu_session(model: bytes, threads: int) -> onnxruntime.InferenceSession | str:
    """Or why there is none. Only a run shows that CUDA's libraries work, and the first is far slower than a tick."""
    if _CUDA not in onnxruntime.get_available_providers():
        return "this ONNX Runtime has no CUDA provider"
    try:
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()  # those that pip installed
        tried = session(model, threads, gpu=True)
        if _CUDA not in tried.get_providers():
            return "CUDA's libraries did not load"
        (given,) = tried.get_inputs()
        shape = [side if isinstance(side, int) else _TRIAL_PX for side in given.shape]
        tried.run(None, {given.name: np.zeros(shape, np.float32)})
    except Exception as error:  # its own errors share no narrower base
        return f"CUDA failed with {' '.join(str(error).split()):.200}"
    return tried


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
        on_gpu = _gpu_session(content, threads) if gpu_allowed() else "it was loaded for a run that must repeat"
        self._fastest, self.why_on_cpu = (self._session, on_gpu) if isinstance(on_gpu, str) else (on_gpu, "")

    def __call__(self, images: Floats) -> list[Floats]:
        outputs: list[Floats] = (self._fastest if gpu_allowed() else self._session).run(None, {self._input: images})
        return outputs


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def softmax(logits: Floats, axis: int | tuple[int, ...]) -> Floats:
    """SciPy's takes longer to import than a number takes to read."""
    powers = np.exp(logits - logits.max(axis, keepdims=True))
    shares: Floats = powers / powers.sum(axis, keepdims=True)
    return shares
