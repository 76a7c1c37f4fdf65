"""A hole's rim, its centre and how far to trust them, from a window round it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.lockholes.windows import RimWindow
from cranepilot.vision.preprocess import Patch, network_input
from cranepilot.vision.presets import RimPreset
from cranepilot.vision.runtime import Network, sigmoid

_OUTLINE_PX = 256
_MOST_WINDOWS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Rim:
    centre_px: Floats
    area_px2: float
    sigma_px: float  # of the centre, on each axis
    score: float  # the chance that it is a hole
    mask: Floats  # the share of each of the patch's cells that lies within the rim
    patch: Patch

    def sighting(self, camera: str, corner: int, time_s: float) -> Sighting:
        x_px, y_px = self.centre_px.tolist()
        return Sighting(camera, corner, time_s, (x_px, y_px), self.area_px2, self.sigma_px)

    def outline_px(self) -> Floats:
        """In the frame's pixels."""
        inside = cv2.resize(self.mask, (_OUTLINE_PX, _OUTLINE_PX), interpolation=cv2.INTER_CUBIC) >= self.mask.max() / 2
        outlines, _ = cv2.findContours(inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        outline = cv2.approxPolyDP(max(outlines, key=cv2.contourArea), 1.0, closed=True)[:, 0]
        return self.patch.to_frame((outline + 0.5) * len(self.patch.pixels) / _OUTLINE_PX - 0.5)


def find_rims(network: Network[RimPreset], windows: Sequence[RimWindow], views: int = 1) -> list[Rim]:
    """One rim for each window, from a batch. Up to 8 mirrored and turned `views` are averaged."""
    if len(windows) > (most := _MOST_WINDOWS_AT_ONCE // views):
        batches = (windows[start : start + most] for start in range(0, len(windows), most))
        return [rim for batch in batches for rim in find_rims(network, batch, views)]
    if not windows:
        return []
    size, stride = network.preset.input_px, network.preset.stride
    patches = [window.cut(size) for window in windows]
    images = network_input([patch.pixels for patch in patches], standardise=True)
    logits, verdicts = network(np.concatenate([_view(images, view) for view in range(views)]))
    shares = sigmoid(logits).reshape(views, len(patches), *logits.shape[2:])
    masks = np.mean([_view(shares[view], view, undo=True) for view in range(views)], axis=0) + 1e-9
    presence, log_sigmas = verdicts.reshape(views, -1, 2).mean(axis=0).T
    places_px = (np.arange(masks.shape[1]) + 0.5) * stride - 0.5
    areas = masks.sum(axis=(1, 2))
    centres_px = np.column_stack([masks.sum(axis=1) @ places_px, masks.sum(axis=2) @ places_px]) / areas[:, None]
    rims = []
    for index, patch in enumerate(patches):
        scale = math.sqrt(abs(np.linalg.det(patch.frame_from_patch)))
        area_px2, sigma_px = float(areas[index]) * (stride * scale) ** 2, math.exp(log_sigmas[index]) * scale
        score = float(sigmoid(presence[index]))
        rims.append(Rim(patch.to_frame(centres_px[index]), area_px2, sigma_px, score, masks[index], patch))
    return rims


def _view(planes: Floats, view: int, undo: bool = False) -> Floats:
    """The square's eight symmetries, the half turn second and the mirrors next."""
    flips = [(), (-1, -2), (-1,), (-2,)][view % 4]
    if view < 4:
        return np.flip(planes, flips)
    return np.flip(planes.swapaxes(-1, -2), flips) if undo else np.flip(planes, flips).swapaxes(-1, -2)
