"""A rig: the cameras on a spreader, each with its lens and its mount."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from cranepilot.core.arrays import Floats
from cranepilot.core.container import HOLE_SPACING_ALONG_M
from cranepilot.core.errors import InputError
from cranepilot.core.files import named_in
from cranepilot.core.settings import Settings, read_toml
from cranepilot.core.transforms import rotation_zyx, transform
from cranepilot.vision.lens import Lens
from cranepilot.vision.lens_file import read_lens

BUILT_IN_RIGS = {path.stem: path for path in sorted((Path(__file__).parent / "rigs").glob("*.toml"))}
_MOUNT_SIGNS = {"front": 1, "centre": 0, "rear": -1}
_MOST_CAMERAS = 16
_SAME_LENS_PX = 0.1
LOOKING_DOWN = np.diag([1.0, -1.0, -1.0])  # with the spreader's front at the picture's right
# One sigma of a mount as a tape measure and a spirit level give it, and as calibration should.
ROUGH_SIGMA_M, ROUGH_SIGMA_RAD = 0.02, math.radians(2)
CALIBRATED_SIGMA_M, CALIBRATED_SIGMA_RAD = 0.001, math.radians(0.05)

Mount = Literal["front", "rear", "centre"]


@dataclass(frozen=True, eq=False)
class RigCamera:
    name: str
    lens: Lens
    mount: Mount
    mount_from_camera: Floats
    # How far the true mount may be from this one, as one sigma on each axis.
    position_sigma_m: float
    rotation_sigma_rad: float

    @property
    def end(self) -> int:
        """1 at the front, -1 at the rear and 0 in the centre."""
        return _MOUNT_SIGNS[self.mount]

    @property
    def is_rough(self) -> bool:
        """Whether the mount is known little better than a tape measure tells."""
        return self.position_sigma_m >= ROUGH_SIGMA_M / 2 or self.rotation_sigma_rad >= ROUGH_SIGMA_RAD / 4

    def spreader_from_camera(self, size_ft: int) -> Floats:
        """End beams slide with the telescope, so a camera's place depends on the size in use."""
        pose = self.mount_from_camera.copy()
        pose[0, 3] += self.end * HOLE_SPACING_ALONG_M[size_ft] / 2
        return pose


Rig = dict[str, RigCamera]


class _CameraEntry(Settings):
    name: Annotated[str, Field(pattern=r"^[^=]+$")]
    intrinsics: Annotated[str, Field(min_length=1)]
    mount: Mount
    position_m: tuple[float, float, float]
    rotation_xyzw: tuple[float, float, float, float] | None = None
    turn_deg: tuple[float, float, float] | None = None  # from looking straight down, about the mount's x, y and z
    position_sigma_mm: Annotated[float, Field(ge=0, le=100)] = 1000 * CALIBRATED_SIGMA_M
    rotation_sigma_deg: Annotated[float, Field(ge=0, le=5)] = math.degrees(CALIBRATED_SIGMA_RAD)
    measured_with_px: tuple[float, float, float, float] | None = None  # the lens's fx, fy, cx and cy at that time

    def is_outdated_by(self, lens: Lens) -> bool:
        """A measured mount takes in the errors of its lens file, so it holds for no other."""
        then_px = self.measured_with_px
        return then_px is not None and math.dist(then_px, lens.pinhole_px) > _SAME_LENS_PX

    def camera(self, lens: Lens) -> RigCamera:
        sigmas = self.position_sigma_mm / 1000, math.radians(self.rotation_sigma_deg)
        if self.is_outdated_by(lens):
            sigmas = ROUGH_SIGMA_M, ROUGH_SIGMA_RAD
        return RigCamera(self.name, lens, self.mount, transform(self.position_m, self.rotation), *sigmas)

    def lens_path(self, rig_file: Path) -> Path:
        return named_in(rig_file.parent, self.intrinsics)

    @property
    def rotation(self) -> Floats:
        return _rotation(self.rotation_xyzw) if self.rotation_xyzw else turned(self.turn_deg or ())

    @model_validator(mode="after")
    def _has_one_rotation(self) -> Self:
        if (self.rotation_xyzw is None) == (self.turn_deg is None):
            raise ValueError("give either rotation_xyzw or turn_deg")
        return self

    @field_validator("position_m")
    @classmethod
    def _is_on_the_spreader(cls, position_m: tuple[float, ...]) -> tuple[float, ...]:
        if max(map(abs, position_m)) > 10:
            raise ValueError("more than 10 m from its mount; give the position in metres")
        return position_m

    @field_validator("rotation_xyzw")
    @classmethod
    def _is_a_rotation(cls, xyzw: tuple[float, ...]) -> tuple[float, ...]:
        if abs(math.hypot(*xyzw) - 1) > 0.01:
            raise ValueError(f"its length is {math.hypot(*xyzw):.3g}; give a unit quaternion in the order x, y, z, w")
        return xyzw


