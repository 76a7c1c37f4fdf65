"""Lens files: ROS camera_info YAML both ways, and OpenCV's FileStorage to read."""

from pathlib import Path
from typing import Annotated, Literal, Self

import cv2
import numpy as np
import yaml
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, model_validator

from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.core.files import read_text, replacing
from cranepilot.core.settings import validate
from cranepilot.vision.lens import Lens

_WRITTEN_COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
_FISHEYES = ("equidistant", "fisheye")
_OPENCV_MATRIX = ("camera_matrix", "cameraMatrix", "K", "mtx")
_OPENCV_DISTORTION = ("distortion_coefficients", "dist_coeffs", "distCoeffs", "dist_coeff", "D", "dist")
_OPENCV_SIZE = ("cameraResolution", "image_size", "imageSize")
_MOST_OPENINGS = 5000  # OpenCV's parser overflows its stack on deep nesting
_MOST_SKEW = 0.002  # of the focal length: under a pixel at the picture's edge
_LEAST_FOCAL = 0.05  # of the width


class _Numbers(BaseModel):
    data: list[FiniteFloat]


class _Region(BaseModel):
    """In the full picture's pixels. A size of 0 means all of it."""

    x_offset: NonNegativeInt = 0
    y_offset: NonNegativeInt = 0
    width: NonNegativeInt = 0
    height: NonNegativeInt = 0


class _CameraInfo(BaseModel):
    """The rectification and the projection describe pictures that ROS has processed, and ours are raw."""

    image_width: Annotated[int, Field(gt=0, le=16384)]
    image_height: Annotated[int, Field(gt=0, le=16384)]
    camera_matrix: _Numbers
    distortion_model: Literal["plumb_bob", "rational_polynomial", "equidistant", "fisheye"] | None = None
    distortion_coefficients: _Numbers
    binning_x: Annotated[int, Field(ge=0, le=16)] = 0  # which means 1
    binning_y: Annotated[int, Field(ge=0, le=16)] = 0
    roi: _Region = _Region()

    def lens(self) -> Lens:
        """Of the picture that the camera sends: the region of interest, binned."""
        roi, bins = self.roi, np.maximum([self.binning_x, self.binning_y], 1)
        matrix = np.reshape(self.camera_matrix.data, (3, 3))
        matrix[:2, 2] -= (roi.x_offset, roi.y_offset) + (bins - 1) / 2  # to the centre of the first bin
        matrix[:2] /= bins[:, None]
        width, height = ((roi.width or self.image_width, roi.height or self.image_height) // bins).tolist()
        distortion = np.pad(self.distortion_coefficients.data, (0, 8))[:8]
        return Lens((width, height), matrix, distortion, self.distortion_model in _FISHEYES)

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
        return self

    @model_validator(mode="after")
    def _has_a_known_distortion(self) -> Self:
        """ROS hands either pinhole model's numbers to OpenCV as they are, and takes a file that names none for one."""
        model, numbers = self.distortion_model, self.distortion_coefficients.data
        if model in _FISHEYES:
            if len(numbers) < 4 or any(numbers[4:]):
                raise ValueError(f"distortion_coefficients: {model} takes 4 numbers")
        elif len(numbers) not in (4, 5, 8, 12, 14):
            raise ValueError(f"distortion_coefficients: {model or 'it'} takes 5 or 8 numbers")
        elif any(numbers[8:]):
            raise ValueError("distortion_coefficients: it has prism or tilt terms; calibrate again without them")
        elif not model and len(numbers) == 4:
            raise ValueError("distortion_model: missing; with four numbers, add it as plumb_bob or equidistant")
        return self

    @model_validator(mode="after")
    def _has_its_region_inside(self) -> Self:
        roi = self.roi
        for offset, size, whole, bins in (
            (roi.x_offset, roi.width, self.image_width, self.binning_x),
            (roi.y_offset, roi.height, self.image_height, self.binning_y),
        ):
            if not bins <= (size or whole) <= whole - offset:
                raise ValueError("roi: it is empty or reaches outside the picture; give it in unbinned pixels")
        return self


def read_lens(path: Path) -> Lens:
    text = read_text(path)
    if sum(map(text.count, ("[", "{", "<", ": ", "- "))) > _MOST_OPENINGS:
        raise InputError(f"{path}: more than the limit of {_MOST_OPENINGS} keys and nested lists; give a lens file")
    if "opencv-matrix" in text or text.lstrip().startswith("%YAML:"):
        content: object = _opencv_content(text, path)
    else:
        try:
            content = yaml.safe_load(text)
        except (yaml.YAMLError, RecursionError, ValueError) as error:
            raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    return validate(_CameraInfo, content, path).lens()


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
        "distortion_coefficients": matrix_keys(lens.distortion[None, : _WRITTEN_COEFFICIENTS[model]]),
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
    if fisheye and not model:
        model = "equidistant" if any(fisheye) else "plumb_bob"
    content: dict[str, object] = dict(zip(("image_width", "image_height"), width + height or size, strict=False))
    found = {"camera_matrix": matrix, "distortion_coefficients": distortion}
    return content | {"distortion_model": model or None} | {key: {"data": data} for key, data in found.items() if data}


def _numbers(storage: cv2.FileStorage, names: tuple[str, ...]) -> list[float]:
    for node in map(storage.getNode, names):
        if not node.empty():
            values = node.getNode("data") if node.isMap() else node
            items = map(values.at, range(values.size())) if values.isSeq() else [values]
            # Asked for a number, a node of any other kind gives the largest float.
            return [item.real() if item.isReal() or item.isInt() else float(item.string()) for item in items]
    return []
