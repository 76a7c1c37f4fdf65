"""Anchor boxes by k-means, with 1 - IoU as the distance."""

import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Floats
from cranepilot.vision.presets import AnchorMethod


def fit_anchors(sizes_px: Floats, count: int, method: AnchorMethod = "k-means") -> tuple[tuple[float, float], ...]:
    """Smallest first."""
    anchors = (_spread_by_area if method == "k-means" else _far_apart)(sizes_px, count).astype(float)
    for _ in range(50):
        nearest = _ious(sizes_px, anchors).argmax(axis=1)
        for index in np.unique(nearest):
            anchors[index] = np.median(sizes_px[nearest == index], axis=0)
    return tuple((round(width, 1), round(height, 1)) for width, height in sorted(anchors.tolist(), key=np.prod))


def mean_iou(sizes_px: Floats, anchors_px: ArrayLike) -> float:
    return float(_ious(sizes_px, np.asarray(anchors_px)).max(axis=1).mean())


def _spread_by_area(sizes_px: Floats, count: int) -> Floats:
    by_area = sizes_px[np.argsort(sizes_px.prod(axis=1))]
    return np.take(by_area, ((np.arange(count) + 0.5) / count * len(by_area)).astype(int), axis=0)


def _far_apart(sizes_px: Floats, count: int) -> Floats:
    """k-means++ draws each start by its squared distance from those before it."""
    random = np.random.default_rng(0)
    starts = [random.choice(sizes_px)]
    while len(starts) < count:
        weights = np.square(1 - _ious(sizes_px, np.array(starts)).max(axis=1), dtype=float) + 1e-12
        starts.append(random.choice(sizes_px, p=weights / weights.sum()))
    return np.array(starts)


def _ious(sizes_px: Floats, anchors_px: Floats) -> Floats:
    shared = np.minimum(sizes_px[:, None], anchors_px).prod(axis=2)
    ious: Floats = shared / (sizes_px.prod(axis=1)[:, None] + anchors_px.prod(axis=1) - shared)
    return ious
