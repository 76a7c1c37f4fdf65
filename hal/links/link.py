"""The link seam: packets to and from the PLC, below the codec and not to be trusted."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Packet(NamedTuple):
    id: int
    data: bytes  # eight of them, unless the wire cut it short


class Link(Protocol):
    def send(self, packets: Sequence[Packet]) -> None:
        """Never blocks. What cannot be sent is lost, and the other side's time-out notices."""

    def receive(self) -> list[Packet]:
        """All that has arrived since the last call, oldest first. Never blocks."""
