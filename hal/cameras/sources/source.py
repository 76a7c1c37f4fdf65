"""What the reader asks of every kind of camera."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from typing import NamedTuple

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.clock import Clock

NO_ANSWER = "no answer; check the camera and its cable"
STREAM_ENDED = "the camera ended the stream"


class SourceError(Exception):
    """Why a source failed, in plain words that never quote a URL."""


class LoginRefused(SourceError):
    def __init__(self) -> None:
        super().__init__("the camera refused the login; check the user and the password")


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
