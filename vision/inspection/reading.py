"""Read the number in a box: find which way it runs and where its characters are, then name each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.vision.boxes import centre_of, size_of
from cranepilot.vision.inspection.code import Decoded, decode, legibility
from cranepilot.vision.inspection.cuts import (
    CELL_PX,
    LENGTH,
    STRIP_PX,
    STRIP_STRIDE_PX,
    Layout,
    Strip,
    Surroundings,
    rotation,
    standardised,
)
from cranepilot.vision.inspection.second_opinion import line_chances
from cranepilot.vision.presets import ReaderPreset, RecogniserPreset
from cranepilot.vision.runtime import Network, model_path, softmax

_LEAST_FIRST_SURENESS, _LEAST_SURENESS = 0.7, 0.85
_HOPELESS, _LEAST_LEGIBILITY = 0.55, 0.75
_PLAIN = 0.97  # a score that needs no second opinion
_OUR_WEIGHT, _THEIR_WEIGHT, _THEIR_FLOOR = 0.8, 0.4, 0.003
_MOST_SLANTED_ASPECT = 3.2  # a longer box holds a number that is tilted by under 15°
_STRIP_ZOOMS = ((0.9, 0.9), (1.1, 1.1), (0.94, 0.75), (1.0, 1.2))
# Shifts in pixels of a cell, and zooms. A misplaced cut should not decide what a character is.
_VIEWS = ((0, 0, 1.0), (0.8, 0.6, 0.94), (-0.8, -0.6, 0.94), (0.8, -0.6, 1.07), (-0.8, 0.6, 1.07))


@dataclass(frozen=True)
class Read:
    decoded: Decoded
    layout: Layout


class BoxReader:
    def __init__(self, models: Path | None, threads: int) -> None:
        self._spotter = Network(model_path("spotter", models), ReaderPreset, threads, "spotter")
        self._classifier = Network(model_path("characters", models), ReaderPreset, threads, "characters")
        self._recogniser = Network(model_path("recogniser", models), RecogniserPreset, threads)
        self._owners = frozenset(self._classifier.preset.owners)

    def read(self, image: Image, box_px: Floats) -> Read | None:
        """None if it holds nothing like a number."""
        surroundings, best = Surroundings.of(image, box_px), None
        for strips in _first_looks(box_px):
            for sureness, first in _spot(self._spotter, surroundings, strips):
                if sureness < _LEAST_FIRST_SURENESS:
                    break
                layout = _second_look(self._spotter, surroundings, first.strip)
                if not layout or not (decoded := self._decoded(surroundings, layout)):
                    continue
                if not best or decoded.legibility > best.decoded.legibility:
                    best = Read(decoded, layout)
                if best.decoded.confirmed:
                    return best
        return best

    def _decoded(self, surroundings: Surroundings, layout: Layout) -> Decoded | None:
        """Each step costs more than the last, and is taken only while the answer is open."""
        axes_px = layout.cell_axes_px(surroundings)

        def logs(views: Sequence[tuple[float, float, float]]) -> Floats:
            cells = [
                surroundings.cut(centre_px + axes_px @ (x, y), axes_px * zoom, CELL_PX)
                for x, y, zoom in views
                for centre_px in layout.centres_px
            ]
            return self._classifier(standardised(np.array(cells)))[0].reshape(len(views), LENGTH, -1)

        straight = logs(_VIEWS[:1])
        if legibility(softmax(straight[0], axis=1)) < _HOPELESS:
            return None
        ours = np.vstack([straight, logs(_VIEWS[1:])]).mean(axis=0)
        ours[layout.crowded, -1] = ours.max() + 30  # neither of the two counts as seen
        decoded = decode(softmax(ours, axis=1), self._owners)
        if not decoded.confirmed or decoded.score < _PLAIN:
            theirs = np.log(line_chances(self._recogniser, surroundings, layout, axes_px) + _THEIR_FLOOR)
            decoded = decode(softmax(_OUR_WEIGHT * ours + _THEIR_WEIGHT * theirs, axis=1), self._owners)
        return decoded if decoded.legibility >= _LEAST_LEGIBILITY else None


def _first_looks(box_px: Floats) -> Iterator[list[Strip]]:
    """Both ways along the box; then both ways along its diagonals, where a tilted number would lie."""
    width_px, height_px = size_px = np.maximum(size_of(box_px), 1)

    def strips(angles_rad: Sequence[float], extent_px: Floats) -> list[Strip]:
        turns = [rotation(angle_rad + back_rad) for angle_rad in angles_rad for back_rad in (0, np.pi)]
        return [
            Strip.around((centre_of(box_px) @ turn + [-extent_px / 2, extent_px / 2]).ravel(), turn) for turn in turns
        ]

    yield strips([0 if width_px >= height_px else np.pi / 2], np.sort(size_px)[::-1])
    if size_px.max() < _MOST_SLANTED_ASPECT * size_px.min():
        slope_rad = np.arctan2(height_px, width_px)
        yield strips([slope_rad, -slope_rad], np.array([0.92 * np.hypot(width_px, height_px), 0]))


def _second_look(spotter: Network[ReaderPreset], surroundings: Surroundings, level: Strip) -> Layout | None:
    """The median of several, since one look can miscount. None if the spotter sees no number there."""
    ((sureness, layout),) = _spot(spotter, surroundings, [level])
    if sureness < _LEAST_SURENESS:
        return None
    further = _spot(spotter, surroundings, [Strip(level.centre_px, level.axes_px * zoom) for zoom in _STRIP_ZOOMS])
    layouts = [layout, *(other for _, other in further)]
    centres_px = np.median([own.centres_px for own in layouts], axis=0)
    return Layout(centres_px, float(np.median([own.thickness_px for own in layouts])), layout.is_column)


def _spot(
    spotter: Network[ReaderPreset], surroundings: Surroundings, strips: Sequence[Strip]
) -> list[tuple[float, Layout]]:
    """For each strip, how sure the spotter is and what it found; the surest first."""
    cuts = [surroundings.cut(strip.centre_px, strip.axes_px, STRIP_PX) for strip in strips]
    maps, facts = spotter(standardised(np.array(cuts)))
    found = []
    for strip, shares, (log_thickness, column) in zip(strips, softmax(maps, axis=(2, 3)), facts, strict=True):
        places, sureness = _peaks(shares)
        centres_px = strip.to_image((places + 0.5) * STRIP_STRIDE_PX - 0.5)
        thickness_px = float(np.exp(log_thickness) * np.linalg.norm(strip.axes_px[:, 1]))
        found.append((sureness, Layout(centres_px, thickness_px, bool(column > 0))))
    return sorted(found, key=lambda pair: -pair[0])


def _peaks(shares: Floats) -> tuple[Floats, float]:
    """Each map's mean place near its peak, and the mean share of the maps that lies there."""
    rows, columns = np.unravel_index(shares.reshape(LENGTH, -1).argmax(axis=1), shares.shape[1:])
    down, right = np.mgrid[-1:2, -1:2].reshape(2, -1)
    padded = np.pad(shares, ((0, 0), (1, 1), (1, 1)))
    near = padded[np.arange(LENGTH)[:, None], rows[:, None] + down + 1, columns[:, None] + right + 1]
    shifts = near @ np.column_stack([right, down]) / near.sum(axis=1, keepdims=True)
    return np.column_stack([columns, rows]) + shifts, float(near.sum() / LENGTH)
