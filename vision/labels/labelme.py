"""LabelMe's JSON, one file beside each image. It is also what `synth` and `prelabel` write."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cranepilot.core.files import replacing
from cranepilot.vision.boxes import bounds
from cranepilot.vision.labels.formats import Marks, outlined_shape
from cranepilot.vision.labels.model import HOLE_LABEL, Shape, boxed_shape

_INBOARD_LABEL = "inboard"
_INBOARD_LINE_PX = 20


def labelme_marks(content: dict[str, Any]) -> Marks:
    lines = {
        shape["group_id"]: np.diff(np.array(shape["points"], dtype=float).reshape(-1, 2), axis=0)[0]
        for shape in content["shapes"]
        if shape["label"] == _INBOARD_LABEL and shape.get("group_id") is not None
    }
    outlined = {
        shape["label"] for shape in content["shapes"] if shape.get("shape_type") in (None, "polygon", "rectangle")
    }
    holes = []
    for shape in content["shapes"]:
        if shape["label"] == _INBOARD_LABEL:
            continue
        points, kind = np.array(shape["points"], dtype=float).reshape(-1, 2), shape.get("shape_type") or "polygon"
        if kind == "rectangle":
            hole = boxed_shape(*bounds(points).tolist(), label=shape["label"])  # type: ignore[misc]
        elif kind == "polygon":
            hole = outlined_shape(points, shape["label"])
        elif outlined and shape["label"] not in {*outlined, HOLE_LABEL}:  # a mark of something else
            continue
        else:
            raise ValueError(f"{shape['label']!r} is a {kind}, and only polygons and rectangles can be used")
        line = lines.get(shape.get("group_id"))
        inboard = line / np.linalg.norm(line) if line is not None and 0 < np.linalg.norm(line) < np.inf else None
        holes.append(replace(hole, inboard=inboard, difficult=bool((shape.get("flags") or {}).get("difficult"))))
    return Marks(holes, (content.get("imageWidth"), content.get("imageHeight")))


def write_labelme(image: Path, size_px: tuple[int, int], holes: Iterable[Shape], description: str, **more: Any) -> None:
    """LabelMe keeps the fields in `more` when it saves the file again."""

    def shape(label: str, kind: str, points_px: Any, group: int, **flags: bool) -> dict[str, Any]:
        # LabelMe measures from the top-left pixel's corner.
        points = (np.asarray(points_px, dtype=float) + 0.5).round(3).tolist()
        return {"label": label, "points": points, "group_id": group, "shape_type": kind, "flags": flags}

    shapes = []
    for group, hole in enumerate(holes):
        shapes.append(shape(hole.label, "polygon", hole.outline_px, group, difficult=hole.difficult))
        if hole.inboard is not None:
            start_px = hole.outline_px.mean(axis=0)
            shapes.append(shape(_INBOARD_LABEL, "line", [start_px, start_px + _INBOARD_LINE_PX * hole.inboard], group))
    content: dict[str, Any] = {
        "version": "5.4.1",
        "flags": {},
        "description": description,
        "shapes": shapes,
        "imagePath": image.name,
        "imageData": None,
        "imageWidth": size_px[0],
        "imageHeight": size_px[1],
        **more,
    }
    with replacing(image.with_suffix(".json")) as scratch:
        scratch.write_text(json.dumps(content), encoding="utf-8")
