"""What `evaluate --network number` adds: the classical ways to locate a number, and how often it is read rightly."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cranepilot.app.cli.common import progress
from cranepilot.app.threads import inference_threads
from cranepilot.hal.cameras.files import read_image
from cranepilot.vision.boxes import overlaps
from cranepilot.vision.detector import Found
from cranepilot.vision.inspection.baselines import by_morphology, by_mser
from cranepilot.vision.inspection.number import NumberReader
from cranepilot.vision.labels.model import LabelledImage
from cranepilot.vision.metrics import CLOSE_IOU


def number_figures(
    images: Sequence[LabelledImage], found: Sequence[Sequence[Found]], models: Path | None
) -> Iterator[tuple[dict[str, object], str]]:
    """Rows with their texts. `found` is what the detector made of each image."""
    marked = [(image, boxes) for image, boxes in zip(images, found, strict=True) if image.shapes]
    reader, fits, reads = NumberReader(models, inference_threads()), Counter[str](), Counter[str]()
    with progress("Reading", len(marked)) as report:
        for done, (image, boxes) in enumerate(marked, 1):
            pixels, labels_px = read_image(image.path), np.array([shape.box_px for shape in image.shapes])
            ours_px = boxes[0].box_px if boxes else None
            best_px = {"detector": ours_px, "morphology": by_morphology(pixels), "mser": by_mser(pixels)}
            for method, box_px in best_px.items():
                fits[method] += box_px is not None and bool(overlaps(box_px, labels_px).max() > CLOSE_IOU)
            if truths := {shape.marking.number for shape in image.shapes if shape.marking}:
                numbers = reader.read(pixels).numbers
                reads["unread" if not numbers else "right" if numbers[0].number in truths else "wrong"] += 1
            report(done, "")
    if marked:
        shares = {method: count / len(marked) for method, count in fits.items()}
        yield {"best_box_over_iou_70": shares}, f"Each image's best box is over IoU 0.7: {_listed(shares)}"
    if reads:
        shares = {outcome: reads[outcome] / reads.total() for outcome in ("right", "wrong", "unread")}
        yield {"numbers": reads.total(), **shares}, f"Of {reads.total()} numbers: {_listed(shares)}"


def _listed(shares: dict[str, float]) -> str:
    return ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
