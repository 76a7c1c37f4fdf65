"""The example's addresses. Nobody configured them, so nothing is sent there."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import TYPE_CHECKING

from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.address import parse_url
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.links.settings import LinkSettings

if TYPE_CHECKING:
    from cranepilot.app.config import CraneFile

_EXAMPLE_NETWORK = IPv4Network("192.0.2.0/24")  # set aside for manuals, so `init` uses it


def is_example(part: CameraSettings | LinkSettings) -> bool:
    if isinstance(part, LinkSettings):
        return part.plc_address in _EXAMPLE_NETWORK or part.pilot_address in _EXAMPLE_NETWORK
    url = parse_url(part.source.get_secret_value())
    with suppress(ValueError):  # a name
        return url is not None and IPv4Address(url.host.partition(":")[0]) in _EXAMPLE_NETWORK
    return False


def refuse_examples(path: Path, parts: Mapping[str, CameraSettings | LinkSettings | None]) -> None:
    if left := [name for name, part in parts.items() if part and is_example(part)]:
        cure = "enter the real ones, then run `cranepilot doctor`"
        raise InputError(f"{path}: {', '.join(left)}: the addresses in {_EXAMPLE_NETWORK} are only examples; {cure}")


def refuse_example_crane(path: Path, crane: "CraneFile") -> None:
    cameras = {f"camera {camera.name}": camera for camera in crane.camera}
    refuse_examples(path, {"link": crane.link, **cameras, "inspection": crane.inspection})
