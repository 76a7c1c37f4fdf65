"""Which images are for training, validation and testing."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from cranepilot.core.files import read_text
from cranepilot.vision.labels.formats import MOST_LABEL_MB
from cranepilot.vision.labels.model import LabelledImage, Split, name_key

_SPLITS: dict[str, Split] = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= {"val": "val", "valid": "val", "validation": "val"}


def split_named(name: str) -> Split | None:
    """Also as in COCO's `val2017` and CVAT's `obj_Validation_data`."""
    return _SPLITS.get(name.lower().removeprefix("obj_").removesuffix("_data").rstrip("0123456789"))


def with_splits(images: list[LabelledImage], folder: Path, files: Iterable[Path]) -> list[LabelledImage]:
    """The split that a label, a folder's name or a list gives; and 7:2:1 for the images that are left."""
    listed = {
        name_key(PureWindowsPath(line.strip()).name): split
        for path in files
        if path.suffix.lower() == ".txt" and (split := split_named(path.stem))
        for line in read_text(path, MOST_LABEL_MB).splitlines()
    }

    def given(image: LabelledImage) -> Split | None:
        paths = (path for path in (image.path, image.source) if path.is_relative_to(folder))
        places = [part for path in paths for part in path.relative_to(folder).parent.parts]
        stem, name = name_key(image.path.stem), name_key(image.path.name)
        if image.source.suffix.lower() == ".json" and name_key(image.source.stem) != stem:  # instances_val2017.json
            places += re.split(r"[_.-]", image.source.stem)
        clues = [image.split, *map(split_named, places), listed.get(stem), listed.get(name)]
        return next(filter(None, clues), None)

    images = [replace(image, split=given(image)) for image in images]
    # Ordered by a hash of the name, so that adding images moves few others to another split.
    loose = sorted(
        (image.path for image in images if not image.split), key=lambda path: zlib.crc32(bytes(Path(path.name)))
    )
    drawn: dict[Path, Split] = {
        path: "train" if 10 * rank < 7 * len(loose) else "val" if 10 * rank < 9 * len(loose) else "test"
        for rank, path in enumerate(loose)
    }
    return [replace(image, split=image.split or drawn[image.path]) for image in images]
