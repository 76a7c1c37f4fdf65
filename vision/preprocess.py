"""From frames to network inputs. Training and inference share every step."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.frame import Frame, Window
from cranepilot.vision.presets import Preprocess

# On a log scale a change of exposure or shade is a constant offset, which convolutions ignore easily.
_LEVELS = (np.log(np.arange(256) + 16) - 4.5).astype(np.float32)
# ImageNet's means and deviations of red, green and blue, which pretrained backbones expect.
_COLOUR_LEVELS = ((np.arange(256) / 255 - np.c_[[0.485, 0.456, 0.406]]) / np.c_[[0.229, 0.224, 0.225]]).astype(
    np.float32
)
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


@dataclass(frozen=True)
class Patch:
    """A square picture cut from a frame at any scale and turn."""

    pixels: Image
    centre_px: Floats  # in the frame
    frame_from_patch: Floats  # 2 × 2, about the centres

    def to_frame(self, points_px: ArrayLike) -> Floats:
        points: Floats = (np.asarray(points_px) - (len(self.pixels) - 1) / 2) @ self.frame_from_patch.T + self.centre_px
        return points

    def from_frame(self, points_px: Floats) -> Floats:
        points: Floats = (points_px - self.centre_px) @ np.linalg.inv(self.frame_from_patch).T
        return points + (len(self.pixels) - 1) / 2


def cut_patch(frame: Frame, centre_px: Floats, side_px: ArrayLike, size_px: int, turn: Floats | None = None) -> Patch:
    """Resample a side, or a width and a height, of the frame to `size_px`. Beyond its edge, its last pixels repeat."""
    scales = np.broadcast_to(side_px, 2) / size_px
    frame_from_patch = scales[:, None] * (np.eye(2) if turn is None else turn)
    step = max(1, min(int(scales.mean() + 0.35), *frame.size_px))
    reach_px = np.abs(_CORNERS @ frame_from_patch.T).max(axis=0) * size_px / 2 + step
    blocks = np.floor_divide(frame.size_px, step)
    low = np.clip((centre_px - reach_px) // step, 0, blocks - 1).astype(int)
    high = np.clip((centre_px + reach_px) // step + 1, low + 1, blocks).astype(int)
    source = frame.read(Window(*(low * step).tolist(), *(high * step).tolist()), step)
    origin = (centre_px + 0.5 - frame_from_patch.sum(axis=1) * (size_px - 1) / 2) / step - 0.5 - low
    pixels = cv2.warpAffine(
        source,
        np.column_stack([frame_from_patch / step, origin]),
        (size_px, size_px),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return Patch(pixels, centre_px, frame_from_patch)


def network_input(images: Sequence[Image], standardise: bool) -> Floats:
    """Equally sized images as (image, channel, row, column)."""
    batch = np.empty((len(images), 3, *images[0].shape[:2]), np.float32)
    for planes, image in zip(batch, images, strict=True):
        for plane, channel in zip(planes, cv2.split(image), strict=True):
            cv2.LUT(channel, _LEVELS, plane)
    if standardise:
        batch -= batch.mean(axis=(2, 3), keepdims=True)
        batch /= np.sqrt(np.square(batch).mean(axis=(1, 2, 3), keepdims=True)) + 0.05
    return batch


def detector_input(images: Sequence[Image], preprocess: Preprocess) -> Floats:
    if preprocess == "log":
        return network_input(images, standardise=False)
    batch = np.empty((len(images), 3, *images[0].shape[:2]), np.float32)
    for planes, image in zip(batch, images, strict=True):
        channels = [_otsu(image)] * 3 if preprocess == "otsu" else cv2.split(image)[::-1]
        for plane, channel, levels in zip(planes, channels, _COLOUR_LEVELS, strict=True):
            cv2.LUT(channel, levels, plane)
    return batch


def _otsu(image: Image) -> Image:
    return cv2.threshold(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), 0, 255, cv2.THRESH_OTSU)[1]
