"""With a stand-in for ONNX Runtime's CUDA provider, which computes on the CPU."""

import numpy as np
import pytest

from cranepilot.app.doctor.computer import check_device
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.vision.device import on_cpu
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.runtime import SHIPPED_MODELS, _gpu_session, onnxruntime

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
WINDOW = np.zeros((1, 3, 64, 64), np.float32)


@pytest.fixture
def gpu(monkeypatch):
    class Session(onnxruntime.InferenceSession):
        fault, runs = "", 0

        def __init__(self, model, options, providers, **keywords):
            self.on_gpu = providers != [CPU] and self.fault != "libraries"
            if self.on_gpu and self.fault == "device":
                raise RuntimeError("no CUDA-capable\ndevice")
            super().__init__(model, options, [CPU], **keywords)

        def get_providers(self):
            return [CUDA, CPU] if self.on_gpu else [CPU]

        def run(self, *arguments):
            if self.on_gpu and self.fault == "run":
                raise RuntimeError("no cuDNN")
            Session.runs += self.on_gpu
            return super().run(*arguments)

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("loading"))
    return Session


def test_a_gpu_is_used_but_not_by_a_seeded_move(gpu, capsys):
    networks = Networks()
    assert "on the GPU" in check_device(networks).text
    gpu.runs = 0
    networks.rim(WINDOW)
    assert (gpu.runs, capsys.readouterr().out) == (1, "")
    assert "align" in run_move(Scenario(rig="diagonal", time_limit_s=1.5), 0, networks=networks).states
    with on_cpu():
        assert Networks().rim.why_on_cpu
    assert gpu.runs == 1


@pytest.mark.parametrize(
    ("fault", "words"), [("libraries", "not load"), ("device", "capable device"), ("run", "cuDNN")]
)
def test_a_gpu_that_does_not_work_leaves_it_to_the_cpu_and_doctor_says_why(gpu, fault, words):
    gpu.fault, networks = fault, Networks()
    assert networks.rim(WINDOW)[0].shape[0] == 1
    assert "on the CPU" in (text := check_device(networks).text) and words in text


def test_every_shipped_network_takes_the_trial_run(gpu):
    for path in SHIPPED_MODELS.glob("*.onnx"):
        assert isinstance(_gpu_session(path.read_bytes(), 1), gpu), path
