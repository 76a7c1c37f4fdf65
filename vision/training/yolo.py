"""YOLOv4-tiny."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from cranepilot.vision.boxes import ANCHORS_PER_HEAD, HEAD_FIELDS, SCORE
from cranepilot.vision.presets import DetectorPreset
from cranepilot.vision.training.blocks import CspBlock, darknet


def _head(inputs: int, channels: int) -> nn.Sequential:
    last = nn.Conv2d(channels, ANCHORS_PER_HEAD * HEAD_FIELDS, 1)
    assert last.bias is not None
    nn.init.constant_(last.bias.data[SCORE::HEAD_FIELDS], -5.0)  # nearly every cell is empty
    return nn.Sequential(darknet(inputs, channels), last)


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
        self.fine_head, self.coarse_head = _head(last + last // 2, last), _head(last, 2 * last)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The fine and the coarse head's logits, as (image, anchor × field, row, column)."""
        features = self.stem(images)
        for stage in self.stages:
            features, detour = stage(features)
            features = functional.max_pool2d(features, 2)
        coarse = self.neck(features)
        fine = torch.cat([functional.interpolate(self.lateral(coarse), scale_factor=2.0), detour], dim=1)
        return self.fine_head(fine), self.coarse_head(coarse)
