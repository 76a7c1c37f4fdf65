"""What the reader asks of every kind of camera."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import NamedTuple

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.files import MOST_MEGAPIXELS
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.clock import Clock
from cranepilot.hal.flood import Allowance

_MOST_FRAMES_PER_S = 150
NO_ANSWER = "no answer; check the camera and its cable"
STREAM_ENDED = "the camera ended the stream"
TOO_LARGE = f"larger than the limit of {MOST_MEGAPIXELS} megapixels"


class SourceError(Exception):
    """Why a source failed, in plain words that never quote a URL."""


class LoginRefused(SourceError):
    def __init__(self) -> None:
        super().__init__("the camera refused the login; check the user and the password")


def frame_allowance() -> Allowance:
    """For one connection. Its burst covers the backlog that a stall leaves."""
    return Allowance(_MOST_FRAMES_PER_S, "frames", burst_s=1)


def check_size(width_px: int, height_px: int) -> None:
    if width_px * height_px > MOST_MEGAPIXELS * 1e6:
        raise SourceError(TOO_LARGE)


class Picture(NamedTuple):
    arrival_s: float
    stamp_s: float | None  # the camera's own time, from any origin
    decode: Callable[[], Image | None]  # None if damaged; call it before taking the next picture


class Source(ABC):
    may_queue = True  # whether its first frames can be old ones

    def __init__(self, settings: CameraSettings, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self.stopping = threading.Event()

    @abstractmethod
    def pictures(self) -> Generator[Picture, None, None]:
        """One connection's pictures. It raises `SourceError` to be called again, and returns when none are left."""

    def stop(self) -> None:
        """Called from another thread."""
        self.stopping.set()
