"""Matches label files, in whatever format, to their images, wherever in a folder each is kept."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from cranepilot.core.errors import InputError
from cranepilot.core.files import named_in, read_text
from cranepilot.hal.cameras.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, files_under, image_size_px, pictures_among
from cranepilot.vision.labels import formats
from cranepilot.vision.labels.formats import MOST_LABEL_MB, Marks, blaming
from cranepilot.vision.labels.labelme import labelme_marks
from cranepilot.vision.labels.model import LabelledImage, name_key
from cranepilot.vision.labels.splits import split_named
from cranepilot.vision.presets import DetectorJob

_MASK_FOLDERS = {"mask", "masks", "segmentationclass"}
_MASK_ENDING = re.compile("_mask$", re.IGNORECASE)
_CLASS_LISTS = ("classes.txt", "obj.names", "data.yaml", "data.yml", "dataset.yaml", "dataset.yml")


class LabelFinder:
    def __init__(self, folder: Path) -> None:
        self._folder, self.files = folder, files_under(folder)
        # Pascal VOC keeps pictures of its masks in further folders whose names begin alike.
        self.photographs = [
            path
            for path in pictures_among(self.files)
            if not self._is_mask(path)
            and not any(re.match("segmentation(class|object)", name) for name in self._folders(path))
        ]
        self._by_stem = defaultdict(list)
        for path in self.photographs:
            if path.suffix.lower() not in VIDEO_SUFFIXES:
                self._by_stem[name_key(path.stem)].append(path)
        lists = (path for path in self.files if path.name.lower() in _CLASS_LISTS)
        self._class_names = {path: formats.class_names(path) for path in lists}

    def read(self, job: DetectorJob = "detector") -> Iterator[LabelledImage]:
        for path in self.files:
            if path.name.lower() == "truth.jsonl" and path.parent == self._folder:
                yield from _manifest(path, job)
                return
        for path in self.files:
            with blaming(path):
                for name, marks in self._marks_by_image(path).items():
                    image = self._image(name, path)
                    marks.check_fit(image.name, image_size_px(image))
                    yield LabelledImage(image, tuple(marks.shapes), path)

    def _marks_by_image(self, path: Path) -> dict[str, Marks]:
        suffix, has_image = path.suffix.lower(), name_key(path.stem) in self._by_stem
        if suffix == ".xml":
            return {path.name: formats.voc_marks(path)}
        if suffix == ".txt" and path not in self._class_names and (has_image or "labels" in self._folders(path)):
            nearest = max(self._class_names, key=lambda other: _nearness(other, path), default=None)
            size_px = image_size_px(self._image(path.name, path))
            return {path.name: formats.yolo_marks(path, size_px, self._class_names[nearest] if nearest else {})}
        if suffix == ".json":
            content = json.loads(read_text(path, MOST_LABEL_MB))
            if "annotations" in content:
                return formats.coco_marks(content, path)
            if "shapes" in content or has_image:
                return {path.name: labelme_marks(content)}
        if suffix in IMAGE_SUFFIXES and self._is_mask(path):
            return {_MASK_ENDING.sub("", path.stem) + suffix: formats.mask_marks(path)}
        return {}

    def _folders(self, path: Path) -> set[str]:
        return {part.lower() for part in path.relative_to(self._folder).parent.parts}

    def _is_mask(self, path: Path) -> bool:
        return bool(_MASK_ENDING.search(path.stem) or self._folders(path) & _MASK_FOLDERS)

    def _image(self, name: str, source: Path) -> Path:
        """Of the images with that stem, the one whose folders have most in common with the label's."""
        named = PureWindowsPath(name)
        if not (candidates := self._by_stem.get(name_key(named.stem))):
            raise InputError(f"{source}: its image {named.stem!r} is not in {self._folder}; add it or remove the label")
        candidates = [path for path in candidates if path.stem == named.stem] or candidates
        clues = {*source.parent.parts, *named.parent.parts, *re.split(r"[_.]", source.name)}
        shared = [
            (len(clues & set(path.parent.parts)), path.parent == source.parent, path.name == named.name)
            for path in candidates
        ]
        if shared.count(max(shared)) > 1:
            raise InputError(f"{source}: several images are named {named.stem!r}; give each its own name")
        return candidates[shared.index(max(shared))]


def _nearness(class_list: Path, label: Path) -> tuple[bool, int]:
    """A list in the label's own folder or the closest one above it; else the one that shares most of its path."""
    return label.is_relative_to(class_list.parent), len(set(class_list.parents) & set(label.parents))


def _manifest(path: Path, job: DetectorJob) -> Iterator[LabelledImage]:
    for number, line in enumerate(read_text(path, MOST_LABEL_MB).splitlines(), 1):
        if line.strip():
            with blaming(f"{path}, line {number}"):
                row = json.loads(line)
                shapes = tuple(formats.manifest_shapes(row, path.parent, job))
                image = named_in(path.parent, row["image"])
                yield LabelledImage(image, shapes, path, split_named(row.get("split") or ""))
