"""Tanker verdicts against what each label file says that they should be."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from cranepilot.core.files import read_text
from cranepilot.core.settings import Settings, validate
from cranepilot.vision.detector import Found
from cranepilot.vision.inspection.hookup import Order, Rules, judge
from cranepilot.vision.inspection.ports import read_bay
from cranepilot.vision.labels.formats import MOST_LABEL_MB
from cranepilot.vision.labels.model import LabelledImage


class _Truth(Settings):
    verdict: Literal["correct", "wrong"]
    order: dict[int, int] | None = None
    compartments: int | None = None
    obstructed: bool = False


class _LabelFile(BaseModel):
    hookup: _Truth | None = None


def verdict_figures(
    images: Sequence[LabelledImage], found: Sequence[Sequence[Found]]
) -> Iterator[tuple[dict[str, object], str]]:
    """Nothing, unless LabelMe files have a `hookup`."""
    counts: Counter[tuple[bool, str, str]] = Counter()
    passed = []
    for image, boxes in zip(images, found, strict=True):
        if truth := _truth(image):
            order = Order(truth.order, truth.compartments) if truth.order else None
            verdict = judge(read_bay(boxes), Rules(), order).verdict
            counts[truth.obstructed, truth.verdict, verdict] += 1
            passed += [str(image.path)] * ((truth.verdict, verdict) == ("wrong", "correct"))
    for obstructed, name in ((False, "unobstructed"), (True, "obstructed")):
        table = {f"{true}_called_{said}": count for (own, true, said), count in counts.items() if own == obstructed}
        if scenes := sum(table.values()):
            right = (counts[obstructed, "correct", "correct"] + counts[obstructed, "wrong", "wrong"]) / scenes
            parts = ", ".join(f"{count} {key.replace('_', ' ')}" for key, count in sorted(table.items()))
            text = f"{scenes} {name} scenes: {right:.1%} right ({parts})"
            yield {"view": name, "scenes": scenes, "right": right, **table}, text
    if counts:
        yield {"wrong_called_correct": passed}, f"Wrong hook-ups called correct: {', '.join(passed) or 'none'}"


def _truth(image: LabelledImage) -> _Truth | None:
    if image.source != image.path.with_suffix(".json"):
        return None
    return validate(_LabelFile, json.loads(read_text(image.source, MOST_LABEL_MB)), image.source).hookup
