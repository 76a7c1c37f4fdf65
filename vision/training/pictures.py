"""Training pictures for numbers, damage and tankers: whole photographs or mosaics of four, varied by the preset."""

import zlib
from collections import Counter

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.vision.boxes import centre_of, size_of
from cranepilot.vision.labels.model import LabelledImage
from cranepilot.vision.presets import DetectorPreset
from cranepilot.vision.training.augment import relight, speckle
from cranepilot.vision.training.samples import Pool

_LEAST_SIDE_PX = 2


class Pictures:
    """An endless list. Each round shows every photograph anew, and those with a rare class more than once."""

    def __init__(self, pool: Pool, preset: DetectorPreset, seed: int) -> None:
        self._pool, self._preset, self.seed = pool, preset, seed
        self._marked = [image for image in pool.images if image.shapes]
        counts = Counter(label for image in self._marked for label in {shape.label for shape in image.shapes})
        repeats = {
            label: round((max(counts.values()) / counts[label]) ** 0.5) for label in preset.classes if counts[label]
        }
        self._round = [
            (image, repeat)
            for image in pool.images
            for repeat in range(max((repeats.get(shape.label, 1) for shape in image.shapes), default=1))
        ]
        self._boxes = Counter(shape.label for image in self._marked for shape in image.shapes)
        self.per_round = len(self._round)

    def __getitem__(self, index: int) -> tuple[Image, Floats]:
        """The pixels, and rows of centre x and y, width, height, class, 0, and 0 if it is too little seen to count."""
        image, repeat = self._round[index % self.per_round]
        name = zlib.crc32(image.path.name.encode(errors="replace"))
        random = np.random.default_rng([self.seed, index // self.per_round, repeat, name])
        side = 2 * self._preset.cell_px
        picture = np.empty((side, side, 3), np.uint8)
        if random.random() < self._preset.augmentation.mosaic_share:
            x, y = random.integers(int(0.3 * side), int(0.7 * side), 2)
            cells = random.permutation([[0, 0, x, y], [x, 0, side, y], [0, y, x, side], [x, y, side, side]])
            images = [image, *(self._marked[other] for other in random.integers(len(self._marked), size=3))]
        else:
            cells, images = np.array([[0, 0, side, side]]), [image]
        rows = []
        for (x0, y0, x1, y1), image in zip(cells.tolist(), images, strict=True):
            picture[y0:y1, x0:x1], boxes = self._cut(image, np.array([x1 - x0, y1 - y0]), random)
            boxes[:, :2] += x0, y0
            rows.append(boxes)
        return picture, np.vstack(rows)

    def _cut(self, image: LabelledImage, cell_px: Floats, random: np.random.Generator) -> tuple[Image, Floats]:
        preset, changes, pixels = self._preset, self._preset.augmentation, self._pool.frame(image).image
        assert preset.input_px
        size_px = np.array(pixels.shape[1::-1])
        scales = preset.input_px / (size_px if preset.frozen else size_px.max())
        scales = scales * np.exp(
            random.uniform(*np.log(changes.zoom)) + random.normal(0, changes.stretch / 2) * np.array([1, -1])
        )
        turn = np.diag([-1 if random.random() < changes.mirror_share else 1, 1])
        if random.random() < changes.turn_share:
            turn = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), int(random.integers(1, 4))) @ turn
        cell_from_image = turn * scales
        # The cut stays inside the photograph, or the photograph inside the cut, and mostly holds one of its boxes.
        reach_px = np.abs(turn.T) @ cell_px / scales / 2
        boxes_px = np.reshape([shape.box_px for shape in image.shapes], (-1, 4))
        centre_px = (size_px - 1) / 2 + random.uniform(-1, 1, 2) * np.abs(size_px / 2 - reach_px)
        if len(boxes_px) and random.random() < 0.8:
            weights = np.array([1 / self._boxes[shape.label] for shape in image.shapes])
            chosen_px = random.choice(boxes_px, p=weights / weights.sum() if changes.rare_boxes else None)
            slack_px = np.abs(reach_px - size_of(chosen_px) / 2 - changes.margin_px / scales)
            centre_px = centre_px.clip(centre_of(chosen_px) - slack_px, centre_of(chosen_px) + slack_px)
        shift_px = (cell_px - 1) / 2 - cell_from_image @ centre_px
        cut = _warp(pixels, cell_from_image, shift_px, cell_px)
        cut = relight(cut, random, changes.light)
        if random.random() < changes.speckle_share:
            speckle(cut, random)

        corners_px = boxes_px.reshape(-1, 2, 2) @ cell_from_image.T + shift_px
        whole_px = np.hstack([corners_px.min(axis=1), corners_px.max(axis=1)])
        seen_px = whole_px.clip(-0.5, np.tile(cell_px, 2) - 0.5)
        shown = size_of(seen_px).prod(axis=1) / size_of(whole_px).prod(axis=1)
        counts = (shown > changes.least_shown) & np.array([not shape.difficult for shape in image.shapes], bool)
        classes = [preset.classes.index(shape.label) if preset.classes else 0 for shape in image.shapes]
        rows = np.column_stack([centre_of(seen_px), size_of(seen_px), classes, np.zeros(len(shown)), counts])
        return cut, rows[size_of(seen_px).min(axis=1) >= _LEAST_SIDE_PX]


def _warp(pixels: Image, cell_from_image: Floats, shift_px: Floats, cell_px: Floats) -> Image:
    """Halving comes first, since a warp alone would skip pixels where inference averages them."""
    while np.abs(cell_from_image).max() < 0.5 and min(pixels.shape[:2]) > 1:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        shift_px, cell_from_image = shift_px + cell_from_image.sum(axis=1) / 2, 2 * cell_from_image
    return cv2.warpAffine(
        pixels, np.column_stack([cell_from_image, shift_px]), cell_px.tolist(), borderValue=(114,) * 3
    )
