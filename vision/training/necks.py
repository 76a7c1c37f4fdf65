"""Necks: what mixes a backbone's features into one map for each head, finest first."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cranepilot.vision.training import dinov2
from cranepilot.vision.training.blocks import Residual, convolution, darknet

_DROPPED_SHARE = 0.25


def _alternating(inputs: int, channels: int, count: int) -> nn.Sequential:
    """YOLO's run of 1 × 1 and wider 3 × 3 convolutions."""
    layers = [darknet(inputs, channels, kernel=1)]
    for _ in range(count // 2):
        layers += [darknet(channels, 2 * channels), darknet(2 * channels, channels, kernel=1)]
    return nn.Sequential(*layers)


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class _PyramidPooling(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([functional.max_pool2d(features, side, 1, side // 2) for side in (13, 9, 5)] + [features], 1)


class PyramidNeck(nn.Module):
    """YOLOv3's top-down pyramid; or YOLOv4's, which adds SPP at the top and PANet's path back up."""

    def __init__(self, inputs: Sequence[int], channels: Sequence[int], depth: int, panet: bool) -> None:
        super().__init__()
        self.channels, top = channels, channels[-1]
        self.top = _alternating(inputs[-1], top, 3 if panet else depth)
        if panet:
            self.top.extend([_PyramidPooling(), _alternating(4 * top, top, 3)])
        pairs = list(pairwise(channels))
        self.narrow = nn.ModuleList(darknet(coarse, fine, kernel=1) for fine, coarse in pairs)
        sides = list(zip(inputs[:-1], channels[:-1], strict=True))
        self.lateral = nn.ModuleList(darknet(*side, kernel=1) if panet else nn.Identity() for side in sides)
        self.down = nn.ModuleList(_alternating(own + (own if panet else given), own, depth) for given, own in sides)
        self.shrink = nn.ModuleList(darknet(fine, coarse, stride=2) for fine, coarse in pairs if panet)
        self.up = nn.ModuleList(_alternating(2 * coarse, coarse, depth) for _, coarse in pairs if panet)

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        maps = [self.top(features[-1])]
        for level in reversed(range(len(self.down))):
            joined = [self.lateral[level](features[level]), _doubled(self.narrow[level](maps[0]))]
            maps.insert(0, self.down[level](torch.cat(joined, dim=1)))
        for level, (shrink, up) in enumerate(zip(self.shrink, self.up, strict=True)):
            maps[level + 1] = up(torch.cat([shrink(maps[level]), maps[level + 1]], dim=1))
        return maps


class TokenNeck(nn.Module):
    """Makes a pyramid of DINOv2's one coarse grid. The finest map also looks at the pixels, for edges and specks."""

    def __init__(self, fine: int) -> None:
        super().__init__()
        wide = 3 * fine
        self.channels = fine, wide, wide
        tokens = len(dinov2.TAPS) * dinov2.CHANNELS
        self.enter = nn.Sequential(convolution(tokens, wide, kernel=1), _refining(wide, wide // 2))
        self.coarse = nn.Sequential(convolution(wide, wide, stride=2), _refining(wide, wide), _refining(wide, wide))
        self.middle = _refining(wide, 2 * fine)
        self.pixels = nn.Sequential(
            nn.Conv2d(3, 16, 7, 7, bias=False), nn.BatchNorm2d(16), nn.ReLU(), convolution(16, fine, 4, stride=2)
        )
        self.spread = nn.Sequential(convolution(wide, 4 * fine, kernel=1), nn.PixelShuffle(2))
        self.fine = nn.Sequential(convolution(fine, fine), _refining(fine, fine))

    def forward(self, images: Tensor, tokens: Tensor) -> list[Tensor]:
        # The same tokens are shown several times, and would be learnt by heart.
        entered = self.enter(functional.dropout2d(tokens.float(), _DROPPED_SHARE, self.training, inplace=True))
        coarse = self.coarse(entered)
        middle = self.middle(entered + _doubled(coarse))
        return [self.fine(self.pixels(images) + self.spread(middle)), middle, coarse]


def _refining(channels: int, within: int) -> Residual:
    block = Residual(convolution(channels, within), nn.Conv2d(within, channels, 1, bias=False))
    norm = nn.BatchNorm2d(channels, momentum=0.05)
    nn.init.constant_(norm.weight, 0.2)  # so that untrained blocks do not drown the tokens
    block.append(norm)
    return block
