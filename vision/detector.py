"""Runs any detector of the family: an image in, boxes with scores and labels out."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Floats, Image
from cranepilot.vision.boxes import ANCHORS_PER_HEAD, BOX, EXTRAS, SCORE, decode, groups, merged, size_of
from cranepilot.vision.preprocess import detector_input
from cranepilot.vision.presets import DetectorJob, DetectorPreset
from cranepilot.vision.runtime import Network, model_path, sigmoid

_LEAST_VOTER = 0.005  # weaker boxes have no say in where a stronger one lies
_MOST_CANDIDATES, _MOST_FOUND = 1000, 100
_QUORUM = 6


@dataclass(frozen=True, eq=False)
class Found:
    label: str  # the job's name, where the detector has no classes
    box_px: Floats
    score: float


class Detector:
    """The job's model in a folder that `train` wrote, or without one the shipped model."""

    def __init__(self, job: DetectorJob, models: Path | None = None, threads: int = 1) -> None:
        self.network = Network(model_path(job, models), DetectorPreset, threads, job)
        self.preset = self.network.preset
        self.labels = self.preset.classes or (job,)

    def find(self, image: Image, least_score: float | None = None, input_px: int | None = None) -> list[Found]:
        """Best first. The image's longer side is scaled to `input_px`; both defaults are the preset's."""
        preset, size_px = self.preset, np.array(image.shape[1::-1])
        input_px = input_px or preset.input_px
        assert input_px
        shrunk_px = np.maximum(1, np.round(size_px * input_px / (size_px if preset.frozen else size_px.max())))
        # Averaging is slow, and needed only where pixels would be skipped.
        method = cv2.INTER_AREA if (size_px > 2 * shrunk_px).any() else cv2.INTER_LINEAR
        shrunk = cv2.resize(image, shrunk_px.astype(int).tolist(), interpolation=method)
        rows = candidates(self.network, shrunk, np.tile(size_px / shrunk_px, 2), _LEAST_VOTER)
        return self.settle(rows, size_px, preset.least_score if least_score is None else least_score)

    def settle(self, rows: Floats, size_px: ArrayLike, least_score: float) -> list[Found]:
        rows = rows[np.argsort(-rows[:, SCORE])[:_MOST_CANDIDATES]]
        boxes_px = rows[:, BOX].clip(-0.5, np.tile(size_px, 2) - 0.5)
        inside, found = size_of(boxes_px).min(axis=1) > 0, []
        if self.preset.class_by_vote:
            return self._voted(rows[inside], boxes_px[inside], least_score)
        scores = rows[:, [SCORE]] * (sigmoid(rows[:, EXTRAS]) if self.preset.classes else 1)
        for label, own in zip(self.labels, scores.T, strict=True):
            voters = inside & (own > _LEAST_VOTER)
            kept = merged(boxes_px[voters], own[voters], self.preset.most_overlap, least_score)
            found += [Found(label, box_px, score) for box_px, score in kept]
        return sorted(found, key=lambda box: -box.score)[:_MOST_FOUND]

    def _voted(self, rows: Floats, boxes_px: Floats, least_score: float) -> list[Found]:
        """Several cells and anchors are taught each thing, so a lone one's word counts for little."""
        found, scores, classes = [], rows[:, SCORE], sigmoid(rows[:, EXTRAS])
        for voters in groups(boxes_px, scores, self.preset.most_overlap, least_score):
            votes = scores[voters] / scores[voters].sum()
            box_px, shares = votes @ boxes_px[voters], votes @ classes[voters]
            presence = scores[voters[:_QUORUM]].sum() / _QUORUM
            found += [
                Found(label, box_px, float(presence * share)) for label, share in zip(self.labels, shares, strict=True)
            ]
        return sorted((box for box in found if box.score >= least_score), key=lambda box: -box.score)[:_MOST_FOUND]


def candidates(network: Network[DetectorPreset], image: Image, scale: Floats | float, least_score: float) -> Floats:
    """Rows of box, score and the head's further fields. A pixel of the image spans `scale` pixels of the boxes."""
    preset = network.preset
    below, beside = (-side % preset.strides_px[-1] for side in image.shape[:2])
    padded = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    all_anchors_px = np.reshape(preset.anchors_px, (-1, ANCHORS_PER_HEAD, 2))
    heads = network(detector_input([padded], preset.preprocess))
    rows = []
    for head, stride_px, anchors_px in zip(heads, preset.strides_px, all_anchors_px, strict=True):
        fields = head.reshape(ANCHORS_PER_HEAD, preset.fields, *head.shape[2:])
        anchor, row, column = np.nonzero(fields[:, SCORE] > math.log(least_score / (1 - least_score)))
        said = fields[anchor, :, row, column]
        centres_px, sizes_px = decode(
            sigmoid(said[:, BOX]), np.column_stack([column, row]), stride_px, anchors_px[anchor]
        )
        boxes_px = (np.hstack([centres_px - sizes_px / 2, centres_px + sizes_px / 2]) + 0.5) * scale - 0.5
        rows.append(np.column_stack([boxes_px, sigmoid(said[:, SCORE]), said[:, EXTRAS]]))
    return np.vstack(rows)
