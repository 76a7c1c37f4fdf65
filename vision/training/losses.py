"""What each network is asked to get right. Each loss also returns one figure for the progress bar."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cranepilot.vision.boxes import ANCHORS_PER_HEAD, BOX, HEAD_FIELDS, INBOARD, SCORE, decode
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


def detector_loss(heads: Sequence[Tensor], batch: DetectorBatch, preset: DetectorPreset) -> tuple[Tensor, float]:
    holes = torch.from_numpy(batch.holes).to(heads[0].device)
    image, centres, sizes, inboard, counts = (
        holes[:, 0].long(),
        holes[:, 1:3],
        holes[:, 3:5],
        holes[:, 5:7],
        holes[:, 7] > 0,
    )
    all_anchors = holes.new_tensor(preset.anchors_px).view(len(heads), ANCHORS_PER_HEAD, 2)
    misfit = (sizes[:, None, None] / all_anchors).log().abs().amax(3)
    fits = (misfit < math.log(_MOST_ANCHOR_RATIO)) | (misfit == misfit.amin((1, 2), keepdim=True))
    total, overlaps = holes.new_zeros(()), []
    for level, (head, stride) in enumerate(zip(heads, preset.strides_px, strict=True)):
        fields = torch.unflatten(head, 1, (ANCHORS_PER_HEAD, HEAD_FIELDS)).movedim(2, -1)
        # A hole is taught to its own cell and the two nearest, for each anchor of about its shape.
        hole, anchor = fits[:, level].nonzero().repeat_interleave(3, dim=0).T
        place = (centres[hole] + 0.5) / stride
        nudge = _NEAREST_CELLS.to(place.device).repeat(len(hole) // 3, 1) * torch.where(place % 1 < 0.5, -1, 1)
        cell = torch.minimum((place.long() + nudge).clamp(min=0), hole.new_tensor(fields.shape[3:1:-1]) - 1)
        where = (image[hole], anchor, cell[:, 1], cell[:, 0])
        truth, weight = torch.zeros_like(fields[..., SCORE]), torch.ones_like(fields[..., SCORE])
        truth[where], weight[where] = 1.0, counts[hole].float()
        total = total + functional.binary_cross_entropy_with_logits(fields[..., SCORE], truth, weight, reduction="sum")

        said, anchor, cell, hole = (rows[counts[hole]] for rows in (fields[where], anchor, cell, hole))
        boxes = decode(said[:, BOX].sigmoid(), cell, stride, all_anchors[level, anchor])
        overlaps.append(complete_iou(*boxes, centres[hole], sizes[hole]))
        turned = (said[:, INBOARD] - inboard[hole]).square().sum(1) * inboard[hole].any(1)
        total = total + 2 * (1 - overlaps[-1]).sum() + turned.sum()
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
