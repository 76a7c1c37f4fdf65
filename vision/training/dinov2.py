"""DINOv2-small as a frozen ONNX graph with 8-bit weights. Training runs the very graph that ships."""

from collections.abc import Mapping

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

CHANNELS = 384
_TOKEN_PX = 28  # a patch of 14 px, in the picture at half size
TAPS = (4, 8, 11)  # the layers whose tokens the neck reads; a twelfth would take the file past 24 MB
_PREFIX = "dinov2."
IMAGES, TOKENS = "images", f"{_PREFIX}tokens"
_HEADS = 6
_MOST_WEIGHT = 63  # seven bits, since AVX2 adds pairs of products in 16
_TOKEN_STEPS_PER_SIGMA = 20.0


def backbone_graph(weights: Mapping[str, Tensor], input_px: int) -> onnx.ModelProto:
    """From one picture to its tokens: (1, tap × channel, row, column) in 8 bits."""
    graph, side = _Graph(), input_px // _TOKEN_PX
    places = weights["embeddings.position_embeddings"]
    grid = functional.interpolate(places[:, 1:].mT.reshape(1, CHANNELS, 37, 37), (side, side), mode="bicubic")
    patches = graph.add(
        "Conv",
        graph.add("AveragePool", IMAGES, kernel_shape=[2, 2], strides=[2, 2]),
        *(weights[f"embeddings.patch_embeddings.projection.{part}"] for part in ("weight", "bias")),
        strides=[14, 14],
    )
    tokens = graph.add("Transpose", graph.add("Reshape", graph.add("Add", patches, grid), [CHANNELS, -1]))
    tokens = graph.add("Concat", weights["embeddings.cls_token"][0] + places[0, :1], tokens, axis=0)
    tapped = []
    for layer in range(max(TAPS)):
        prefix = f"encoder.layer.{layer}."
        tokens = _layer(graph, tokens, {name.removeprefix(prefix): weight for name, weight in weights.items()})
        if layer + 1 in TAPS:
            tapped.append(graph.add("LayerNormalization", tokens, torch.full([CHANNELS], _TOKEN_STEPS_PER_SIGMA)))
    tokens = graph.add("Slice", graph.add("Concat", *tapped, axis=1), [1], [1 + side**2])
    tokens = graph.add("QuantizeLinear", tokens, torch.tensor(1.0), torch.tensor(0, dtype=torch.int8))
    graph.add("Reshape", graph.add("Transpose", tokens), [1, -1, side, side])
    graph.nodes[-1].output[0] = TOKENS
    return _model(graph.nodes, graph.constants, input_px)


def backbone_of(model: onnx.ModelProto, input_px: int) -> onnx.ModelProto:
    """The same graph, out of a model that `export` wrote."""
    nodes = [node for node in model.graph.node if node.output[0].startswith(_PREFIX)]
    return _model(nodes, [tensor for tensor in model.graph.initializer if tensor.name.startswith(_PREFIX)], input_px)


def tokens_shape(input_px: int) -> list[int]:
    return [1, len(TAPS) * CHANNELS, input_px // _TOKEN_PX, input_px // _TOKEN_PX]


def _model(nodes: list[onnx.NodeProto], constants: list[onnx.TensorProto], input_px: int) -> onnx.ModelProto:
    images = helper.make_tensor_value_info(IMAGES, onnx.TensorProto.FLOAT, [1, 3, input_px, input_px])
    tokens = helper.make_tensor_value_info(TOKENS, onnx.TensorProto.INT8, tokens_shape(input_px))
    graph = helper.make_graph(nodes, "dinov2", [images], [tokens], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | Tensor | list[int], outputs: int = 1, **attributes: object) -> str:
        """Returns the first output's name. The next ones have a prime more each."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        made = [f"{_PREFIX}value{len(self.nodes)}" + "'" * index for index in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, made, **attributes))  # type: ignore[arg-type]
        return made[0]

    def linear(self, tokens: str, weight: Tensor, bias: Tensor) -> str:
        """The pattern that ONNX Runtime fuses into one integer product."""
        steps = weight.abs().amax(dim=1).clamp(min=1e-12) / _MOST_WEIGHT
        levels = self.add("DynamicQuantizeLinear", tokens, outputs=3)
        whole = (weight.T / steps).round().to(torch.int8)
        sums = self.add("MatMulInteger", levels, whole, f"{levels}''", torch.zeros(len(steps), dtype=torch.int8))
        sums = self.add("Cast", sums, to=onnx.TensorProto.FLOAT)
        return self.add("Add", self.add("Mul", sums, self.add("Mul", f"{levels}'", steps)), bias)

    def _constant(self, value: Tensor | list[int]) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"{_PREFIX}constant{len(self.constants)}"))
        return self.constants[-1].name


def _layer(graph: _Graph, tokens: str, weights: Mapping[str, Tensor]) -> str:
    def pair(name: str, gain: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
        return (weights[f"{name}.weight"].T * gain).T, weights[f"{name}.bias"] * gain

    def normed(name: str) -> str:
        return graph.add("LayerNormalization", tokens, weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon=1e-6)

    gains = {"query": (CHANNELS / _HEADS) ** -0.5, "key": 1.0, "value": 1.0}
    parts = zip(*(pair(f"attention.attention.{name}", gain) for name, gain in gains.items()), strict=True)
    heads = graph.add("Reshape", graph.linear(normed("norm1"), *map(torch.cat, parts)), [0, 3 * _HEADS, -1])
    query = graph.add("Split", graph.add("Transpose", heads, perm=[1, 0, 2]), outputs=3, num_outputs=3)
    shares = graph.add("Softmax", graph.add("MatMul", query, graph.add("Transpose", f"{query}'", perm=[0, 2, 1])))
    mixed = graph.add("Transpose", graph.add("MatMul", shares, f"{query}''"), perm=[1, 0, 2])
    output = pair("attention.output.dense", weights["layer_scale1.lambda1"])
    tokens = graph.add("Add", tokens, graph.linear(graph.add("Reshape", mixed, [0, -1]), *output))
    hidden = graph.add("Gelu", graph.linear(normed("norm2"), *pair("mlp.fc1")))
    return graph.add("Add", tokens, graph.linear(hidden, *pair("mlp.fc2", weights["layer_scale2.lambda1"])))
