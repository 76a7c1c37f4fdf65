"""A folder of labelled images as a set of lockholes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cranepilot.core.errors import InputError
from cranepilot.vision.labels.finder import LabelFinder
from cranepilot.vision.labels.formats import MASK_LABEL
from cranepilot.vision.labels.model import HOLE_LABEL, LabelledImage
from cranepilot.vision.labels.splits import with_splits

_KIND_RANKS = {"box": 0, "rough": 1, "rim": 2}


def read_labelled(
    folder: Path, label: str | None = None, tell: Callable[[str], None] | None = None
) -> list[LabelledImage]:
    """Every image that has a label, each in a split. `label` picks the lockholes' class where there are several."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give a folder of labelled images")
    finder = LabelFinder(folder)
    if not (found := list(finder.read())):
        raise InputError(f"{folder}: no labelled images; expected Pascal VOC, YOLO, COCO or LabelMe files, or masks")
    classes = _lockhole_classes({hole.label.casefold() for image in found for hole in image.holes}, label, folder)
    found = [replace(image, holes=tuple(h for h in image.holes if h.label.casefold() in classes)) for image in found]
    # Where an image has both boxes and outlines, the outlines say more.
    found.sort(key=lambda image: min((_KIND_RANKS[hole.kind] for hole in image.holes), default=-1))
    images = with_splits(
        sorted({image.path: image for image in found}.values(), key=lambda image: image.path), folder, finder.files
    )
    if tell:
        splits, unlabelled = (
            [image.split for image in images],
            len({*finder.photographs} - {image.path for image in images}),
        )
        counts = ", ".join(f"{splits.count(split)} {split}" for split in ("train", "val", "test"))
        left_out = f"; {unlabelled} without a label left out" if unlabelled else ""
        tell(
            f"{folder}: {counts} images{left_out}; lockholes are {' and '.join(map(repr, sorted(classes))) or 'absent'}"
        )
    return images


def _lockhole_classes(classes: set[str], label: str | None, folder: Path) -> set[str]:
    """Masks number their classes and other formats name them, so a folder with both has one of each."""
    wanted = (label or HOLE_LABEL).casefold()
    numbered = {name for name in classes if name.startswith(MASK_LABEL)}
    groups = [group & {wanted} if len(group) > 1 else group for group in (numbered, classes - numbered) if group]
    if not all(groups) or (label and classes and wanted not in classes):
        names = ", ".join(map(repr, sorted(classes)))
        raise InputError(f"{folder}: its classes are {names}; name the lockholes' class with --label")
    return set().union(*groups)
