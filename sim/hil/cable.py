"""The link of a bench: the user's own, or one that needs no hardware."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from cranepilot.core.settings import validate
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.hal.links.terminals import NullModem

LinkKind = Literal["can", "serial", "modbus"]
LOOPBACK = "127.0.0.1"
_POLL_S = 0.01


class Cable(NamedTuple):
    """Each end's settings, and the terminals between them if they are our own."""

    pilot: LinkSettings
    plc: LinkSettings
    modem: NullModem | None = None


@contextmanager
def own_cable(kind: LinkKind, timeout_s: float, folder: Path) -> Iterator[Cable]:
    def settings(**keys: object) -> LinkSettings:
        return validate(LinkSettings, {"kind": kind, "timeout_s": timeout_s, **keys}, "--link")

    if kind == "modbus":
        both = settings(tcp_port=free_port(), poll_s=_POLL_S)
        yield Cable(both, both)
        return
    keys = {"interface": "slcan"} if kind == "can" else {}
    with NullModem(folder) as modem:
        yield Cable(settings(device=str(modem.pilot), **keys), settings(device=str(modem.plc), **keys), modem)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])
