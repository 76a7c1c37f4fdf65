"""Boxes as [x0, y0, x1, y1], and how a detector's head encodes them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cranepilot.core.arrays import Floats

ANCHORS_PER_HEAD = 3
# What a head says for each anchor of each cell. The extras are a lockhole's inboard direction, or class logits.
BOX, SCORE, EXTRAS = slice(0, 4), 4, slice(5, None)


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


def shared_area(box_px: Floats, others_px: Floats) -> Floats:
    sides_px = np.minimum(box_px[2:], others_px[:, 2:]) - np.maximum(box_px[:2], others_px[:, :2])
    areas: Floats = sides_px.clip(min=0).prod(axis=1)
    return areas


def overlaps(box_px: Floats, others_px: Floats) -> Floats:
    """Intersection over union."""
    shared = shared_area(box_px, others_px)
    ious: Floats = shared / (size_of(box_px).prod() + size_of(others_px).prod(axis=1) - shared)
    return ious


def groups(boxes_px: Floats, scores: Floats, most_overlap: float, least_score: float) -> Iterator[NDArray[np.intp]]:
    """Non-maximum suppression, best first: each kept box's index, and then those of the boxes that it suppresses."""
    left = np.argsort(-scores)
    while len(left) and scores[left[0]] >= least_score:
        alike = overlaps(boxes_px[left[0]], boxes_px[left]) > most_overlap
        yield left[alike]
        left = left[~alike]


def merged(boxes_px: Floats, scores: Floats, most_overlap: float, least_score: float) -> list[tuple[Floats, float]]:
    """The suppressed boxes vote on where the best one lies."""
    return [
        (scores[voters] @ boxes_px[voters] / scores[voters].sum(), float(scores[voters[0]]))
        for voters in groups(boxes_px, scores, most_overlap, least_score)
    ]
