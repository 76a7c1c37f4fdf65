"""Random training batches for the two networks that read a number."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.files import read_image
from cranepilot.vision.inspection.code import ALPHABET
from cranepilot.vision.inspection.cuts import (
    CELL_PX,
    LENGTH,
    STRIP_PX,
    Layout,
    Strip,
    Surroundings,
    rotation,
    standardised,
)
from cranepilot.vision.labels.model import LabelledImage, Marking
from cranepilot.vision.presets import ReaderPreset

_GRAIN = np.random.default_rng(0).standard_normal((512, 512), dtype=np.float32)
_NOTHING_SHARE = 0.05


@dataclass(frozen=True)
class ReaderBatch:
    images: Floats
    truths: tuple[Floats, ...]


@dataclass(frozen=True)
class _Lesson:
    number: str
    layout: Layout
    cell_axes_px: Floats
    surroundings: Surroundings


class Lessons:
    """Each set is drawn from equally often, so that many synthetic numbers do not drown a few real ones."""

    def __init__(self, sets: Sequence[Sequence[LabelledImage]]) -> None:
        self._numbers = [(image.path, marking) for images in sets for image in images for marking in _markings([image])]
        marked = [_markings(images) for images in sets if images]
        self._loaded: dict[int, _Lesson] = {}
        self._number_bounds = np.cumsum(np.concatenate(list(map(_number_weights, marked))))
        self._character_bounds = np.cumsum(np.concatenate(list(map(_character_weights, marked))))

    def number(self, random: np.random.Generator) -> _Lesson:
        return self._load(int(np.searchsorted(self._number_bounds, random.random() * self._number_bounds[-1])))

    def character(self, random: np.random.Generator) -> tuple[_Lesson, int]:
        drawn = int(np.searchsorted(self._character_bounds, random.random() * self._character_bounds[-1]))
        return self._load(drawn // LENGTH), drawn % LENGTH

    def _load(self, index: int) -> _Lesson:
        if index not in self._loaded:
            path, labelled = self._numbers[index]
            layout = Layout.labelled(labelled.characters_px)
            surroundings = Surroundings.of(read_image(path), layout.box_px())
            self._loaded[index] = _Lesson(labelled.number, layout, layout.cell_axes_px(surroundings), surroundings)
        return self._loaded[index]


def with_owners(preset: ReaderPreset, images: Sequence[LabelledImage]) -> ReaderPreset:
    real = {marking.number[:4] for marking in _markings(images) if not marking.invented and preset.job == "characters"}
    return preset.model_copy(update={"owners": tuple(sorted({*preset.owners, *real}))})


def _markings(images: Sequence[LabelledImage]) -> list[Marking]:
    return [shape.marking for image in images for shape in image.shapes if shape.marking]


def _number_weights(numbers: Sequence[Marking]) -> Floats:
    """Rare arrangements come up more often than their share."""
    layouts = [Layout.labelled(number.characters_px) for number in numbers]
    broken = [np.diff(layout.centres_px @ layout.turn[:, 0]).min() < 0 for layout in layouts]
    return _evened([(layout.is_column, breaks) for layout, breaks in zip(layouts, broken, strict=True)], 0.4)


def _character_weights(numbers: Sequence[Marking]) -> Floats:
    return _evened([character for number in numbers for character in number.number], 0.3)


def _evened(kinds: Sequence[object], power: float) -> Floats:
    counts = Counter(kinds)
    weights = np.array([counts[kind] for kind in kinds], float) ** -power
    evened: Floats = weights / weights.sum()
    return evened


def reader_batch(lessons: Lessons, preset: ReaderPreset, random: np.random.Generator) -> ReaderBatch:
    return (_spotter_batch if preset.job == "spotter" else _character_batch)(lessons, preset.batch, random)


def _spotter_batch(lessons: Lessons, size: int, random: np.random.Generator) -> ReaderBatch:
    """Strips; the characters' centres in them; and rows of the log of the thickness, and 1 for a column."""
    strips, centres, facts = [], [], []
    for _ in range(size):
        lesson = lessons.number(random)
        layout = lesson.layout
        # A first look has only the detector's box to go by. A second is levelled and centred by the first.
        stray = 1.0 if random.random() < 0.55 else 0.4
        turn = layout.turn @ rotation(np.clip(random.normal(0, 0.2 * stray), -0.45, 0.45))
        exact = Strip.around(layout.box_px(turn), turn)
        warp = np.diag(np.exp(random.normal(0, 0.12 * stray) + random.normal(0, [0.02, 0.12])))
        warp[0, 1] = random.normal(0, 0.1)
        strip = Strip(exact.centre_px + exact.axes_px @ random.normal(0, stray, 2) * [7, 4.5], exact.axes_px @ warp)
        strips.append(_spoilt(lesson.surroundings.cut(strip.centre_px, strip.axes_px, STRIP_PX), random))
        centres.append(strip.from_image(layout.centres_px))
        facts.append([np.log(layout.thickness_px / np.linalg.norm(exact.axes_px[:, 1]) / warp[1, 1]), layout.is_column])
    return ReaderBatch(standardised(np.array(strips)), (np.array(centres, np.float32), np.array(facts, np.float32)))


