"""What each network is asked to get right. Each loss also returns one figure for the progress bar."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cranepilot.vision.boxes import ANCHORS_PER_HEAD, BOX, EXTRAS, SCORE, decode
from cranepilot.vision.presets import DetectorPreset, RimPreset
from cranepilot.vision.training.samples import DetectorBatch, RimBatch

_MOST_ANCHOR_RATIO = 2.6
_NEAREST_CELLS = torch.tensor([[0, 0], [1, 0], [0, 1]])


def complete_iou(centres: Tensor, sizes: Tensor, true_centres: Tensor, true_sizes: Tensor) -> Tensor:
    lows, highs = (torch.stack([centres + sign * sizes / 2, true_centres + sign * true_sizes / 2]) for sign in (-1, 1))
    shared = (highs.amin(0) - lows.amax(0)).clamp(min=0).prod(1)
    iou = shared / (sizes.prod(1) + true_sizes.prod(1) - shared)
    distance = (centres - true_centres).square().sum(1) / (highs.amax(0) - lows.amin(0)).square().sum(1)
    aspect = (2 / math.pi * (torch.atan2(*sizes.T) - torch.atan2(*true_sizes.T))).square()
    return iou - distance - aspect * (aspect / (1 - iou + aspect + 1e-6)).detach()


def focal_loss(logits: Tensor, classes: Tensor, gamma: float, alphas: Tensor) -> Tensor:
    """The sum over boxes, each weighted by its true class's alpha. With gamma 0 and alphas 1 it is cross-entropy."""
    truth = functional.one_hot(classes, len(alphas)).to(logits.dtype)
    entropies = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return (alphas[classes, None] * (truth - logits.sigmoid()).abs() ** gamma * entropies).sum()


def detector_loss(heads: Sequence[Tensor], batch: DetectorBatch, preset: DetectorPreset) -> tuple[Tensor, float]:
    rows = torch.from_numpy(batch.boxes).to(heads[0].device)
    image, centres, sizes, extras, counts = rows[:, 0].long(), rows[:, 1:3], rows[:, 3:5], rows[:, 5:7], rows[:, 7] > 0
    all_anchors = rows.new_tensor(preset.anchors_px).view(len(heads), ANCHORS_PER_HEAD, 2)
    misfit = (sizes[:, None, None] / all_anchors).log().abs().amax(3)
    fits = (misfit < math.log(_MOST_ANCHOR_RATIO)) | (misfit == misfit.amin((1, 2), keepdim=True))
    total, overlaps = rows.new_zeros(()), []
    for level, (head, stride) in enumerate(zip(heads, preset.strides_px, strict=True)):
        fields = torch.unflatten(head, 1, (ANCHORS_PER_HEAD, preset.fields)).movedim(2, -1)
        # A box is taught to its own cell and the two nearest, for each anchor of about its shape.
        box, anchor = fits[:, level].nonzero().repeat_interleave(3, dim=0).T
        place = (centres[box] + 0.5) / stride
        nudge = _NEAREST_CELLS.to(place.device).repeat(len(box) // 3, 1) * torch.where(place % 1 < 0.5, -1, 1)
        cell = torch.minimum((place.long() + nudge).clamp(min=0), box.new_tensor(fields.shape[3:1:-1]) - 1)
        where = (image[box], anchor, cell[:, 1], cell[:, 0])
        said = fields[where]
        boxes = decode(said[:, BOX].sigmoid(), cell, stride, all_anchors[level, anchor])
        overlap = complete_iou(*boxes, centres[box], sizes[box])
        truth, weight = torch.zeros_like(fields[..., SCORE]), torch.ones_like(fields[..., SCORE])
        truth[where] = overlap.detach().clamp(min=0) if preset.score_is_iou else 1.0
        weight[where] = counts[box].float()
        total = total + functional.binary_cross_entropy_with_logits(fields[..., SCORE], truth, weight, reduction="sum")

        if preset.box_loss == "ciou":
            errors = 1 - overlap
        else:
            errors = torch.cat([(boxes[0] - centres[box]) / stride, (boxes[1] / sizes[box]).log()], 1).square().sum(1)
        said, overlap, errors, true = (kept[counts[box]] for kept in (said[:, EXTRAS], overlap, errors, extras[box]))
        overlaps.append(overlap)
        total = total + 2 * errors.sum()
        if preset.job == "detector":
            total = total + ((said - true).square().sum(1) * true.any(1)).sum()
        elif preset.classes:
            total = total + focal_loss(
                said, true[:, 0].long(), preset.focal_gamma, rows.new_tensor(preset.focal_alphas)
            )
    overlap = torch.cat(overlaps).detach()
    return total / (12 * len(heads[0])), float(overlap.sum() / max(len(overlap), 1))


def rim_loss(outputs: Sequence[Tensor], batch: RimBatch, preset: RimPreset) -> tuple[Tensor, float]:
    logits, verdicts = outputs[0][:, 0], outputs[1]
    masks, facts = (torch.from_numpy(array).to(logits.device) for array in (batch.masks, batch.facts))
    present, mask_weight, centre_weight, true_centres, true_areas = *facts[:, :3].T, facts[:, 3:5], facts[:, 5]
    shares = logits.sigmoid()
    areas = shares.sum((1, 2)) + 1e-3
    places = (torch.arange(shares.shape[1], device=logits.device) + 0.5) * preset.stride - 0.5
    centres = torch.stack([shares.sum(1) @ places, shares.sum(2) @ places], dim=1) / areas[:, None]
    errors = ((centres - true_centres).square().sum(1) + 1e-3).sqrt()
    stretch = (areas * preset.stride**2 / true_areas).log().abs()
    # A distance averages 1.25 sigmas. Written as a Laplace likelihood, outliers do not swamp it.
    surprise = verdicts[:, 1] + errors.detach() / (1.25 * verdicts[:, 1].exp())
    pixels = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none").mean((1, 2))
    presence = functional.binary_cross_entropy_with_logits(verdicts[:, 0], present, reduction="none")
    precision = errors * 64 / preset.input_px + 2 * stretch + 0.15 * surprise
    total = (20 * mask_weight * pixels + 0.5 * presence + centre_weight * precision).mean()
    return total, float((errors.detach() * centre_weight).sum() / centre_weight.sum().clamp(min=1e-3))
