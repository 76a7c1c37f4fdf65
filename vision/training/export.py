"""Networks to ONNX and back. Batch norms stay apart and weights keep their names, so a file can be fine-tuned."""

import logging
import re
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
from cranepilot.vision.boxes import ANCHORS_PER_HEAD, EXTRAS
from cranepilot.vision.inspection.cuts import CELL_PX, STRIP_PX
from cranepilot.vision.presets import Preset, ReaderPreset, RimPreset
from cranepilot.vision.runtime import PRESET_KEY
from cranepilot.vision.training import dinov2
from cranepilot.vision.training.reader import Classifier, Spotter
from cranepilot.vision.training.unet import UNet
from cranepilot.vision.training.yolo import TokenYolo, Yolo, YoloV4Tiny


def build(preset: Preset) -> nn.Module:
    if isinstance(preset, RimPreset):
        return UNet(preset)
    if isinstance(preset, ReaderPreset):
        return (Spotter if preset.job == "spotter" else Classifier)(preset.channels)
    return {"tiny": YoloV4Tiny, "dinov2": TokenYolo}.get(preset.backbone, Yolo)(preset)


def export(network: nn.Module, preset: Preset, path: Path, frozen: onnx.ModelProto | None = None) -> None:
    plain = build(preset).eval()
    plain.load_state_dict(network.state_dict())
    dimension = torch.export.Dim
    options: dict[str, Any]
    if isinstance(preset, RimPreset):
        examples = [torch.zeros(2, 3, preset.input_px, preset.input_px)]
        options = {"dynamic_shapes": ({0: dimension("windows")},)}
    elif isinstance(preset, ReaderPreset):
        examples = [torch.zeros(2, 1, *(STRIP_PX if preset.job == "spotter" else CELL_PX)[::-1])]
        options = {"dynamic_shapes": ({0: dimension("cuts")},)}
    elif preset.frozen:
        side = 2 * preset.cell_px
        examples = [torch.zeros(1, 3, side, side), torch.zeros(dinov2.tokens_shape(side), dtype=torch.int8)]
        options = {"input_names": [dinov2.IMAGES, dinov2.TOKENS]}
    else:
        grain = preset.strides_px[-1]
        examples = [torch.zeros(1, 3, 4 * grain, 6 * grain)]
        options = {}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(plain, tuple(examples), optimize=False, verbose=False, **options)
    assert program is not None
    model = program.model_proto
    # The exporter gives each convolution a bias of zeros made at run time, which stops ONNX Runtime from fusing it.
    weights = {tensor.name for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Conv" and node.input[-1] not in weights:
            del node.input[2:]
    remove_unused_nodes(model)
    if not options:
        # A detector is all convolutions, so any size will do, and tracing one size is several times as fast.
        for end in (*model.graph.input, *model.graph.output):
            for axis, name in zip(end.type.tensor_type.shape.dim[2:], ("rows", "columns"), strict=True):
                axis.dim_param = f"{end.name}_{name}"
    if frozen:
        nodes = [*frozen.graph.node, *model.graph.node]
        del model.graph.node[:], model.graph.input[1:]
        model.graph.node.extend(nodes)
        model.graph.initializer.extend(frozen.graph.initializer)
    # The exporter notes source lines and paths of the machine that it ran on.
    entries: list[Any] = [model, model.graph, *model.graph.node, *model.graph.input, *model.graph.output]
    for entry in entries:
        del entry.metadata_props[:]
    del model.graph.value_info[:]
    onnx.helper.set_model_props(model, {PRESET_KEY: preset.model_dump_json()})
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def load_weights(network: nn.Module, path: Path, classes: tuple[str, ...] = (), known: tuple[str, ...] = ()) -> None:
    """`classes` are the network's and `known` the file's. A class that both have keeps its weights."""
    stored = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in onnx.load(path).graph.initializer}
    if classes != known:
        ours = [*range(EXTRAS.start), *(EXTRAS.start + classes.index(name) for name in classes if name in known)]
        theirs = [*range(EXTRAS.start), *(EXTRAS.start + known.index(name) for name in classes if name in known)]
        for name, weight in network.state_dict().items():
            if re.fullmatch(r"(\w+_head\.1|heads\.\d(\.1)?)\.(weight|bias)", name):
                new, old = (tensor.unflatten(0, (ANCHORS_PER_HEAD, -1)) for tensor in (weight, stored[name]))
                new[:, ours] = old[:, theirs]
                stored[name] = weight
    missing = network.load_state_dict(stored, strict=False).missing_keys
    if lost := [name for name in missing if not name.endswith("num_batches_tracked")]:
        raise InputError(f"{path}: it lacks the weights {lost[0]}; start from a model that `cranepilot train` wrote")
