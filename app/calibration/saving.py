"""Where a calibration goes. Whatever it replaces is kept beside it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tomlkit

from cranepilot.core.arrays import Floats
from cranepilot.core.editing import editing_toml
from cranepilot.core.errors import InputError
from cranepilot.core.files import check_writable, keep_old, replacing
from cranepilot.core.transforms import invert
from cranepilot.vision.calibration.lens import Undetermined
from cranepilot.vision.calibration.stereo import StereoFit
from cranepilot.vision.lens_file import matrix_keys, write_lens, write_yaml
from cranepilot.vision.rig import ROUGH_SIGMA_M, ROUGH_SIGMA_RAD, load_rig
from cranepilot.vision.rig_writer import mount_keys, set_mount

_YAML = (".yaml", ".yml")
_NEW_RIG = "# A measured pair on an assumed mount. Enter the first camera's own, and run `calibrate stereo` again.\n"


def check_lens_out(out: Path) -> None:
    check_writable([out], [])
    if _has_content(out) and out.suffix.lower() not in _YAML:
        raise InputError(f"{out}: it exists and is no lens file; give --out a name that ends in .yaml")


def check_stereo_out(out: Path, names: tuple[str, str]) -> None:
    check_writable([out], [])
    if names[0] == names[1] or any(set(name) & set("=/\\") or not name for name in names):
        raise InputError("--names: give two different names, with no =, / or \\")
    if _has_content(out) and out.suffix.lower() not in _YAML:
        try:
            rig = load_rig(out.absolute())
        except InputError as error:
            raise InputError(f"{error} (--out exists, so it should be a rig to update)") from error
        if not set(names) <= rig.keys():
            raise InputError(f"{out}: say which of its cameras are the pair with --names; it has {', '.join(rig)}")


def keep_old_files(paths: Iterable[Path]) -> list[str]:
    return [str(keep_old(path)) for path in paths if _has_content(path)]


def save_stereo(fit: StereoFit, out: Path, names: tuple[str, str]) -> tuple[list[str], list[str]]:
    """A lens file for each camera beside `out`, a rig unless its name says YAML. Returns the new and the old files."""
    if _has_content(out) and out.suffix.lower() not in _YAML:
        _check_sides(fit, out, names)
    remark = f"From {fit.pairs} pairs of views, which fit within {fit.rms_px:.2f} px."
    lens_files = [out.with_name(f"{out.stem}-{name}.yaml") for name in names]
    old_files = keep_old_files([out, *lens_files])
    for path, lens, rectified in zip(lens_files, fit.lenses, _rectified(fit), strict=True):
        write_lens(path, lens, remark, rectified)
    if out.suffix.lower() in _YAML:
        content: dict[str, object] = {"left": lens_files[0].name, "right": lens_files[1].name}
        content |= {"R": matrix_keys(fit.right_from_left[:3, :3]), "T": matrix_keys(fit.right_from_left[:3, 3:])}
        write_yaml(out, content, f"{remark} R and T take the left camera's frame to the right's, in metres.")
    else:
        _save_in_rig(fit, out, dict(zip(names, lens_files, strict=True)))
    return [str(path) for path in (out, *lens_files)], old_files


def _check_sides(fit: StereoFit, rig_file: Path, names: tuple[str, str]) -> None:
    """An exchanged pair fits just as well, and each camera would get the other's lens."""
    left, right = (load_rig(rig_file.absolute())[name].mount_from_camera for name in names)
    listed_m, measured_m = (invert(right) @ left)[:3, 3], invert(fit.right_from_left)[:3, 3]
    if np.linalg.norm(measured_m - listed_m) < np.linalg.norm(listed_m) / 2:
        raise Undetermined(
            f"{names[1]} stands on the other side of {names[0]} than {rig_file} says; "
            "exchange --left and --right, or correct the two mounts there"
        )


def _save_in_rig(fit: StereoFit, out: Path, lens_files: dict[str, Path]) -> None:
    """The first camera stays where the rig has it, and the second is placed from there."""
    if not _has_content(out):
        assumed = replace(load_rig("end-stereo")["left"], position_sigma_m=ROUGH_SIGMA_M)
        keys = mount_keys(replace(assumed, rotation_sigma_rad=ROUGH_SIGMA_RAD))
        tables = [{"name": name, "intrinsics": path.name, **keys} for name, path in lens_files.items()]
        with replacing(out) as scratch:
            scratch.write_text(_NEW_RIG + tomlkit.dumps({"camera": tables}), "utf-8")
    left_name, right_name = lens_files
    left = load_rig(out.absolute())[left_name]
    with editing_toml(out, out) as document:
        cameras: Any = document["camera"]
        for table in cameras:
            if table["name"] in lens_files:
                table["intrinsics"] = lens_files[table["name"]].name
            if table["name"] == right_name:
                set_mount(table, replace(left, mount_from_camera=left.mount_from_camera @ invert(fit.right_from_left)))


def _rectified(fit: StereoFit) -> list[tuple[Floats, Floats]]:
    (left, right), pose = fit.lenses, fit.right_from_left
    distortions = [np.zeros(5) if lens.fisheye else lens.distortion for lens in fit.lenses]
    cameras = left.matrix, distortions[0], right.matrix, distortions[1]
    left_turn, right_turn, left_projection, right_projection, *_ = cv2.stereoRectify(
        *cameras, left.size_px, pose[:3, :3].copy(), pose[:3, 3:].copy()
    )
    return [
        (np.asarray(left_turn), np.asarray(left_projection)),
        (np.asarray(right_turn), np.asarray(right_projection)),
    ]


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
