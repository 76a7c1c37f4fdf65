"""The detector family. Each returns its heads' logits, finest first, as (image, anchor × field, row, column)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cranepilot.vision.boxes import ANCHORS_PER_HEAD, SCORE
from cranepilot.vision.presets import DetectorPreset
from cranepilot.vision.training.backbones import darknet53, mobilenetv4
from cranepilot.vision.training.blocks import CspBlock, darknet
from cranepilot.vision.training.necks import PyramidNeck, TokenNeck


def _output(inputs: int, fields: int) -> nn.Conv2d:
    output = nn.Conv2d(inputs, ANCHORS_PER_HEAD * fields, 1)
    assert output.bias is not None
    nn.init.constant_(output.bias.data[SCORE::fields], -5.0)  # nearly every cell is empty
    return output


class _Parallel(nn.Module):
    """Half the channels come from one 3 × 3 convolution, and half from two, which see further."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.one, self.two = darknet(inputs, channels - half), nn.Sequential(darknet(inputs, half), darknet(half, half))

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([self.one(features), self.two(features)], dim=1)


def _head(inputs: int, channels: int, preset: DetectorPreset) -> nn.Sequential:
    output = _output(channels, preset.fields)
    return nn.Sequential((_Parallel if preset.head == "parallel" else darknet)(inputs, channels), output)


class YoloV4Tiny(nn.Module):
    def __init__(self, preset: DetectorPreset) -> None:
        super().__init__()
        stem, stages = preset.stem_channels, preset.stage_channels
        self.stem = nn.Sequential(darknet(3, stem, stride=2), darknet(stem, stages[0], stride=2))
        inputs = [stages[0], *(2 * channels for channels in stages[:-1])]
        self.stages = nn.ModuleList(CspBlock(*pair) for pair in zip(inputs, stages, strict=True))
        last = stages[-1]
        self.neck = nn.Sequential(darknet(2 * last, 2 * last), darknet(2 * last, last, kernel=1))
        self.lateral = darknet(last, last // 2, kernel=1)
        self.fine_head = _head(last + last // 2, last, preset)
        self.coarse_head = _head(last, 2 * last, preset)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.stem(images)
        for stage in self.stages:
            features, detour = stage(features)
            features = functional.max_pool2d(features, 2)
        coarse = self.neck(features)
        fine = torch.cat([functional.interpolate(self.lateral(coarse), scale_factor=2.0), detour], dim=1)
        return self.fine_head(fine), self.coarse_head(coarse)


class Yolo(nn.Module):
    """YOLOv3 on Darknet-53, YOLOv4 on CSPDarknet53, or a light YOLOv3 on MobileNetV4."""

    def __init__(self, preset: DetectorPreset) -> None:
        super().__init__()
        light, partial = preset.backbone == "mobilenetv4", preset.backbone == "cspdarknet53"
        self.backbone = mobilenetv4() if light else darknet53(preset.stem_channels, partial)
        inputs, fine = self.backbone.channels, preset.neck_channels
        channels = [fine, 3 * fine // 2, 2 * fine] if light else [given // 2 for given in inputs]
        self.neck = PyramidNeck(inputs, channels, depth=3 if light else 5, panet=partial)
        self.heads = nn.ModuleList(_head(own, own if light else 2 * own, preset) for own in channels)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return tuple(head(own) for head, own in zip(self.heads, self.neck(self.backbone(images)), strict=True))


class TokenYolo(nn.Module):
    """What is trained on top of a frozen DINOv2."""

    def __init__(self, preset: DetectorPreset) -> None:
        super().__init__()
        self.neck = TokenNeck(preset.neck_channels)
        self.heads = nn.ModuleList(_output(own, preset.fields) for own in self.neck.channels)
        for name, weight in self.heads.named_parameters():
            if name.endswith("weight"):
                weight.data *= 0.3  # the neck's maps are sums, so larger than a batch norm's

    def forward(self, images: Tensor, tokens: Tensor) -> tuple[Tensor, ...]:
        return tuple(head(own) for head, own in zip(self.heads, self.neck(images, tokens), strict=True))
