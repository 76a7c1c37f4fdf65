"""Readers for Pascal VOC, YOLO, COCO, mask images and `truth.jsonl`. Each raises plain errors: see `blaming`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import yaml

from cranepilot.core.arrays import Floats
from cranepilot.core.container import HOLE_SPACING_ACROSS_M, aperture_outline_m
from cranepilot.core.errors import InputError
from cranepilot.core.files import TOO_DEEP, named_in, read_bytes, read_text, replacing
from cranepilot.hal.cameras.files import read_image, read_values
from cranepilot.vision.boxes import size_of
from cranepilot.vision.labels.model import NUMBER_LABEL, Marking, Shape, boxed_shape
from cranepilot.vision.presets import DetectorJob

MOST_LABEL_MB = 500
_MOST_MB_FOR_ONE_IMAGE = 10
MASK_LABEL = "mask-"
_SMALLEST_MASK_PX2 = 20
_MOST_MASK_CLASSES = 12
_FEWEST_RIM_POINTS = 6


@contextmanager
def blaming(place: Path | str) -> Iterator[None]:
    """Turn whatever a broken label raises into one message that names it."""
    try:
        with np.errstate(all="ignore"):  # `Shape` refuses what overflows
            yield
    except RecursionError as error:
        raise InputError(f"{place}: {TOO_DEEP}") from error
    except KeyError as error:
        raise InputError(f"{place}: broken label: {error} is missing; correct it or label the image again") from error
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        ElementTree.ParseError,
        yaml.YAMLError,
    ) as error:
        raise InputError(
            f"{place}: broken label: {' '.join(str(error).split())}; correct it or label the image again"
        ) from error


@dataclass(frozen=True)
class Marks:
    """What a label file says about one image."""

    shapes: list[Shape]
    size_px: tuple[object, object] = (None, None)  # as the label states it, if it does

    def check_fit(self, name: str, size_px: tuple[int, int]) -> None:
        stated, actual = (
            [int(float(str(side or 0))) for side in self.size_px],
            f"{name}, which is {size_px[0]} × {size_px[1]}",
        )
        if all(stated) and stated != [*size_px]:
            raise ValueError(f"it is for an image of {stated[0]} × {stated[1]}, not for {actual}")
        for box_px in (shape.box_px for shape in self.shapes):
            if (box_px[:2] > size_px).any() or (box_px[2:] < -1).any() or size_of(box_px).max() > 2 * max(size_px):
                raise ValueError(f"a shape lies outside {actual}")


def outlined_shape(points_px: Floats, label: str, difficult: bool = False) -> Shape:
    """Exporters also write plain and turned boxes as outlines, and those must not teach the U-Net a rim."""
    return Shape(points_px - 0.5, "rim" if len(points_px) >= _FEWEST_RIM_POINTS else "box", None, difficult, label)


def voc_marks(path: Path) -> Marks:
    root = ElementTree.fromstring(read_bytes(path, _MOST_MB_FOR_ONE_IMAGE))
    if root.tag != "annotation":
        raise InputError(f"{path}: not Pascal VOC; export the labels as VOC, YOLO or COCO, or move this file away")
    shapes = []
    for entry in root.findall("object"):
        edges = {edge.tag: float(edge.text or "") for edge in entry.findall("bndbox/*")}
        name, difficult = entry.findtext("name", "").strip(), entry.findtext("difficult", "0").strip() == "1"
        shapes.append(boxed_shape(edges["xmin"], edges["ymin"], edges["xmax"], edges["ymax"], name, difficult))
    return Marks(shapes, (root.findtext("size/width"), root.findtext("size/height")))


def class_names(path: Path) -> dict[int, str]:
    """YOLO's classes: one name a line, or the `names` of a data.yaml."""
    with blaming(path):
        text = read_text(path)
        names = yaml.safe_load(text)["names"] if path.suffix.lower() in (".yaml", ".yml") else text.splitlines()
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(index): str(name).strip() for index, name in numbered}


def yolo_marks(path: Path, size_px: tuple[int, int], names: dict[int, str]) -> Marks:
    shapes = []
    for number, line in enumerate(read_text(path, _MOST_MB_FOR_ONE_IMAGE).splitlines(), 1):
        if not (fields := line.split()):
            continue
        with blaming(f"{path}, line {number}"):
            index, shares = int(float(fields[0])), np.array(fields[1:], dtype=float)
            if len(shares) < 4 or len(shares) % 2 or not np.all((shares > -0.1) & (shares < 1.1)):
                raise ValueError("expected a class, then x, y, width and height as shares of the image from 0 to 1")
            label, points_px = names.get(index, str(index)), shares.reshape(-1, 2) * size_px
            if len(points_px) > 3:
                shapes.append(outlined_shape(points_px, label))
            else:
                (x, y), (width, height), *_keypoint = points_px
                shapes.append(boxed_shape(x - width / 2, y - height / 2, x + width / 2, y + height / 2, label))
    return Marks(shapes)


