"""From a photograph to what it shows of the target's roof. A neighbour's number or dent is never taken for its own."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from cranepilot.controller.crane import length_m
from cranepilot.controller.inspection import BoxPx, Damage, Finding
from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import WIDTH_M
from cranepilot.core.settings import Settings
from cranepilot.core.transforms import invert, rotation_zyx, transform
from cranepilot.hal.cameras.jpeg import encoded
from cranepilot.vision.boxes import centre_of
from cranepilot.vision.lens import Lens
from cranepilot.vision.lockholes.geometry import YAW
from cranepilot.vision.rig import ROUGH_SIGMA_M, ROUGH_SIGMA_RAD, Mount, RigCamera, turned

CAMERA_NAME = "inspection"
_PHOTO_PX, _PHOTO_QUALITY = 960, 80
_SidePx = Annotated[int, Field(ge=240, le=4096)]
_AlongM = Annotated[float, Field(ge=-10, le=10)]


class RoofCamera(Settings):
    """It need only tell one roof from the next, so a data sheet and a tape measure are calibration enough."""

    size_px: tuple[_SidePx, _SidePx] = Field(description="The picture's width and height")
    field_of_view_deg: float = Field(ge=20, le=110, description="Across the picture's width")
    mount: Mount = Field(description="front or rear: that end beam; or centre")
    position_m: tuple[_AlongM, _AlongM, _AlongM] = Field(description="On that mount, as in a rig file")
    turn_deg: tuple[float, float, float] = Field(description="From looking straight down, as in a rig file")

    def rig_camera(self) -> RigCamera:
        width_px, height_px = self.size_px
        focal_px = width_px / 2 / math.tan(math.radians(self.field_of_view_deg) / 2)
        matrix = np.array([[focal_px, 0, (width_px - 1) / 2], [0, focal_px, (height_px - 1) / 2], [0, 0, 1]])
        lens, pose = Lens(self.size_px, matrix, np.zeros(8)), transform(self.position_m, turned(self.turn_deg))
        return RigCamera(CAMERA_NAME, lens, self.mount, pose, ROUGH_SIGMA_M, ROUGH_SIGMA_RAD)


class Photograph(NamedTuple):
    image: Image
    time_s: float
    pose: Floats  # the target's, at that time
    size_ft: int


class RoofReader:
    def __init__(self, camera: RigCamera, models: Path | None = None) -> None:
        # Imported here so that moves without inspection never load ONNX Runtime.
        from cranepilot.vision.inspection.damage import DamageFinder
        from cranepilot.vision.inspection.number import NumberReader

        self._camera, self._numbers, self._damage = camera, NumberReader(models), DamageFinder(models)

    def read(self, photograph: Photograph) -> Finding:
        image = photograph.image
        scale = min(1.0, _PHOTO_PX / max(image.shape))
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        reading, on_target = self._numbers.read(image), partial(_is_on_target, self._camera, photograph)
        sure = [each for each in reading.numbers if on_target(each.box_px)]
        doubtful = [each for each in reading.unconfirmed if on_target(each.box_px)]
        damage = [each for each in self._damage.find(image) if on_target(each.box_px)]
        # A roof has one number. Two are a misread, or two boxes.
        best, confirmed = next(iter(sure + doubtful), None), len(sure) == 1
        return Finding(
            photograph.time_s,
            best.number if best and confirmed else None,
            best.number if best and not confirmed else None,
            _scaled(best.box_px, scale) if best else None,
            tuple(Damage(each.label, _scaled(each.box_px, scale), round(float(each.score), 3)) for each in damage),
            encoded(small, _PHOTO_QUALITY),
            (small.shape[1], small.shape[0]),
        )


def _is_on_target(camera: RigCamera, photograph: Photograph, box_px: Floats) -> bool:
    """Whether the ray through a box's centre meets the target's roof."""
    pose, size_ft = photograph.pose, photograph.size_ft
    target_from_camera = invert(transform(pose[:3], rotation_zyx(pose[YAW]))) @ camera.spreader_from_camera(size_ft)
    eye_m, ray = target_from_camera[:3, 3], target_from_camera[:3, :3] @ [*camera.lens.rays(centre_of(box_px)), 1]
    if ray[2] >= 0:
        return False
    x_m, y_m, _ = eye_m - ray * eye_m[2] / ray[2]
    return bool(abs(x_m) < length_m(size_ft) / 2 and abs(y_m) < WIDTH_M / 2)


def _scaled(box_px: Floats, scale: float) -> BoxPx:
    x0, y0, x1, y1 = ((box_px + 0.5) * scale - 0.5).round(1).tolist()
    return x0, y0, x1, y1
