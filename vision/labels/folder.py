"""A folder of labelled images: finds each image's label in whatever format it has, and splits the set."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from cranepilot.core.errors import InputError
from cranepilot.core.files import read_text
from cranepilot.hal.cameras.files import IMAGE_SUFFIXES, files_under, image_size_px
from cranepilot.vision.labels import formats
from cranepilot.vision.labels.formats import MOST_LABEL_MB, blaming
from cranepilot.vision.labels.labelme import labelme_holes
from cranepilot.vision.labels.model import HOLE_LABEL, Hole, LabelledImage, Split

_SPLITS: dict[str, Split] = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= {"val": "val", "valid": "val", "validation": "val"}
_MASK_FOLDERS = {"mask", "masks", "segmentationclass"}
_KIND_RANKS = {"box": 0, "rough": 1, "rim": 2}


def read_labelled(folder: Path, label: str | None = None) -> list[LabelledImage]:
    """Every image that has a label, each in a split. `label` picks the lockholes' class where there are several."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give a folder of labelled images")
    manifest = folder / "truth.jsonl"
    files = files_under(folder)
    found = list(_manifest(manifest) if manifest.is_file() else _Labels(folder, files).read())
    if not found:
        raise InputError(f"{folder}: no labelled images; expected Pascal VOC, YOLO, COCO or LabelMe files, or masks")
    return _split(_one_label_each(_one_class(found, label, folder)), folder, files)


def _manifest(path: Path) -> Iterator[LabelledImage]:
    for number, line in enumerate(read_text(path, MOST_LABEL_MB).splitlines(), 1):
        if line.strip():
            with blaming(f"{path}, line {number}"):
                row = json.loads(line)
                holes = tuple(formats.manifest_holes(row, path.parent))
                yield LabelledImage(path.parent / row["image"], holes, path, _SPLITS.get(row.get("split")))


class _Labels:
    """Label files are matched to images by name, wherever in the folder each is kept."""

    def __init__(self, folder: Path, files: list[Path]) -> None:
        self._folder, self._files = folder, files
        self._images = defaultdict(list)
        for path in files:
            if path.suffix.lower() in IMAGE_SUFFIXES and not self._is_mask(path):
                self._images[path.stem].append(path)
        lists = [path for path in files if path.name in ("classes.txt", "obj.names")]
        self._class_names = [line.strip() for line in read_text(lists[0]).splitlines()] if lists else []

    def read(self) -> Iterator[LabelledImage]:
        for path in self._files:
            with blaming(path):
                for name, holes in self._holes_by_image(path).items():
                    image = self._image(name, path)
                    _check_inside(holes, image)
                    yield LabelledImage(image, tuple(holes), path)

    def _holes_by_image(self, path: Path) -> dict[str, list[Hole]]:
        suffix = path.suffix.lower()
        if suffix == ".xml":
            return {path.name: formats.voc_holes(path)}
        if suffix == ".txt" and path.stem in self._images:
            size_px = image_size_px(self._image(path.name, path))
            return {path.name: formats.yolo_holes(path, size_px, self._class_names)}
        if suffix == ".json":
            content = json.loads(read_text(path, MOST_LABEL_MB))
            if "annotations" in content:
                return formats.coco_holes(content, path)
            if "shapes" in content or path.stem in self._images:
                return {path.name: labelme_holes(content)}
        if suffix in IMAGE_SUFFIXES and self._is_mask(path):
            name = path.stem.removesuffix("_mask") + suffix
            if image_size_px(path) != image_size_px(self._image(name, path)):
                raise ValueError("the mask and its image differ in size")
            return {name: formats.mask_holes(path)}
        return {}

    def _is_mask(self, path: Path) -> bool:
        folders = {part.lower() for part in path.relative_to(self._folder).parent.parts}
        return path.stem.endswith("_mask") or bool(folders & _MASK_FOLDERS)

    def _image(self, name: str, source: Path) -> Path:
        """Of the images with that stem, the one whose path has most in common with the label's."""
        named = PureWindowsPath(name)
        candidates = self._images.get(named.stem)
        if not candidates:
            raise InputError(f"{source}: its image {named.stem!r} is not in {self._folder}; add it or remove the label")
        clues = {*source.parts, *named.parts, *re.split(r"[_.]", source.name)}
        shared = [(len(clues & set(path.parts)), path.parent == source.parent) for path in candidates]
        if shared.count(max(shared)) > 1:
            raise InputError(f"{source}: several images are named {named.stem!r}; give each its own name")
        return candidates[shared.index(max(shared))]


def _check_inside(holes: list[Hole], image: Path) -> None:
    size_px = image_size_px(image)
    for hole in holes:
        box_px = hole.box_px
        if (
            (box_px[:2] > size_px).any()
            or (box_px[2:] < -1).any()
            or (box_px[2:] - box_px[:2]).max() > 2 * max(size_px)
        ):
            raise ValueError(f"a shape lies outside {image.name}, which is {size_px[0]} × {size_px[1]}")


def _one_class(images: list[LabelledImage], label: str | None, folder: Path) -> list[LabelledImage]:
    labels = {hole.label for image in images for hole in image.holes}
    if label is None and len(labels) <= 1:
        return images
    wanted = (label or HOLE_LABEL).casefold()
    if wanted not in {name.casefold() for name in labels}:
        names = ", ".join(map(repr, sorted(labels)))
        raise InputError(f"{folder}: its classes are {names}; name the lockholes' class with --label")
    # Masks have no class of their own.
    keep = {wanted, HOLE_LABEL}
    return [replace(image, holes=tuple(h for h in image.holes if h.label.casefold() in keep)) for image in images]


def _one_label_each(images: list[LabelledImage]) -> list[LabelledImage]:
    """Where an image has both boxes and outlines, the outlines say more."""
    ranked = sorted(images, key=lambda image: min((_KIND_RANKS[hole.kind] for hole in image.holes), default=-1))
    return sorted({image.path: image for image in ranked}.values(), key=lambda image: image.path)


def _split(images: list[LabelledImage], folder: Path, files: list[Path]) -> list[LabelledImage]:
    listed = {
        PureWindowsPath(line.strip()).name: _SPLITS[path.stem]
        for path in files
        if path.suffix == ".txt" and path.stem in _SPLITS
        for line in read_text(path, MOST_LABEL_MB).splitlines()
    }

    def given(image: LabelledImage) -> Split | None:
        places = [*image.path.relative_to(folder).parent.parts, *image.source.relative_to(folder).parent.parts]
        if image.source.suffix == ".json" and image.source.stem != image.path.stem:  # COCO's instances_val2017.json
            places += re.split(r"[_.-]", image.source.stem)
        named = [_SPLITS.get(place.lower().rstrip("0123456789")) for place in places]
        return next(filter(None, [image.split, listed.get(image.path.stem), listed.get(image.path.name), *named]), None)

    images = [replace(image, split=given(image)) for image in images]
    # Ordered by a hash of the name, so that adding images moves few others to another split.
    loose = sorted(
        (image for image in images if not image.split), key=lambda image: zlib.crc32(image.path.name.encode())
    )
    drawn: dict[Path, Split] = {
        image.path: "train" if rank < 0.7 * len(loose) - 1e-9 else "val" if rank < 0.9 * len(loose) - 1e-9 else "test"
        for rank, image in enumerate(loose)
    }
    return [replace(image, split=image.split or drawn[image.path]) for image in images]
