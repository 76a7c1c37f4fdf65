import importlib.util
import os
from unittest.mock import Mock

from cranepilot.vision import runtime


def test_telemetry_is_off_even_in_a_program_that_imported_onnx_runtime_first(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    monkeypatch.setattr(runtime.onnxruntime, "disable_telemetry_events", switch := Mock())
    runtime.__spec__.loader.exec_module(importlib.util.module_from_spec(runtime.__spec__))
    assert (os.environ["ORT_DISABLE_TELEMETRY"], switch.call_count) == ("1", 1)
