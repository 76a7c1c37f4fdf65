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
        numbers: list[Number] = []
        doubts: list[Number] = []
        for wanted, boxes in self._searches(image):
            if numbers and not wanted:
                break
            fruitless_px: list[Floats] = []
            for found in boxes:
                box_px, likely = found.box_px, found.score >= _LIKELY_BOX_SCORE
                if len(fruitless_px) == _MOST_FRUITLESS_BOXES or (numbers and not likely):
                    break
                if _covered(box_px, numbers) or (overlaps(box_px, np.reshape(fruitless_px, (-1, 4))) > _SAME_IOU).any():
                    continue
                read = self._reader.read(image, box_px)
                if read:
                    seen_px = read.layout.box_px().clip(-0.5, np.tile(image.shape[1::-1], 2) - 0.5)
                    (numbers if read.decoded.confirmed else doubts).append(Number(read.decoded, seen_px))
                if not (read and read.decoded.confirmed):
                    fruitless_px.append(box_px)
        return _settled(numbers, doubts)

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


def _covered(box_px: Floats, numbers: list[Number]) -> bool:
    others_px = np.reshape([number.box_px for number in numbers], (-1, 4))
    return bool((shared_area(box_px, others_px) > 0.7 * size_of(box_px).prod()).any())


def _settled(numbers: list[Number], doubts: list[Number]) -> Reading:
    """A number once, though a container may show it twice, and one answer for each place."""
    kept: list[Number] = []
    for own in sorted(numbers, key=lambda own: -own.score) + sorted(doubts, key=lambda own: -own.decoded.legibility):
        if not _covered(own.box_px, kept) and all(own.number != other.number for other in kept):
            kept.append(own)
    confirmed = tuple(own for own in kept if own.decoded.confirmed)
    return Reading(confirmed, tuple(kept[len(confirmed) :]))
