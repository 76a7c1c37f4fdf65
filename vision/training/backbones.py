"""Backbones that give features at strides 8, 16 and 32, and the published weights of those that have some."""

import os
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from cranepilot.core.errors import InputError
from cranepilot.vision.presets import Backbone
from cranepilot.vision.training.blocks import Residual, convolution, darknet, inverted, mish

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import
from huggingface_hub import hf_hub_download

# Each one's repository on Hugging Face, and a weight that tells its file from another's.
_PUBLISHED = {
    "mobilenetv4": ("timm/mobilenetv4_conv_small.e2400_r224_in1k", "blocks.2.0.dw_start.conv.weight", (64, 1, 5, 5)),
    "dinov2": ("facebook/dinov2-small", "embeddings.position_embeddings", (1, 1370, 384)),
}
_DARKNET_REPEATS = (1, 2, 8, 8, 4)
# For each block: its wide channels, and its depthwise kernels before and within.
_MOBILENET_STAGES = {
    96: ((192, 5, 5), (192, 0, 3), (192, 0, 3), (192, 0, 3), (192, 0, 3), (384, 3, 0)),
    128: ((576, 3, 3), (512, 5, 5), (512, 0, 5), (384, 0, 5), (512, 0, 3), (512, 0, 3)),
}
_MOBILENET_PARTS = ("dw_start", "pw_exp", "dw_mid", "pw_proj")


class Stages(nn.ModuleList):
    def __init__(self, stages: Sequence[nn.Module], channels: Sequence[int]) -> None:
        super().__init__(stages)
        self.channels = channels[-3:]

    def forward(self, images: Tensor) -> list[Tensor]:
        features = [images]
        for stage in self:
            features.append(stage(features[-1]))
        return features[-3:]


def darknet53(stem: int, partial: bool) -> Stages:
    """`partial` makes it CSPDarknet53."""
    channels = [stem * 2**stage for stage in range(1, 6)]
    stage = _PartialStage if partial else _plain_stage
    return Stages([(mish if partial else darknet)(3, stem), *map(stage, channels, _DARKNET_REPEATS)], channels)


def _plain_stage(channels: int, repeats: int) -> nn.Module:
    half = channels // 2
    blocks = (Residual(darknet(channels, half, kernel=1), darknet(half, channels)) for _ in range(repeats))
    return nn.Sequential(darknet(half, channels, stride=2), *blocks)


class _PartialStage(nn.Module):
    def __init__(self, channels: int, repeats: int) -> None:
        super().__init__()
        half = channels // 2
        part = channels if repeats == 1 else half  # the first stage does not halve its paths
        blocks = (Residual(mish(part, half, kernel=1), mish(half, part)) for _ in range(repeats))
        self.enter, self.short = mish(half, channels, stride=2), mish(channels, part, kernel=1)
        self.long = nn.Sequential(mish(channels, part, kernel=1), *blocks, mish(part, part, kernel=1))
        self.merge = mish(2 * part, channels, kernel=1)

    def forward(self, features: Tensor) -> Tensor:
        entered = self.enter(features)
        merged: Tensor = self.merge(torch.cat([self.long(entered), self.short(entered)], dim=1))
        return merged


def mobilenetv4() -> Stages:
    """MobileNetV4-Conv-Small, up to its classifier."""
    stem = [(3, 32, 3, 2), (32, 32, 3, 2), (32, 32, 1, 1), (32, 96, 3, 2), (96, 64, 1, 1)]
    stages, channels = [nn.Sequential(*(convolution(*layer) for layer in stem))], [64]
    for outputs, ((wide, before, within), *rest) in _MOBILENET_STAGES.items():
        first = inverted(channels[-1], wide, outputs, before, within, stride=2)
        stages.append(nn.Sequential(first, *(inverted(outputs, wide, outputs, *kernels) for wide, *kernels in rest)))
        channels.append(outputs)
    return Stages(stages, channels)


def load_mobilenetv4(backbone: nn.Module, weights: dict[str, Tensor]) -> None:
    blocks = [f"blocks.{stage}.{block}" for stage in (0, 1) for block in (0, 1)]
    parts = [f"blocks.{stage}.{block}.{part}" for stage in (2, 3) for block in range(6) for part in _MOBILENET_PARTS]
    names = ["conv_stem", "bn1", *(f"{block}.{layer}" for block in blocks for layer in ("conv", "bn1"))]
    names += [f"{part}.{layer}" for part in parts if f"{part}.conv.weight" in weights for layer in ("conv", "bn")]
    layers = [layer for layer in backbone.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)]
    for layer, name in zip(layers, names, strict=True):
        layer.load_state_dict({key: weights[f"{name}.{key}"] for key in layer.state_dict()})


def published_weights(backbone: Backbone, local: Path | None) -> dict[str, Tensor]:
    """From the user's file; or else from Hugging Face, which keeps a copy for the next time."""
    repository, telltale, shape = _PUBLISHED[backbone]
    cure = f"give model.safetensors of huggingface.co/{repository} as --backbone"
    try:
        weights = load_file(local or hf_hub_download(repository, "model.safetensors", token=False))
    except (OSError, SafetensorError) as error:
        raise InputError(f"{local or repository}: cannot {'read' if local else 'download'} it; {cure}") from error
    if telltale not in weights or weights[telltale].shape != shape:
        raise InputError(f"{local}: these are another network's weights; {cure}")
    return weights
