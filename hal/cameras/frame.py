"""The camera seam: frames that are read a window at a time."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2

from cranepilot.core.arrays import Image


class Window(NamedTuple):
    """Whole pixels inside a frame, from (x0, y0) up to but not including (x1, y1)."""

    x0: int
    y0: int
    x1: int
    y1: int


class Frame(Protocol):
    @property
    def camera(self) -> str: ...

    @property
    def time_s(self) -> float:
        """When it was exposed, on the loop's clock."""

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height."""

    def read(self, window: Window, step: int = 1) -> Image:
        """The window with each `step` × `step` block of pixels as one. Its edges are multiples of `step`."""


class Camera(Protocol):
    def latest(self) -> Frame | None:
        """The newest frame that has not been handed out yet. Never blocks."""


@dataclass(frozen=True)
class StillFrame:
    """A frame whose pixels are all in memory."""

    image: Image
    camera: str = ""
    time_s: float = 0.0

    @property
    def size_px(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def read(self, window: Window, step: int = 1) -> Image:
        pixels = self.image[window.y0 : window.y1, window.x0 : window.x1]
        if step == 1:
            return pixels
        return cv2.resize(pixels, (pixels.shape[1] // step, pixels.shape[0] // step), interpolation=cv2.INTER_AREA)


def whole(frame: Frame, step: int = 1) -> Window:
    width, height = frame.size_px
    return Window(0, 0, width // step * step, height // step * step)
