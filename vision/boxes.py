"""Boxes as [x0, y0, x1, y1], and how a detector's head encodes them."""

from typing import Any

import numpy as np

from cranepilot.core.arrays import Floats

ANCHORS_PER_HEAD = 3
# What a head says for each anchor of each cell.
BOX, SCORE, INBOARD, HEAD_FIELDS = slice(0, 4), 4, slice(5, 7), 7


def decode(activations: Any, cells_xy: Any, stride_px: int, anchors_px: Any) -> tuple[Any, Any]:
    """Centres and sizes from the sigmoids of BOX, for numpy arrays and torch tensors alike."""
    centres_px = (2 * activations[:, :2] - 0.5 + cells_xy) * stride_px - 0.5
    return centres_px, (2 * activations[:, 2:]) ** 2 * anchors_px


def centre_of(box_px: Floats) -> Floats:
    return (box_px[..., :2] + box_px[..., 2:]) / 2


def size_of(box_px: Floats) -> Floats:
    return box_px[..., 2:] - box_px[..., :2]


def bounds(points_px: Floats) -> Floats:
    return np.concatenate([points_px.min(axis=0), points_px.max(axis=0)])


def fills(box_px: Floats, size_px: tuple[int, int]) -> bool:
    """Whether an image is just a crop of this box."""
    return bool(np.min(size_of(box_px) / size_px) > 0.6)


def strongest(boxes_px: Floats, scores: Floats) -> list[int]:
    """Best first, without those whose centre lies in a better box or the reverse: holes never overlap."""
    centres, reaches = centre_of(boxes_px), size_of(boxes_px) / 2
    kept, left = [], np.argsort(-scores)
    while len(left):
        kept.append(best := int(left[0]))
        left = left[(np.abs(centres[left] - centres[best]) > np.maximum(reaches[left], reaches[best])).any(axis=1)]
    return kept
