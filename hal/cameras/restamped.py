"""A camera whose frames get another time than they came with."""

from dataclasses import dataclass

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.frame import Camera, Frame, Window


@dataclass(frozen=True)
class RestampedFrame:
    frame: Frame
    time_s: float

    @property
    def camera(self) -> str:
        return self.frame.camera

    @property
    def size_px(self) -> tuple[int, int]:
        return self.frame.size_px

    def read(self, window: Window, step: int = 1) -> Image:
        return self.frame.read(window, step)


@dataclass
class RestampedCamera:
    camera: Camera
    shift_s: float = 0.0

    def latest(self) -> Frame | None:
        frame = self.camera.latest()
        return RestampedFrame(frame, frame.time_s + self.shift_s) if frame and self.shift_s else frame