def _character_batch(lessons: Lessons, size: int, random: np.random.Generator) -> ReaderBatch:
    """Cells, and each one's place in the alphabet; one past its end where no character can be seen."""
    cells, classes = [], []
    warps = np.eye(2) + random.normal(0, [[0.075, 0.08], [0.045, 0.075]], (size, 2, 2))
    shifts_px, chances = random.normal(0, 0.65, (size, 2)).clip(-1.6, 1.6), random.random(size)
    for warp, shift_px, chance in zip(warps, shifts_px, chances, strict=True):
        lesson, place = lessons.character(random)
        centres_px, axes_px = lesson.layout.centres_px, lesson.cell_axes_px
        centre_px = centres_px[place] + axes_px @ shift_px
        if chance < _NOTHING_SHARE / 2:  # between two characters, or beyond the last
            beyond_px = centres_px[-1] + lesson.layout.turn[:, 0] * lesson.layout.pitch_px * random.uniform(1, 2)
            broken = place == 3 and (centres_px[4] - centres_px[3]) @ lesson.layout.turn[:, 0] < 0
            centre_px = beyond_px if place == LENGTH - 1 or broken else centres_px[place : place + 2].mean(axis=0)
        cell = lesson.surroundings.cut(centre_px, axes_px @ warp, CELL_PX)
        if _NOTHING_SHARE / 2 <= chance < _NOTHING_SHARE:  # painted over, or behind something
            x, y = random.integers(0, 5, 2)
            cell[y : CELL_PX[1] - y, x : CELL_PX[0] - x] = np.clip(random.normal(cell[0].mean(), 40), 0, 255)
        cells.append(_spoilt(cell, random))
        classes.append(len(ALPHABET) if chance < _NOTHING_SHARE else ALPHABET.index(lesson.number[place]))
    return ReaderBatch(standardised(np.array(cells)), (np.array(classes),))


def _spoilt(cut: Image, random: np.random.Generator) -> Floats:
    """Light or dark paint, blur, a shadow's edge, a scratch and noise."""
    (height, width), chances = cut.shape, random.random(8)
    shades: Image = cut.astype(np.float32)
    contrast = float(cv2.meanStdDev(cut)[1][0, 0])
    if chances[0] < 0.1:
        ends = (random.random((2, 2)) * [width, height]).astype(int).tolist()
        cv2.line(
            shades, ends[0], ends[1], (float(shades.mean()) + random.normal(0, contrast),), 1 + (chances[0] < 0.02)
        )
    if chances[1] < 0.2:
        x, y = random.normal(size=2)
        side = np.add.outer(y * (np.arange(height) - height / 2), x * (np.arange(width) - width * chances[2]))
        shades *= 1 + np.tanh(side.astype(np.float32)) * np.float32(random.uniform(0.03, 0.25))
    if chances[3] < 0.25:
        sigma_x, sigma_y = 0.3 + random.random(2) * 0.7
        shades = cv2.GaussianBlur(shades, (5, 5), sigma_x, sigmaY=sigma_y)
    elif chances[3] < 0.45:  # paint that glares or fades looks bolder or thinner
        spread = (cv2.dilate if chances[4] < 0.5 else cv2.erode)(shades, np.ones((3, 3), np.uint8))
        shades += (spread - shades) * np.float32(0.5 * chances[5])
    if chances[6] < 0.5:
        x, y = random.integers(len(_GRAIN) - max(cut.shape), size=2)
        shades += _GRAIN[y : y + height, x : x + width] * np.float32(contrast * 0.8 * chances[6] ** 2)
    return shades * np.float32(random.uniform(0.4, 1.2) * (1 if chances[7] < 0.5 else -1))
