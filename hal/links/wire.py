"""One opening of an adapter or a connection. It may block and fail; `LiveLink` hides both from the loop."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

from cranepilot.hal.links.link import Packet


class Wire(ABC):
    """One thread sends while another receives. After any exception the wire is closed and a new one opened."""

    complaint = ""  # the last thing that went wrong without breaking the wire
    complained_s = -math.inf

    @abstractmethod
    def send(self, packets: Sequence[Packet]) -> None: ...

    @abstractmethod
    def receive(self, wait_s: float) -> list[Packet]:
        """What has arrived, waiting up to `wait_s` if nothing has."""

    @abstractmethod
    def close(self) -> None: ...

    def complain(self, text: str) -> None:
        self.complaint, self.complained_s = text, time.monotonic()

    def is_from_peer(self, packet: Packet) -> bool:
        return True

    def silence(self, peer: str) -> str:
        """What to say when nothing arrives and nothing has gone wrong."""
        return f"nothing new from {peer}"
