"""A folder of labelled images as a set of lockholes, numbers, damage or tankers."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cranepilot.core.errors import InputError
from cranepilot.vision.labels.finder import LabelFinder
from cranepilot.vision.labels.formats import MASK_LABEL
from cranepilot.vision.labels.model import HOLE_LABEL, NUMBER_LABEL, LabelledImage, Shape, name_key
from cranepilot.vision.labels.splits import with_splits
from cranepilot.vision.presets import DetectorJob

_SOUGHT = {"detector": "lockholes", "number": "numbers", "damage": "kinds of damage", "tanker": "parts of a hook-up"}
_KIND_RANKS = {"box": 0, "rough": 1, "rim": 2}


def read_labelled(
    folder: Path, label: str | None = None, tell: Callable[[str], None] | None = None, job: DetectorJob = "detector"
) -> list[LabelledImage]:
    """Every image that has a label, each in a split. `label` picks the one class to learn, where there are several."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give a folder of labelled images")
    finder = LabelFinder(folder)
    if not (found := list(finder.read(job))):
        raise InputError(f"{folder}: no labelled images; expected Pascal VOC, YOLO, COCO or LabelMe files, or masks")
    present = {name_key(shape.label) for image in found for shape in image.shapes}
    classes = _classes(present, label, folder, job)
    found = [replace(image, shapes=_kept(image.shapes, classes, job)) for image in found]
    # Where an image has both boxes and outlines, the outlines say more.
    found.sort(key=lambda image: min((_KIND_RANKS[shape.kind] for shape in image.shapes), default=-1))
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
        names = (", " if len(classes) > 3 else " and ").join(map(repr, sorted(classes))) or "absent"
        others = ", ".join(map(repr, sorted(present - classes)))  # among which a misspelt name would hide
        tell(f"{folder}: {counts} images{left_out}; {_SOUGHT[job]} are {names}" + f", and not {others}" * bool(others))
    return images


def _kept(shapes: tuple[Shape, ...], classes: set[str], job: DetectorJob) -> tuple[Shape, ...]:
    return tuple(
        replace(shape, label=NUMBER_LABEL if job == "number" else name_key(shape.label))
        for shape in shapes
        if name_key(shape.label) in classes
    )


def _classes(classes: set[str], label: str | None, folder: Path, job: DetectorJob) -> set[str]:
    """Masks number their classes and other formats name them, so a folder with both has one of each."""
    if job != "detector":
        classes = classes - {HOLE_LABEL}
    if job in ("damage", "tanker") and not label:
        return classes
    wanted = name_key(label or (HOLE_LABEL if job == "detector" else NUMBER_LABEL))
    numbered = {name for name in classes if name.startswith(MASK_LABEL)}
    groups = [group & {wanted} if len(group) > 1 else group for group in (numbered, classes - numbered) if group]
    if not all(groups) or (label and classes and wanted not in classes):
        names = ", ".join(map(repr, sorted(classes)))
        raise InputError(f"{folder}: its classes are {names}; name the class of the {_SOUGHT[job]} with --label")
    return set().union(*groups)
