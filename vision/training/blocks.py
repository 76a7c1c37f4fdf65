"""The parts that the networks are made of."""

import torch
from torch import Tensor, nn


def convolution(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, leak: float = 0.0, groups: int = 1
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs, momentum=0.05),
        nn.LeakyReLU(leak, inplace=True) if leak else nn.ReLU(inplace=True),
    )


def darknet(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return convolution(inputs, outputs, kernel, stride, leak=0.1)


class CspBlock(nn.Module):
    """CSPDarknet53-tiny's block: half the channels take a detour. Returns its doubled output and the detour."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.enter = darknet(inputs, channels)
        self.first, self.second = darknet(half, half), darknet(half, half)
        self.merge = darknet(channels, channels, kernel=1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        entered = self.enter(features)
        first = self.first(entered[:, entered.shape[1] // 2 :])
        detour = self.merge(torch.cat([self.second(first), first], dim=1))
        return torch.cat([entered, detour], dim=1), detour


def mish(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    layers = convolution(inputs, outputs, kernel, stride)
    layers[-1] = nn.Mish()
    return layers


class Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        detour: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
        return features + detour


def inverted(inputs: int, wide: int, outputs: int, before: int, within: int, stride: int = 1) -> nn.Sequential:
    """MobileNetV4's block, with a depthwise kernel before the widening, within it, both, or (0) neither."""
    layers = [
        *([convolution(inputs, inputs, before, groups=inputs)[:2]] if before else []),
        convolution(inputs, wide, kernel=1),
        *([convolution(wide, wide, within, stride, groups=wide)] if within else []),
        convolution(wide, outputs, kernel=1)[:2],
    ]
    return Residual(*layers) if inputs == outputs and stride == 1 else nn.Sequential(*layers)
