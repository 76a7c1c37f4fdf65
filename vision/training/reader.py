"""The two networks that read a number, and what each is asked to get right."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cranepilot.vision.inspection.code import ALPHABET
from cranepilot.vision.inspection.cuts import LENGTH, STRIP_STRIDE_PX
from cranepilot.vision.training.blocks import convolution
from cranepilot.vision.training.reader_samples import ReaderBatch


def _along(channels: int, dilation: int) -> nn.Sequential:
    """Sees far along the strip, which counting characters needs."""
    return nn.Sequential(
        nn.Conv2d(channels, channels, 3, padding=(1, dilation), dilation=(1, dilation), bias=False),
        nn.BatchNorm2d(channels, momentum=0.05),
        nn.ReLU(inplace=True),
    )


class Spotter(nn.Module):
    """Finds the first to the eleventh character in a strip, however they are arranged."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        stem, fine, middle, coarse = channels
        self.fine = nn.Sequential(convolution(1, stem, 4, stride=2), convolution(stem, fine, 4, stride=2))
        self.middle = nn.Sequential(convolution(fine, middle, 4, stride=2), convolution(middle, middle))
        self.coarse = convolution(middle, coarse, 4, stride=2)
        self.context = nn.ModuleList(_along(coarse, dilation) for dilation in (1, 2, 3))
        self.to_middle, self.up_middle = convolution(coarse, middle, 1), _along(middle, 2)
        self.to_fine, self.up_fine = convolution(middle, fine, 1), convolution(fine, fine)
        self.places, self.facts = nn.Conv2d(fine, LENGTH, 3, padding=1), nn.Conv2d(middle, 3, 1)

    def forward(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        """A map of logits for each character; and rows of the log of the thickness, and the logit of a column."""
        fine = self.fine(strips)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        for layer in self.context:
            coarse = coarse + layer(coarse)
        middle = self.up_middle(middle + functional.interpolate(self.to_middle(coarse), scale_factor=2.0))
        fine = self.up_fine(fine + functional.interpolate(self.to_fine(middle), scale_factor=2.0))
        facts = self.facts(middle).flatten(2)
        return self.places(fine), (facts[:, :2] * facts[:, 2:].softmax(2)).sum(2) + facts.new_tensor([2.5, 0])


class Classifier(nn.Module):
    """Names the character in the middle of a cell, or says that none can be seen."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        stem, fine, middle, coarse = channels
        self.features = nn.Sequential(
            convolution(1, stem, 5, stride=2),
            convolution(stem, fine),
            convolution(fine, middle, stride=2),
            convolution(middle, middle),
            convolution(middle, coarse, stride=2),
        )
        self.verdict = nn.Sequential(nn.Dropout(0.15), nn.Conv2d(coarse, len(ALPHABET) + 1, 3))

    def forward(self, cells: Tensor) -> Tensor:
        logits: Tensor = self.verdict(self.features(cells)).flatten(1)
        return logits


def reader_loss(outputs: Tensor | Sequence[Tensor], batch: ReaderBatch) -> tuple[Tensor, float]:
    """With the share of the characters that were found, or named, rightly."""
    truths = [torch.from_numpy(truth).to(outputs[0].device) for truth in batch.truths]
    return _classifier_loss(outputs, *truths) if isinstance(outputs, Tensor) else _spotter_loss(outputs, *truths)


def _spotter_loss(outputs: Sequence[Tensor], centres_px: Tensor, facts: Tensor) -> tuple[Tensor, float]:
    """Each centre is shared among the four cells round it, so that their weighted mean is exact."""
    maps, said = outputs
    places = (centres_px + 0.5) / STRIP_STRIDE_PX - 0.5
    rows, columns = (
        (1 - (torch.arange(side, device=maps.device) - places[..., axis, None]).abs()).clamp(min=0)
        for axis, side in ((1, maps.shape[2]), (0, maps.shape[3]))
    )
    truth, logs = (rows[..., None] * columns[..., None, :]).flatten(2), maps.flatten(2).log_softmax(2)
    thickness = functional.smooth_l1_loss(said[:, 0], facts[:, 0], beta=0.1)
    column = functional.binary_cross_entropy_with_logits(said[:, 1], facts[:, 1])
    found = truth.gather(2, logs.argmax(2, keepdim=True)) > 0
    return -(truth * logs).sum(2).mean() + thickness + 0.3 * column, float(found.float().mean())


def _classifier_loss(logits: Tensor, classes: Tensor) -> tuple[Tensor, float]:
    loss = functional.cross_entropy(logits, classes, label_smoothing=0.005)
    return loss, float((logits.argmax(1) == classes).float().mean())
