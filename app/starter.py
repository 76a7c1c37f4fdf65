"""The files that `cranepilot init` writes."""

import math
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import tomlkit
from scipy.spatial.transform import Rotation

from cranepilot.core.files import creating, read_text
from cranepilot.vision.rig import (
    BUILT_IN_RIGS,
    LOOKING_DOWN,
    ROUGH_SIGMA_M,
    ROUGH_SIGMA_RAD,
    RigCamera,
    lens_paths,
    load_rig,
)
from cranepilot.vision.rig_writer import mount_keys

# A link to examples/crane.toml. Each of its paragraphs is copied, but for those of the rig, the link and the cameras.
_TEMPLATE = Path(__file__).with_name("templates") / "crane.toml"
_SERIAL_PORT = 'device = "/dev/ttyUSB0"  # a name under /dev/serial/by-id survives replugging\nbaud = 115200'
_LINKS = {
    "modbus-rtu": f'kind = "modbus"\ntransport = "rtu"\nrole = "server"\n{_SERIAL_PORT}\nparity = "even"',
    "can": 'kind = "can"\ndevice = "can0"  # after: ip link set can0 up type can bitrate 250000 restart-ms 100',
    "serial": f'kind = "serial"\n{_SERIAL_PORT}',
}
_RIG_KEY = '# Where the cameras sit and what their lenses do.\nrig = "rig.toml"'
_RIG_HEAD = """\
# Enter each mount as a tape measure gives it. `cranepilot plan` draws what it would see, and
# `cranepilot calibrate mount` then measures it. Until then the sigmas are too wide to land on.
#
# mount          "front" or "rear": that end beam, which slides with the telescope; or "centre"
# position_m     the lens, from midway between that end's twistlocks, on the plane that rests on the castings:
#                x to the front, y to the left, z up
# rotation_xyzw  from the optical frame (x right, y down, z forward) to the mount
# turn_deg       the same as angles, if you prefer: [0, 0, 0] looks straight down, with the front at the picture's
#                right. The first tilts the view to the left, the second to the rear, and the third spins the camera
#                counter-clockwise, seen from above
# ..._sigma_...  how well the mount is known, on each axis"""
_LENS_HEAD = "# A stand-in, until `cranepilot calibrate lens` replaces it with this camera's own.\n"


def write_starter(folder: Path, rig_name: str, link: str) -> list[Path]:
    """All of the files or none, and never over an existing one."""
    texts = {folder / name: text for name, text in _texts(rig_name, link).items()}
    with ExitStack() as stack:
        for path, text in texts.items():
            # Only crane.toml will hold passwords.
            stack.enter_context(creating(path, 0o600 if path.name == "crane.toml" else 0o666)).write_text(text, "utf-8")
    return list(texts)


def _texts(rig_name: str, link: str) -> dict[str, str]:
    rig, purpose = load_rig(rig_name), read_text(BUILT_IN_RIGS[rig_name]).partition("\n")[0]
    return {
        "crane.toml": _crane_toml(list(rig), link),
        "rig.toml": _paragraphs([f"{purpose}\n{_RIG_HEAD}", *map(_mount_toml, rig.values())]),
    } | {f"{name}.yaml": _LENS_HEAD + read_text(path) for name, path in lens_paths(rig_name).items()}


def _crane_toml(cameras: list[str], link: str) -> str:
    paragraphs, has_cameras = [], False
    for paragraph in read_text(_TEMPLATE).strip().split("\n\n"):
        if re.search("^rig =", paragraph, re.MULTILINE):
            paragraphs.append(_RIG_KEY)
        elif "\n[link]\n" in paragraph and link in _LINKS:
            paragraphs.append("".join(paragraph.partition("\n[link]\n")[:2]) + _LINKS[link])
        elif not re.search(r"^\[\[camera]]", paragraph, re.MULTILINE):
            paragraphs.append(paragraph)
        elif not has_cameras:
            has_cameras = True
            for index, name in enumerate(cameras):
                table = paragraph[paragraph.index("[[camera]]") :] if index else paragraph
                paragraphs.append(table.replace("front_left", name).replace(".11/", f".{11 + index}/"))
    return _paragraphs(paragraphs)


def _mount_toml(camera: RigCamera) -> str:
    turn_deg = Rotation.from_matrix(camera.mount_from_camera[:3, :3] @ LOOKING_DOWN).as_euler("XYZ", degrees=True)
    keys = {"name": camera.name, "intrinsics": f"{camera.name}.yaml", **mount_keys(camera)}
    keys |= {"position_sigma_mm": 1000 * ROUGH_SIGMA_M, "rotation_sigma_deg": math.degrees(ROUGH_SIGMA_RAD)}
    as_angles = f"# turn_deg = {np.rint(turn_deg).astype(int).tolist()}  # in place of rotation_xyzw\n"
    return "[[camera]]\n" + tomlkit.dumps(keys).replace("position_sigma", f"{as_angles}position_sigma").strip()


def _paragraphs(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(paragraphs) + "\n"
