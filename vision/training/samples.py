"""Random training batches of lockholes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.vision.boxes import bounds, centre_of, size_of
from cranepilot.vision.labels.model import LabelledImage, Shape
from cranepilot.vision.lockholes.windows import WINDOW_PER_HOLE, RimWindow, boxed_window, upright_window, whole_window
from cranepilot.vision.preprocess import cut_patch, network_input
from cranepilot.vision.presets import DetectorPreset, RimPreset
from cranepilot.vision.training.augment import random_turn, restyle

_CACHE_BYTES = 4e9
_MASK_SUPERSAMPLING = 8
_MOST_DRAWS = 10_000
_BACKGROUND_WEIGHT = 0.35  # of a set without any holes


@dataclass(frozen=True)
class DetectorBatch:
    images: Floats
    boxes: Floats  # rows of image, centre x and y, width, height, inboard x and y or class and 0, and 0 if difficult
    tokens: Floats | None = None  # what a frozen backbone made of the images


@dataclass(frozen=True)
class RimBatch:
    images: Floats
    masks: Floats
    facts: Floats  # rows of presence, the mask's weight, the centre's weight, centre x and y, area


class Pool:
    """Draws images from several sets, each by the fourth root of its size, so that a site's few are not drowned."""

    def __init__(self, sets: Sequence[Sequence[LabelledImage]]) -> None:
        self._sets = [images for images in sets if images]
        self.images = [image for images in sets for image in images]
        weights = np.array([len(images) ** 0.25 for images in self._sets])
        weights[[not any(image.shapes for image in images) for images in self._sets]] *= _BACKGROUND_WEIGHT
        self._bounds = np.cumsum(weights) / weights.sum()
        self._frames: dict[Path, StillFrame] = {}
        self._cached_bytes = 0

    def draw(self, random: np.random.Generator) -> tuple[LabelledImage, StillFrame]:
        images = self._sets[min(int(np.searchsorted(self._bounds, random.random())), len(self._sets) - 1)]
        labelled = images[int(random.integers(len(images)))]
        return labelled, self.frame(labelled)

    def frame(self, labelled: LabelledImage) -> StillFrame:
        frame = self._frames.get(labelled.path) or StillFrame(read_image(labelled.path))
        if labelled.path not in self._frames and self._cached_bytes < _CACHE_BYTES:
            self._frames[labelled.path] = frame
            self._cached_bytes += frame.image.nbytes
        return frame


def detector_batch(pool: Pool, preset: DetectorPreset, random: np.random.Generator) -> DetectorBatch:
    """Each image is a mosaic of four cuts."""
    cell = preset.cell_px
    mosaics = np.empty((preset.batch, 2 * cell, 2 * cell, 3), np.uint8)
    rows = []
    for index, row, column in np.ndindex(preset.batch, 2, 2):
        pixels, holes = _detector_cut(*pool.draw(random), preset, random)
        mosaics[index, row * cell : (row + 1) * cell, column * cell : (column + 1) * cell] = pixels
        for hole in holes:
            centre_px = centre_of(hole.box_px).clip(0, cell - 1) + np.array([column, row]) * cell
            inboard = (0, 0) if hole.inboard is None else hole.inboard
            rows.append([index, *centre_px, *size_of(hole.box_px), *inboard, not hole.difficult])
    return DetectorBatch(network_input(list(mosaics), standardise=False), np.array(rows, np.float32).reshape(-1, 8))


def _detector_cut(
    labelled: LabelledImage, frame: StillFrame, preset: DetectorPreset, random: np.random.Generator
) -> tuple[Image, list[Shape]]:
    cell, (smallest_px, largest_px) = preset.cell_px, preset.hole_range_px
    size_px = np.array(frame.size_px)
    scale, decoy = 0.2 * 4 ** random.random(), _decoy(labelled, frame, random)
    centre_px: Floats = decoy[0] if decoy else size_px / 2
    centre_px = centre_px + random.uniform(-0.35, 0.35, 2) * cell / scale
    if labelled.shapes:
        chosen = labelled.shapes[random.integers(len(labelled.shapes))]
        hole_px = size_of(chosen.box_px).max()
        most_px = np.clip(0.85 * hole_px, smallest_px, largest_px)
        least_px = np.clip(hole_px * min(0.33, 2 * cell / size_px.min()), smallest_px, most_px)
        scale = least_px * (most_px / least_px) ** random.random() / hole_px
        # Whole photographs are mostly what a hole is not, and that has to be learnt too.
        if random.random() < (0.45 if size_px.min() * scale > 2.5 * cell else 0.9):
            centre_px = centre_of(chosen.box_px) + random.uniform(-1, 1, 2) * max(cell / scale / 2 - 0.7 * hole_px, 0)
    inset_px = np.minimum(0.42 * cell / scale, size_px / 2)
    turn = random_turn(random, any_angle=all(hole.kind != "box" for hole in labelled.shapes))
    patch = cut_patch(frame, centre_px.clip(inset_px, size_px - inset_px), cell / scale, cell, turn)
    holes = []
    for hole in labelled.shapes:
        outline_px = patch.from_frame(hole.outline_px)
        box_px = bounds(outline_px)
        shown = size_of(box_px.clip(-0.5, cell - 0.5)).prod() / size_of(box_px).prod()
        if shown > 0.1:
            usable = shown > 0.7 and 0.9 * smallest_px < size_of(box_px).max() < 1.3 * largest_px
            inboard = None if hole.inboard is None else np.linalg.solve(turn, hole.inboard)
            holes.append(replace(hole, outline_px=outline_px, inboard=inboard, difficult=hole.difficult or not usable))
    return restyle(patch.pixels, random, scale), holes


