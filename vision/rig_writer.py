"""Saving measured mounts into a rig file."""

import math
import os
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

from scipy.spatial.transform import Rotation

from cranepilot.core.editing import editing_toml
from cranepilot.vision.lens_file import read_lens
from cranepilot.vision.rig import Rig, RigCamera, lens_paths, rig_path


def write_rig(cameras: Rig, source: str | Path, out: Path) -> None:
    """Save the rig `source` as `out`, which may be the same file, with these cameras' mounts and sigmas.

    Its comments and its other cameras stay, and each camera keeps its lens file, for which alone the mount holds.
    """
    source, lenses = rig_path(source), lens_paths(source)
    with editing_toml(source, out) as document:
        tables: Any = document["camera"]
        for table in tables:
            if table["name"] in cameras:
                set_mount(table, cameras[table["name"]])
                table["measured_with_px"] = [round(px, 2) for px in read_lens(lenses[table["name"]]).pinhole_px]
            if out.parent.resolve() != source.parent.resolve():
                lens = os.path.relpath(lenses[table["name"]].resolve(), out.parent.resolve())
                table["intrinsics"] = Path(lens).as_posix()


def set_mount(table: MutableMapping[str, object], camera: RigCamera) -> None:
    for key, value in mount_keys(camera).items():
        table[key] = value
    table.pop("turn_deg", None)


def mount_keys(camera: RigCamera) -> dict[str, object]:
    """As a rig file holds them, to 0.01 mm and a microradian."""
    xyzw = Rotation.from_matrix(camera.mount_from_camera[:3, :3]).as_quat()
    return {
        "mount": camera.mount,
        "position_m": [round(metres, 5) + 0.0 for metres in camera.mount_from_camera[:3, 3].tolist()],
        "rotation_xyzw": [round(part, 7) + 0.0 for part in xyzw.tolist()],
        "position_sigma_mm": round(1000 * camera.position_sigma_m, 2),
        "rotation_sigma_deg": round(math.degrees(camera.rotation_sigma_rad), 4),
    }
