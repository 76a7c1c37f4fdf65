"""The U-Net that outlines a hole's rim, and says how far to trust it."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cranepilot.vision.presets import RimPreset
from cranepilot.vision.training.blocks import convolution

_VERDICT_CHANNELS = 32


def _twice(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs), convolution(outputs, outputs))


class UNet(nn.Module):
    def __init__(self, preset: RimPreset) -> None:
        super().__init__()
        channels = preset.channels
        # An even kernel keeps a strided output centred on its input.
        entry = convolution(3, channels[0], kernel=2 + preset.stride, stride=preset.stride)
        self.stem = nn.Sequential(entry, convolution(channels[0], channels[0]))
        self.down = nn.ModuleList(_twice(narrow, wide) for narrow, wide in pairwise(channels))
        self.narrow = nn.ModuleList(convolution(wide, narrow, kernel=1) for narrow, wide in pairwise(channels))
        self.up = nn.ModuleList(_twice(2 * narrow, narrow) for narrow in channels[:-1])
        self.mask = nn.Conv2d(channels[0], 1, 1)
        self.verdict = nn.Sequential(
            nn.Linear(sum(channels), _VERDICT_CHANNELS), nn.ReLU(), nn.Linear(_VERDICT_CHANNELS, 2)
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The mask's logits; and per image the logit that it holds a hole, and the log of the centre's sigma."""
        skips = [self.stem(images)]
        for down in self.down:
            skips.append(down(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        summaries = [features.mean(dim=(2, 3))]
        for level in reversed(range(len(skips))):
            coarse = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.up[level](torch.cat([skips[level], coarse], dim=1))
            summaries.append(features.mean(dim=(2, 3)))
        return self.mask(features), self.verdict(torch.cat(summaries, dim=1))
