"""How well boxes match labelled ones: average precision as Pascal VOC has it, and the share that fit closely."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cranepilot.vision.boxes import overlaps
from cranepilot.vision.detector import Found
from cranepilot.vision.labels.model import Shape

# An image's labels, and what was found in it.
Answer = tuple[Sequence[Shape], Sequence[Found]]
LOOSE_IOU, CLOSE_IOU = 0.5, 0.7


@dataclass(frozen=True)
class BoxScores:
    boxes: int
    map50: float
    ap50: dict[str, float]  # for each class that has a label
    # These three count only the boxes of `least_score` or more.
    recall: float
    precision: float
    over_iou_70: float
    least_score: float


def score_boxes(answers: Sequence[Answer], least_score: float) -> BoxScores:
    labels = [shape.label for shapes, _ in answers for shape in shapes if not shape.difficult]
    loose, close = _matches(answers, LOOSE_IOU), _matches(answers, CLOSE_IOU)
    ap50 = {
        label: _average_precision([hit for found, hit in loose if found.label == label], labels.count(label))
        for label in sorted(set(labels))
    }
    hits, fits = ([hit for found, hit in matches if found.score >= least_score] for matches in (loose, close))
    shares = (sum(hits) / max(len(labels), 1), sum(hits) / max(len(hits), 1), sum(fits) / max(len(fits), 1))
    return BoxScores(len(labels), sum(ap50.values()) / max(len(ap50), 1), ap50, *shares, least_score)


def mistakes(shapes: Sequence[Shape], found: Sequence[Found]) -> int:
    """Missed labels and false boxes."""
    hits = [hit for _, hit in _matches([(shapes, found)], LOOSE_IOU)]
    return sum(not shape.difficult for shape in shapes) + len(hits) - 2 * sum(hits)


def _matches(answers: Sequence[Answer], least_iou: float) -> list[tuple[Found, bool]]:
    """Best first, each with whether it is the first on a label. Those on a difficult label are left out."""
    matches = []
    for shapes, all_found in answers:
        boxes_px = np.reshape([shape.box_px for shape in shapes], (-1, 4))
        labels = np.array([shape.label for shape in shapes], str)
        difficult, free = np.array([shape.difficult for shape in shapes], bool), np.ones(len(shapes), bool)
        for found in sorted(all_found, key=lambda found: -found.score):
            ious = overlaps(found.box_px, boxes_px) * (labels == found.label)
            if (wanted := ious * (free & ~difficult)).max(initial=0) >= least_iou:
                free[wanted.argmax()] = False
                matches.append((found, True))
            elif ious[difficult].max(initial=0) < least_iou:
                matches.append((found, False))
    return sorted(matches, key=lambda match: -match[0].score)


def _average_precision(hits: Sequence[bool], labelled: int) -> float:
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precisions[::-1])[::-1] @ np.array(hits, float) / labelled)
