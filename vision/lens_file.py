"""Lens files: ROS camera_info YAML both ways, and OpenCV's FileStorage to read."""

from pathlib import Path
from typing import Annotated, Literal, Self

import cv2
import numpy as np
import yaml
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.core.files import read_text, replacing
from cranepilot.core.settings import validate
from cranepilot.vision.lens import Lens

_COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8,), "equidistant": (4,), "fisheye": (4,)}
_OPENCV_MATRIX = ("camera_matrix", "cameraMatrix", "K", "mtx")
_OPENCV_DISTORTION = ("distortion_coefficients", "dist_coeffs", "distCoeffs", "dist_coeff", "D", "dist")
_OPENCV_SIZE = ("cameraResolution", "image_size", "imageSize")
_MOST_SKEW = 0.002  # of the focal length: under a pixel at the picture's edge
_LEAST_FOCAL = 0.05  # of the width


class _Numbers(BaseModel):
    data: list[FiniteFloat]


class _CameraInfo(BaseModel):
    image_width: Annotated[int, Field(gt=0, le=16384)]
    image_height: Annotated[int, Field(gt=0, le=16384)]
    camera_matrix: _Numbers
    distortion_model: Literal["plumb_bob", "rational_polynomial", "equidistant", "fisheye"]
    distortion_coefficients: _Numbers

    @model_validator(mode="after")
    def _is_a_lens(self) -> Self:
        matrix = self.camera_matrix.data
        if len(matrix) != 9 or min(matrix[0], matrix[4]) <= 0 or matrix[6:] != [0, 0, 1]:
            raise ValueError("camera_matrix: data should be [fx, 0, cx, 0, fy, cy, 0, 0, 1] with fx and fy above 0")
        fx, skew, cx, _, fy, cy = matrix[:6]
        if min(fx, fy) < _LEAST_FOCAL * self.image_width:
            raise ValueError(f"camera_matrix: a focal length of {min(fx, fy):g} is too short; give it in pixels")
        if not (0 < cx < self.image_width and 0 < cy < self.image_height):
            raise ValueError("camera_matrix: cx, cy lies outside the picture; check image_width and image_height")
        if abs(skew) > _MOST_SKEW * fx:
            raise ValueError("camera_matrix: its second number is a skew; calibrate again with that held at 0")
        counts = _COEFFICIENT_COUNTS[self.distortion_model]
        if len(self.distortion_coefficients.data) not in counts:
            raise ValueError(f"distortion_coefficients: {self.distortion_model} takes {counts[-1]} numbers")
        return self


def read_lens(path: Path) -> Lens:
    text = read_text(path)
    if "opencv-matrix" in text or text.lstrip().startswith("%YAML:"):
        content: object = _opencv_content(text, path)
    else:
        try:
            content = yaml.safe_load(text)
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    info = validate(_CameraInfo, content, path)
    coefficients = info.distortion_coefficients.data
    return Lens(
        (info.image_width, info.image_height),
        np.reshape(info.camera_matrix.data, (3, 3)),
        np.pad(coefficients, (0, 8 - len(coefficients))),
        fisheye=info.distortion_model in ("equidistant", "fisheye"),
    )


def write_lens(path: Path, lens: Lens, remark: str, rectified: tuple[Floats, Floats] | None = None) -> None:
    """`rectified` is a stereo camera's rectification and projection, which only other programs use."""
    model = "equidistant" if lens.fisheye else "rational_polynomial" if lens.distortion[5:].any() else "plumb_bob"
    rectification, projection = rectified or (np.eye(3), lens.matrix @ np.eye(3, 4))
    content = {
        "image_width": lens.size_px[0],
        "image_height": lens.size_px[1],
        "camera_name": path.stem,
        "camera_matrix": matrix_keys(lens.matrix),
        "distortion_model": model,
        "distortion_coefficients": matrix_keys(lens.distortion[None, : _COEFFICIENT_COUNTS[model][-1]]),
        "rectification_matrix": matrix_keys(rectification),
        "projection_matrix": matrix_keys(projection),
    }
    write_yaml(path, content, remark)


def write_yaml(path: Path, content: dict[str, object], remark: str) -> None:
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True, width=200)
    with replacing(path) as scratch:
        scratch.write_text(f"# {remark}\n{text}", "utf-8")


def matrix_keys(matrix: Floats) -> dict[str, object]:
    rows, columns = matrix.shape
    return {"rows": rows, "cols": columns, "data": [float(f"{number:.10g}") for number in matrix.flat]}


def _opencv_content(text: str, path: Path) -> dict[str, object]:
    """YAML, XML or JSON, under the names that OpenCV's samples use, in camera_info's terms."""
    try:
        storage = cv2.FileStorage(
            "\n".join(text.lstrip().splitlines()), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY
        )
        matrix, distortion, size, width, height, fisheye = (
            _numbers(storage, names)
            for names in (
                _OPENCV_MATRIX,
                _OPENCV_DISTORTION,
                _OPENCV_SIZE,
                ("image_width",),
                ("image_height",),
                ("fisheye_model",),
            )
        )
        model = storage.getNode("distortion_model").string()
    except (cv2.error, SystemError, ValueError) as error:
        raise InputError(f"{path}: OpenCV cannot read it; save it again with cv::FileStorage") from error
    if any(distortion[8:]):
        raise InputError(f"{path}: distortion_coefficients: it has prism or tilt terms; calibrate again without them")
    distortion = distortion[:8]
    # Four numbers may be a fisheye's or a plumb bob's, so then the file must say which.
    if not model and (fisheye or len(distortion) != 4):
        model = "equidistant" if any(fisheye) else "rational_polynomial" if len(distortion) == 8 else "plumb_bob"
    if not model:
        raise InputError(f"{path}: distortion_model: missing; with four numbers, add it as plumb_bob or equidistant")
    content: dict[str, object] = dict(zip(("image_width", "image_height"), width + height or size, strict=False))
    found = {"camera_matrix": matrix, "distortion_coefficients": distortion}
    return content | {"distortion_model": model} | {key: {"data": data} for key, data in found.items() if data}


def _numbers(storage: cv2.FileStorage, names: tuple[str, ...]) -> list[float]:
    for node in map(storage.getNode, names):
        if not node.empty():
            values = node.getNode("data") if node.isMap() else node
            items = map(values.at, range(values.size())) if values.isSeq() else [values]
            # Asked for a number, a node of any other kind gives the largest float.
            return [item.real() if item.isReal() or item.isInt() else float(item.string()) for item in items]
    return []
