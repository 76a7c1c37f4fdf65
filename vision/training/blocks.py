"""The parts that both networks are made of."""

import torch
from torch import Tensor, nn


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, leak: float = 0.0) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False),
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
