"""What a detector's preset takes from the training images: its classes, their weights in the loss, and its anchors."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.vision.labels.model import LabelledImage
from cranepilot.vision.presets import AnchorMethod, DetectorPreset
from cranepilot.vision.training.anchors import fit_anchors, mean_iou
from cranepilot.vision.training.pictures import Pictures
from cranepilot.vision.training.samples import Pool, detector_batch

_ANCHOR_PICTURES = 1000
_RARE_SHARE = 0.5  # of the commonest class's boxes


def has_inboard(sets: Sequence[Sequence[LabelledImage]]) -> bool:
    return any(shape.inboard is not None for images in sets for image in images for shape in image.shapes)


def fitted(preset: DetectorPreset, pool: Pool, seed: int, trained: bool) -> tuple[DetectorPreset, dict[str, float]]:
    """Also the boxes' average IoU with their best anchor, for each way of choosing anchors."""
    if preset.job == "detector":
        preset = preset.model_copy(update={"knows_inboard": has_inboard([pool.images])})
    if preset.classes:
        counts = Counter(shape.label for image in pool.images for shape in image.shapes)
        classes = tuple(sorted(counts))
        if classes != preset.classes or not preset.focal_alphas:
            alphas = tuple(2.0 if counts[name] < _RARE_SHARE * max(counts.values()) else 1.0 for name in classes)
            preset = preset.model_copy(update={"classes": classes, "focal_alphas": alphas})
    if not len(sizes_px := _sizes_px(preset, pool, seed)):
        raise InputError(f"nothing to learn from: every box is marked difficult, or too small at {preset.input_px} px")
    choices = {method: fit_anchors(sizes_px, len(preset.anchors_px), method) for method in get_args(AnchorMethod)}
    ious = {name: mean_iou(sizes_px, own) for name, own in (choices | {"as given": preset.anchors_px}).items()}
    # Trained heads must relearn their boxes for new anchors, which only a clearly better fit repays.
    if preset.fit_anchors and not (trained and ious[preset.anchor_method] < ious["as given"] + 0.05):
        preset = preset.model_copy(update={"anchors_px": choices[preset.anchor_method]})
    return preset, ious


def _sizes_px(preset: DetectorPreset, pool: Pool, seed: int) -> Floats:
    """Of the boxes as training shows them."""
    random = np.random.default_rng(0)
    if preset.job == "detector":
        return np.vstack([detector_batch(pool, preset, random).boxes[:, 3:5] for _ in range(30)])
    pictures = Pictures(pool, preset, seed)
    indices = random.permutation(max(pictures.per_round, 50))[:_ANCHOR_PICTURES]
    rows = np.vstack([pictures[index][1] for index in indices.tolist()])
    sizes_px: Floats = rows[rows[:, -1] > 0, 2:4]
    return sizes_px
