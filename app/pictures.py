"""A picture as a caller gives it: a file, or an array that is checked before a network sees it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image as Pillow

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.depth import eight_bit
from cranepilot.hal.cameras.files import MOST_MEGAPIXELS, read_image
from cranepilot.hal.cameras.frame import StillFrame

if TYPE_CHECKING:
    from cranepilot.vision.rig import Rig

Picture = Image | str | PathLike[str]
_TO_BGR = {1: cv2.COLOR_GRAY2BGR, 4: cv2.COLOR_BGRA2BGR}


def pixels_of(picture: Picture, name: str) -> Image:
    """`name` stands for an array in messages."""
    if isinstance(picture, str | PathLike):
        return read_image(Path(picture))
    if not isinstance(picture, np.ndarray):
        raise InputError(f"{name}: {_not_an_array(picture)}")
    if not picture.size:
        raise InputError(f"{name}: the array is empty, with shape {picture.shape}; check how it was cropped")
    if picture.dtype not in (np.uint8, np.uint16):  # floats may have been normalised for some network
        raise InputError(f"{name}: the array holds {picture.dtype}; scale it to 0 to 255, and convert it to uint8")
    channels = picture.shape[2] if picture.ndim == 3 else 1
    if picture.ndim not in (2, 3) or channels not in (1, 3, 4):
        cure = "give one image as (rows, columns, 3) in blue, green and red, or as (rows, columns) in grey"
        raise InputError(f"{name}: the array has shape {picture.shape}; {cure}")
    if picture.size > channels * MOST_MEGAPIXELS * 1e6:
        raise InputError(f"{name}: larger than the limit of {MOST_MEGAPIXELS} megapixels; scale it down")
    pixels = np.ascontiguousarray(picture)
    pixels = pixels if channels == 3 else cv2.cvtColor(pixels, _TO_BGR[channels])
    return pixels if pixels.dtype == np.uint8 else eight_bit(pixels)


def _not_an_array(picture: object) -> str:
    if picture is None:
        return "it is None; cv2.imread gives that for an unreadable file"
    if isinstance(picture, Pillow.Image):
        return 'it is a Pillow image; give numpy.asarray(image.convert("RGB"))[..., ::-1]'
    return f"its type is {type(picture).__name__}; give a path or a numpy array"


def read_frames(rig: "Rig", images: Mapping[str, Picture]) -> list[StillFrame]:
    frames = [StillFrame(pixels_of(picture, name), name) for name, picture in images.items()]
    for frame, given in zip(frames, images.values(), strict=True):
        if frame.size_px != (calibrated_px := rig[frame.camera].lens.size_px):
            ours, theirs = (" × ".join(map(str, size_px)) for size_px in (frame.size_px, calibrated_px))
            source = frame.camera if isinstance(given, np.ndarray) else given
            cure = "give the camera's own frames, or a lens file for this resolution"
            raise InputError(f"{source}: it is {ours}, but {frame.camera}'s lens is for {theirs}; {cure}")
    return frames