def coco_marks(content: dict[str, Any], path: Path) -> dict[str, Marks]:
    """By the image's file name."""
    labels = {category["id"]: category["name"] for category in content["categories"]}
    by_image = defaultdict(list)
    for number, entry in enumerate(content["annotations"], 1):
        with blaming(f"{path}, annotation {entry.get('id', number)}"):
            label, outlines = labels[entry["category_id"]], entry.get("segmentation")
            crowd = bool(float(entry.get("iscrowd") or 0))  # some exporters write "0"
            if isinstance(outlines, list) and len(outlines) == 1 and len(outlines[0]) >= 2 * _FEWEST_RIM_POINTS:
                shape = outlined_shape(np.array(outlines[0], dtype=float).reshape(-1, 2), label, crowd)
            else:
                x, y, width, height = map(float, entry["bbox"])
                shape = boxed_shape(x, y, x + width, y + height, label, crowd)
            by_image[entry["image_id"]].append(shape)
    found = {
        image["file_name"]: Marks(by_image.pop(image["id"], []), (image.get("width"), image.get("height")))
        for image in content["images"]
    }
    if by_image:
        raise ValueError(f"an annotation is for image {next(iter(by_image))!r}, which the file does not list")
    return found


def mask_marks(path: Path) -> Marks:
    """Each patch that is not 0, in a class for each value. Many values mean soft edges or JPEG, and one class."""
    values = read_values(path)
    present = np.unique(values[values > 0]).tolist()
    if len(present) > _MOST_MASK_CLASSES:
        levels = read_image(path).max(axis=2)
        classes = {255: levels > levels.max() / 2}
    else:
        classes = {value: values == value for value in present}
    shapes = [
        Shape(outline[:, 0].astype(float), label=f"{MASK_LABEL}{value}")
        for value, inside in classes.items()
        for outline in cv2.findContours(inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if cv2.contourArea(outline) >= _SMALLEST_MASK_PX2
    ]
    return Marks(shapes, (values.shape[1], values.shape[0]))


def manifest_shapes(row: dict[str, Any], folder: Path, job: DetectorJob) -> list[Shape]:
    """A row of `truth.jsonl` has `damage`, a number's `box_px`, a `mask`, one end's two `holes_px`, or nothing."""
    if job != "detector":
        boxes = row.get("damage", []) if job == "damage" else [row | {"label": NUMBER_LABEL}] * ("box_px" in row)
        edges = np.array([box["box_px"] for box in boxes], dtype=float) + 0.5
        shapes = [
            boxed_shape(x0, y0, x1, y1, str(box["label"])) for box, (x0, y0, x1, y1) in zip(boxes, edges, strict=True)
        ]
        if job == "number" and "characters_px" in row:
            marking = Marking(row["number"], np.array(row["characters_px"], dtype=float), bool(row.get("invented")))
            return [replace(shape, marking=marking) for shape in shapes]
        return shapes
    if "mask" in row:
        return mask_marks(named_in(folder, row["mask"])).shapes
    if not row.get("holes_px"):
        return []
    first, second = np.array(row["holes_px"], dtype=float)
    across = (second - first) / HOLE_SPACING_ACROSS_M
    rim_px = aperture_outline_m() @ np.array([[across[1], -across[0]], across])
    return [Shape(centre + rim_px, "rough") for centre in (first, second)]


def write_voc(image: Path, size_px: tuple[int, int], shapes: Iterable[Shape], description: str) -> None:
    def add(parent: ElementTree.Element, tag: str, **texts: object) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag)
        for name, text in texts.items():
            ElementTree.SubElement(element, name).text = str(text)
        return element

    root = ElementTree.Element("annotation")
    ElementTree.SubElement(root, "filename").text = image.name.encode(errors="replace").decode()
    add(root, "source", database=description)
    add(root, "size", width=size_px[0], height=size_px[1], depth=3)
    for shape in shapes:
        edges = dict(zip(("xmin", "ymin", "xmax", "ymax"), (round(edge + 0.5) for edge in shape.box_px), strict=True))
        add(add(root, "object", name=shape.label, difficult=int(shape.difficult)), "bndbox", **edges)
    ElementTree.indent(root)
    with replacing(image.with_suffix(".xml")) as scratch:
        ElementTree.ElementTree(root).write(scratch, encoding="utf-8")