class _RigFile(Settings):
    camera: Annotated[list[_CameraEntry], Field(min_length=1, max_length=_MOST_CAMERAS)]

    @field_validator("camera")
    @classmethod
    def _names_differ(cls, cameras: list[_CameraEntry]) -> list[_CameraEntry]:
        names = [camera.name for camera in cameras]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two cameras are named {min(repeated)!r}; give each its own name")
        return cameras


def turned(turn_deg: tuple[float, ...]) -> Floats:
    """A camera that looks down is spun about its own axis first, and then tilted."""
    return rotation_zyx(*-np.radians(turn_deg)[::-1]).T @ LOOKING_DOWN


def _rotation(xyzw: tuple[float, ...]) -> Floats:
    # scipy.spatial would do this, but importing it takes longer than all the rest of `align`.
    *axis, w = np.divide(xyzw, math.hypot(*xyzw))
    cross = np.cross(np.eye(3), axis)
    rotation: Floats = np.eye(3) + 2 * w * cross + 2 * cross @ cross
    return rotation


def rig_path(name_or_file: str | Path) -> Path:
    path = BUILT_IN_RIGS.get(str(name_or_file), Path(name_or_file))
    if not path.suffix and not path.is_file():
        raise InputError(f"{name_or_file}: no such rig; give a rig file or one of {', '.join(BUILT_IN_RIGS)}")
    return path


def lens_paths(name_or_file: str | Path) -> dict[str, Path]:
    """Each camera's lens file, which need not exist yet."""
    path = rig_path(name_or_file)
    return {entry.name: entry.lens_path(path) for entry in read_toml(_RigFile, path).camera}


def load_rig(name_or_file: str | Path) -> Rig:
    """A built-in rig by name, or a rig file."""
    path = rig_path(name_or_file)
    lens_from = cache(read_lens)  # cameras often share a file
    return {entry.name: entry.camera(lens_from(entry.lens_path(path))) for entry in read_toml(_RigFile, path).camera}


def unproven_mounts(path: Path, rig: Rig) -> dict[str, str]:
    """The cameras of a loaded rig whose sigmas are not a measurement's, each with the reason."""
    reasons = {}
    for entry in read_toml(_RigFile, path).camera:
        if entry.is_outdated_by(rig[entry.name].lens):
            reasons[entry.name] = "its lens has changed since it was measured"
        elif not {"position_sigma_mm", "rotation_sigma_deg"} <= entry.model_fields_set:
            reasons[entry.name] = "the rig does not give both of its sigmas, so nothing says that it was measured"
    return reasons


def has_shipped_lens(camera: RigCamera) -> bool:
    """No real lens matches one to the last digit, so it is a copy that was never calibrated."""
    lens = camera.lens
    return any(
        np.array_equal(lens.matrix, other.lens.matrix) and np.array_equal(lens.distortion, other.lens.distortion)
        for other in _shipped_cameras()
    )


def has_shipped_mount(camera: RigCamera) -> bool:
    return any(np.allclose(camera.mount_from_camera, one.mount_from_camera, 0, 1e-6) for one in _shipped_cameras())


@cache
def _shipped_cameras() -> list[RigCamera]:
    return [camera for name in BUILT_IN_RIGS for camera in load_rig(name).values()]
