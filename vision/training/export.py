"""Networks to ONNX and back. Batch norms stay apart and weights keep their names, so a file can be fine-tuned."""

import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from onnxscript.optimizer import remove_unused_nodes
from torch import nn

from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.vision.presets import DetectorPreset, RimPreset
from cranepilot.vision.runtime import PRESET_KEY
from cranepilot.vision.training.unet import UNet
from cranepilot.vision.training.yolo import YoloV4Tiny


def build(preset: DetectorPreset | RimPreset) -> nn.Module:
    return YoloV4Tiny(preset) if isinstance(preset, DetectorPreset) else UNet(preset)


def export(network: nn.Module, preset: DetectorPreset | RimPreset, path: Path) -> None:
    plain = build(preset).eval()
    plain.load_state_dict(network.state_dict())
    dimension = torch.export.Dim
    if isinstance(preset, DetectorPreset):
        grain = preset.strides_px[1]
        example = torch.zeros(1, 3, 4 * grain, 6 * grain)
        free = {2: grain * dimension("rows"), 3: grain * dimension("columns")}
    else:
        example, free = torch.zeros(2, 3, preset.input_px, preset.input_px), {0: dimension("windows")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(plain, (example,), dynamic_shapes=(free,), optimize=False, verbose=False)
    assert program is not None
    model = program.model_proto
    # The exporter gives each convolution a bias of zeros made at run time, which stops ONNX Runtime from fusing it.
    weights = {tensor.name for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Conv" and node.input[-1] not in weights:
            del node.input[2:]
    remove_unused_nodes(model)
    # The exporter notes source lines and paths of the machine that it ran on.
    entries: list[Any] = [model, model.graph, *model.graph.node, *model.graph.input, *model.graph.output]
    for entry in entries:
        del entry.metadata_props[:]
    del model.graph.value_info[:]
    onnx.helper.set_model_props(model, {PRESET_KEY: preset.model_dump_json()})
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def load_weights(network: nn.Module, path: Path) -> None:
    stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in onnx.load(path).graph.initializer}
    missing = network.load_state_dict(stored, strict=False).missing_keys
    if lost := [name for name in missing if not name.endswith("num_batches_tracked")]:
        raise InputError(f"{path}: it lacks the weights {lost[0]}; start from a model that `cranepilot train` wrote")