def rim_batch(pool: Pool, preset: RimPreset, random: np.random.Generator) -> RimBatch:
    images, masks, facts = zip(*(_rim_cut(pool, preset, random) for _ in range(preset.batch)), strict=True)
    return RimBatch(network_input(images, standardise=True), np.array(masks, np.float32), np.array(facts, np.float32))


def _rim_cut(pool: Pool, preset: RimPreset, random: np.random.Generator) -> tuple[Image, Floats, list[float]]:
    size, mask_size = preset.input_px, preset.input_px // preset.stride
    for _ in range(_MOST_DRAWS):
        labelled, frame = pool.draw(random)
        holes = [hole for hole in labelled.shapes if hole.kind != "box" and _inside(hole, frame)]
        empty_share = 1.0 if not labelled.shapes else 0.4 if holes and holes[0].kind == "rough" else 0.03
        if random.random() < empty_share:
            if (decoy := _decoy(labelled, frame, random)) and (labelled.shapes or random.random() < 0.5):
                turn = random_turn(random, any_angle=True)
                pixels = restyle(cut_patch(frame, *decoy, size, turn).pixels, random, size / decoy[1])
                return pixels, np.zeros((mask_size, mask_size)), [0, 0.1, 0, 0, 0, 1]
        elif holes:
            break
    else:
        raise InputError("no outline has its centre inside its image; correct the labels")
    hole = holes[random.integers(len(holes))]
    is_crop = labelled.is_crop(frame.size_px)
    window = _rim_window(hole, frame, is_crop, random)
    patch = window.cut(size)
    # A crop's error counts in its own pixels, of which a large one has more.
    importance = np.clip(np.mean(frame.size_px) / 200, 0.6, 2) if is_crop else 1.0
    outline_px = patch.from_frame(hole.outline_px)
    fine = np.zeros((mask_size * _MASK_SUPERSAMPLING,) * 2, np.uint8)
    cv2.fillPoly(fine, [(((outline_px + 0.5) * len(fine) / size - 0.5) * 16).round().astype(np.int32)], 255, shift=4)
    mask = cv2.resize(fine, (mask_size, mask_size), interpolation=cv2.INTER_AREA) / 255
    mask_weight, centre_weight = (0.1, 0.0) if hole.kind == "rough" else (0.2, 0.2) if hole.difficult else (1.0, 1.0)
    area_px2 = max(cv2.contourArea(outline_px.astype(np.float32)), 1)
    facts = [1, importance * mask_weight, importance * centre_weight, *patch.from_frame(hole.centre_px), area_px2]
    pixels = restyle(patch.pixels, random, size / window.sides_px.mean()) if random.random() < 0.6 else patch.pixels
    return pixels, mask, facts


def _rim_window(hole: Shape, frame: StillFrame, is_crop: bool, random: np.random.Generator) -> RimWindow:
    """One of the windows that inference uses, as far off as it would be there."""
    chance, turn = random.random(), random_turn(random, any_angle=False, squash=0)
    if is_crop and chance < 0.92:
        window, stray, zoom = whole_window(frame), 0.006, 0.012
    elif chance < 0.04:  # a tight crop of its own
        window = RimWindow(frame, centre_of(hole.box_px), size_of(hole.box_px) * random.uniform(1.15, 1.7, 2))
        stray, zoom = 0.02, 0.0
    elif chance < 0.2:  # a first look
        window, stray, zoom = boxed_window(frame, hole.box_px), 0.04, 0.12
        turn = random_turn(random, any_angle=True)
    else:
        inboard = random.normal(size=2) if hole.inboard is None or random.random() < 0.05 else hole.inboard
        window, zoom = upright_window(frame, hole.outline_px, inboard), 0.05
        stray = 0.03 if random.random() < 0.75 else 0.06
        turn = window.turn @ (np.eye(2) + random.normal(0, 0.025, (2, 2)))
    centre_px = window.centre_px + random.normal(0, stray, 2).clip(-0.14, 0.14) * window.sides_px
    return RimWindow(frame, centre_px, window.sides_px * math.exp(random.normal(0, zoom)), turn)


def _inside(hole: Shape, frame: StillFrame) -> bool:
    centre_px = centre_of(hole.box_px)
    return bool((centre_px >= 0).all() and (centre_px <= frame.size_px).all())


def _decoy(labelled: LabelledImage, frame: StillFrame, random: np.random.Generator) -> tuple[Floats, float] | None:
    """A window round a dark spot that is not a hole: what a detector's mistakes look like."""
    hole_px = random.uniform(12, 50)
    spots = max(1, round(hole_px / 3))
    if min(frame.size_px) < 3 * hole_px:
        return None
    small = cv2.resize(frame.image[..., 1], None, fx=1 / spots, fy=1 / spots, interpolation=cv2.INTER_AREA)
    darkness = cv2.blur(small.astype(np.float32), (5, 5)) - cv2.blur(small.astype(np.float32), (2, 2))
    rows, columns = random.integers(0, small.shape, (60, 2)).T
    places_px = np.column_stack([columns, rows])[np.argsort(-darkness[rows, columns])] * float(spots)
    for hole in labelled.shapes:
        clearance_px = size_of(hole.box_px) / 2 + 0.6 * hole_px
        places_px = places_px[(np.abs(places_px - centre_of(hole.box_px)) > clearance_px).any(axis=1)]
    return (places_px[0], WINDOW_PER_HOLE * hole_px) if len(places_px) else None
