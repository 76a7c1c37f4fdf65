"""Readers for Pascal VOC, YOLO, COCO, mask images and `truth.jsonl`. Each raises plain errors: see `blaming`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np

from cranepilot.core.container import HOLE_SPACING_ACROSS_M, aperture_outline_m
from cranepilot.core.errors import InputError
from cranepilot.core.files import read_bytes, read_text, replacing
from cranepilot.hal.cameras.files import read_image
from cranepilot.vision.labels.model import Hole, boxed_hole

MOST_LABEL_MB = 500
_SMALLEST_MASK_PX2 = 20


@contextmanager
def blaming(place: Path | str) -> Iterator[None]:
    """Turn whatever a broken label raises into one message that names it."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{place}: broken label: {error} is missing; correct it or label the image again") from error
    except (ValueError, TypeError, IndexError, AttributeError, ElementTree.ParseError) as error:
        raise InputError(f"{place}: broken label: {error}; correct it or label the image again") from error


def voc_holes(path: Path) -> list[Hole]:
    holes = []
    for entry in ElementTree.fromstring(read_bytes(path, MOST_LABEL_MB)).findall("object"):
        edges = {edge.tag: float(edge.text or "") for edge in entry.findall("bndbox/*")}
        name, difficult = entry.findtext("name", "").strip(), entry.findtext("difficult", "0").strip() == "1"
        holes.append(boxed_hole(edges["xmin"], edges["ymin"], edges["xmax"], edges["ymax"], name, difficult))
    return holes


def yolo_holes(path: Path, size_px: tuple[int, int], class_names: list[str]) -> list[Hole]:
    holes = []
    for number, line in enumerate(read_text(path, MOST_LABEL_MB).splitlines(), 1):
        if not (fields := line.split()):
            continue
        with blaming(f"{path}, line {number}"):
            index, shares = int(float(fields[0])), np.array(fields[1:], dtype=float)
            if len(shares) < 4 or len(shares) % 2 or not np.all((shares > -0.1) & (shares < 1.1)):
                raise ValueError("expected a class, then x, y, width and height as shares of the image from 0 to 1")
            label, points_px = (
                class_names[index] if index < len(class_names) else str(index),
                shares.reshape(-1, 2) * size_px,
            )
            if len(points_px) > 2:
                holes.append(Hole(points_px - 0.5, label=label))
            else:
                (x, y), (width, height) = points_px
                holes.append(boxed_hole(x - width / 2, y - height / 2, x + width / 2, y + height / 2, label))
    return holes


def coco_holes(content: dict[str, Any], path: Path) -> dict[str, list[Hole]]:
    """Holes by the image's file name."""
    labels = {category["id"]: category["name"] for category in content["categories"]}
    by_image = defaultdict(list)
    for number, entry in enumerate(content["annotations"], 1):
        with blaming(f"{path}, annotation {entry.get('id', number)}"):
            label, outlines, crowd = labels[entry["category_id"]], entry.get("segmentation"), bool(entry.get("iscrowd"))
            # Some exporters write each box again as a four-cornered outline.
            if isinstance(outlines, list) and len(outlines) == 1 and len(outlines[0]) > 10:
                hole = Hole(np.array(outlines[0], dtype=float).reshape(-1, 2) - 0.5, difficult=crowd, label=label)
            else:
                x, y, width, height = map(float, entry["bbox"])
                hole = boxed_hole(x, y, x + width, y + height, label, crowd)
            by_image[entry["image_id"]].append(hole)
    found = {image["file_name"]: by_image.pop(image["id"], []) for image in content["images"]}
    if by_image:
        raise ValueError(f"an annotation is for image {next(iter(by_image))!r}, which the file does not list")
    return found


def mask_holes(path: Path) -> list[Hole]:
    """Each patch of the mask that is not black. Half its brightest level divides them, which suits 0/1 and JPEG."""
    levels = read_image(path).max(axis=2)
    outlines, _ = cv2.findContours(
        (levels > levels.max() / 2).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return [Hole(outline[:, 0].astype(float)) for outline in outlines if cv2.contourArea(outline) >= _SMALLEST_MASK_PX2]


def manifest_holes(row: dict[str, Any], folder: Path) -> list[Hole]:
    """A row of `truth.jsonl` has a `mask`, or the centres of one end's two holes as `holes_px`, or no lockhole."""
    if "mask" in row:
        return mask_holes(folder / row["mask"])
    if not row.get("holes_px"):
        return []
    first, second = np.array(row["holes_px"], dtype=float)
    across = (second - first) / HOLE_SPACING_ACROSS_M
    rim_px = aperture_outline_m() @ np.array([[across[1], -across[0]], across])
    return [Hole(centre + rim_px, "rough") for centre in (first, second)]


def write_voc(image: Path, size_px: tuple[int, int], holes: Iterable[Hole], description: str) -> None:
    def add(parent: ElementTree.Element, tag: str, **texts: object) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag)
        for name, text in texts.items():
            ElementTree.SubElement(element, name).text = str(text)
        return element

    root = ElementTree.Element("annotation")
    ElementTree.SubElement(root, "filename").text = image.name
    add(root, "source", database=description)
    add(root, "size", width=size_px[0], height=size_px[1], depth=3)
    for hole in holes:
        edges = dict(zip(("xmin", "ymin", "xmax", "ymax"), (round(edge + 0.5) for edge in hole.box_px), strict=True))
        add(add(root, "object", name=hole.label, difficult=int(hole.difficult)), "bndbox", **edges)
    ElementTree.indent(root)
    with replacing(image.with_suffix(".xml")) as scratch:
        ElementTree.ElementTree(root).write(scratch, encoding="utf-8")
