"""USB cameras, through Video4Linux."""

import math
import os
from collections.abc import Generator
from functools import partial
from pathlib import Path

import cv2

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.cameras.sources.jpeg import decode_jpeg
from cranepilot.hal.cameras.sources.source import NO_ANSWER, Picture, Source, SourceError
from cranepilot.hal.clock import Clock

_MJPEG = cv2.VideoWriter.fourcc(*"MJPG")


class Usb(Source):
    def __init__(self, device: Path, size_px: tuple[int, int], settings: CameraSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._device, self._size_px = device, size_px
        # OpenCV reads this once. Without it, closing a hung camera takes 10 s.
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(math.ceil(settings.timeout_s)))

    def pictures(self) -> Generator[Picture, None, None]:
        if not self._device.exists():
            raise SourceError("no such device; plug the camera in")
        if not os.access(self._device, os.R_OK | os.W_OK):
            raise SourceError("permission denied; add this user to the group `video`")
        capture = cv2.VideoCapture(str(self._device), cv2.CAP_V4L2)

        def decode(is_jpeg: bool) -> Image | None:
            whole, content = capture.retrieve()
            if not whole or content is None:
                return None
            return decode_jpeg(content.tobytes()) if is_jpeg else content

        try:
            if not capture.isOpened():
                raise SourceError("not a camera, or another program is using it")
            # USB 2 cannot carry 720p at 20 Hz uncompressed. A camera that lacks a mode keeps its nearest.
            capture.set(cv2.CAP_PROP_FOURCC, _MJPEG)
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._size_px[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size_px[1])
            capture.set(cv2.CAP_PROP_FPS, self._settings.rate_hz)
            # OpenCV heeds neither the driver's error flag nor its own decoder's, so a cut frame would pass for whole.
            is_jpeg = capture.get(cv2.CAP_PROP_FOURCC) == _MJPEG and capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
            while capture.grab():
                yield Picture(self._clock.now_s(), capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, partial(decode, is_jpeg))
            raise SourceError(NO_ANSWER)
        finally:
            capture.release()
