"""ISO 6346 container numbers in a picture: locate, then read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.vision.boxes import overlaps, shared_area, size_of
from cranepilot.vision.detector import Detector, Found
from cranepilot.vision.inspection.code import Decoded
from cranepilot.vision.inspection.reading import BoxReader

_LEAST_BOX_SCORE = 0.03  # reading a box is cheap, and tells a number from other text far better
_LIKELY_BOX_SCORE = 0.25  # once a number has been read, only these can be another
_MOST_FRUITLESS_BOXES = 4  # at each scale
_FINEST_SHARE, _MOST_SEARCH_PX, _SCALE_RATIO = 0.5, 2048, 3
_SAME_IOU = 0.8


@dataclass(frozen=True, eq=False)
class Number:
    decoded: Decoded
    box_px: Floats

    @property
    def number(self) -> str:
        return self.decoded.number

    @property
    def score(self) -> float:
        return self.decoded.score


@dataclass(frozen=True)
class Reading:
    """Each best first. Only `numbers` can be acted on: their check digits are right, and nothing was guessed."""

    numbers: tuple[Number, ...] = ()
    unconfirmed: tuple[Number, ...] = ()


class NumberReader:
    """With the shipped models, or whichever of them are in a folder that `train` wrote."""

    def __init__(self, models: Path | None = None, threads: int = 1) -> None:
        self.detector = Detector("number", models, threads)
        self._reader = BoxReader(models, threads)

    def read(self, image: Image) -> Reading:
        kept: list[Number] = []
        for wanted, boxes in self._searches(image):
            if _confirmed(kept) and not wanted:
                break
            fruitless_px: list[Floats] = []
            for found in boxes:
                box_px, numbers = found.box_px, _confirmed(kept)
                if len(fruitless_px) == _MOST_FRUITLESS_BOXES or (numbers and found.score < _LIKELY_BOX_SCORE):
                    break
                tried = (overlaps(box_px, np.reshape(fruitless_px, (-1, 4))) > _SAME_IOU).any()
                if tried or any(_covers(own.box_px, box_px) for own in numbers):
                    continue
                if read := self._reader.read(image, box_px):
                    seen_px = read.layout.box_px().clip(-0.5, np.tile(image.shape[1::-1], 2) - 0.5)
                    kept = _plainest([*kept, Number(read.decoded, seen_px)])
                if len(_confirmed(kept)) <= len(numbers):
                    fruitless_px.append(box_px)
        # A container may show its number twice.
        once = {own.number: own for own in sorted(kept, key=lambda own: (own.decoded.confirmed, own.score))}
        ranked = sorted(once.values(), key=lambda own: -own.score)
        return Reading(_confirmed(ranked), tuple(own for own in ranked if not own.decoded.confirmed))

    def _searches(self, image: Image) -> Iterator[tuple[bool, Iterator[Found]]]:
        """Boxes, found only when asked for; and whether they are wanted even after a number has been read."""

        def boxes(input_px: float) -> Iterator[Found]:
            yield from self.detector.find(image, _LEAST_BOX_SCORE, round(input_px))

        longer_px, coarsest_px = max(image.shape[:2]), self.detector.preset.input_px
        assert coarsest_px
        finest_px = np.clip(_FINEST_SHARE * longer_px, coarsest_px, _MOST_SEARCH_PX)
        steps = math.ceil(math.log(finest_px / coarsest_px, _SCALE_RATIO) - 0.1)
        for input_px in np.geomspace(finest_px, coarsest_px, steps + 1):
            yield True, boxes(input_px)
        # The picture may be a crop of just the number, or the number very large or very small in it.
        yield False, iter([Found("number", np.array([0, 0, *image.shape[1::-1]]) - 0.5, 0)])
        yield False, boxes(coarsest_px / 2)
        if not steps:
            yield False, boxes(1.6 * coarsest_px)


def _confirmed(reads: list[Number]) -> tuple[Number, ...]:
    return tuple(own for own in reads if own.decoded.confirmed)


def _covers(box_px: Floats, other_px: Floats) -> bool:
    return bool(shared_area(other_px, box_px[None])[0] > 0.7 * size_of(other_px).prod())


def _plainest(reads: list[Number]) -> list[Number]:
    """One read for each place. The check digit has no say, or trying again and again would find a text that passes."""
    kept: list[Number] = []
    for own in sorted(reads, key=lambda own: -own.decoded.legibility):
        if not any(_covers(other.box_px, own.box_px) or _covers(own.box_px, other.box_px) for other in kept):
            kept.append(own)
    return kept
