"""Cuts PP-OCR's recogniser down to capitals and digits, and stores its weights in half precision.

python -m cranepilot.vision.training.recogniser PP-OCRv6_rec_small.onnx recogniser.onnx
"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cranepilot.core.files import replacing
from cranepilot.vision.inspection.code import ALPHABET
from cranepilot.vision.presets import RecogniserPreset
from cranepilot.vision.runtime import PRESET_KEY

_LEAST_HALVED = 2000  # values; the small tensors are norms and biases, which need their precision


def cut_down(source: Path, out: Path) -> None:
    """Its output has a column for each of the alphabet, one for a blank and one for a space."""
    model = onnx.load(source)
    listed = next(entry.value for entry in model.metadata_props if entry.key == "character").splitlines()
    classes = 1 + len(listed) + 1
    kept = [*(1 + listed.index(character) for character in ALPHABET), 0, classes - 1]
    casts = []
    for tensor in model.graph.initializer:
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if weights.shape[-1:] == (classes,):
            weights = weights[..., kept]
        if weights.size >= _LEAST_HALVED:
            casts.append(helper.make_node("Cast", [f"{name}.half"], [name], to=onnx.TensorProto.FLOAT))
            name, weights = f"{name}.half", weights.astype(np.float16)
        tensor.CopyFrom(numpy_helper.from_array(weights, name))
    nodes = [*casts, *model.graph.node]
    del model.graph.node[:], model.graph.value_info[:]
    model.graph.node.extend(nodes)
    model.graph.output[0].type.tensor_type.shape.dim[-1].dim_value = len(kept)
    model.doc_string = "PP-OCRv6 of PaddleOCR, Apache-2.0. Changed by cranepilot: fewer classes, 16-bit weights."
    helper.set_model_props(model, {PRESET_KEY: RecogniserPreset().model_dump_json()})
    with replacing(out) as scratch:
        scratch.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    cut_down(*map(Path, sys.argv[1:]))
