"""The link of a bench: the user's own, or one that needs no hardware."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from cranepilot.core.settings import validate
from cranepilot.hal.links.link import Link, Packet
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.hal.links.terminals import NullModem

LinkKind = Literal["can", "serial", "modbus"]
LOOPBACK = "127.0.0.1"
_POLL_S = 0.01


class Cable:
    """Each end's settings. Once `end` is open it is also the PLC's `Link`."""

    end: Link

    def __init__(self, pilot: LinkSettings, plc: LinkSettings, modem: NullModem | None = None) -> None:
        self.pilot, self.plc, self._modem = pilot, plc, modem
        self._cut = False

    def unplug(self, out: bool) -> None:
        """Only a terminal of our own can really be taken away. Any other link falls silent instead."""
        if self._modem is None:
            self._cut = out
        elif out:
            self._modem.unplug(self._modem.pilot)
        else:
            self._modem.restore()

    def send(self, packets: Sequence[Packet]) -> None:
        if not self._cut:
            self.end.send(packets)

    def receive(self) -> list[Packet]:
        packets = self.end.receive()
        return [] if self._cut else packets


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
