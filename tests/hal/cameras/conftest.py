import time
from contextlib import ExitStack
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from cranepilot.hal.cameras.opening import open_camera
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.clock import WallClock


class Kit:
    """Small pictures that carry their own number, and cameras that are closed after the test."""

    size_px = (320, 192)

    def __init__(self, stack):
        self._stack = stack
        blocks = np.random.default_rng(0).integers(30, 220, (12, 20, 3), np.uint8)
        self._scene = cv2.resize(blocks, self.size_px, interpolation=cv2.INTER_NEAREST)

    def picture(self, number):
        image = np.roll(self._scene, 3 * number, axis=1)
        image[:16, :256] = np.repeat([255 * (number >> bit & 1) for bit in range(16)], 16)[:, None]
        return image

    def number(self, frame):
        return sum(int(frame.image[8, 16 * bit + 8, 1] > 128) << bit for bit in range(16))

    def open(self, source, **settings):
        settings = CameraSettings(name="front", source=str(source), **settings)
        return self._stack.enter_context(open_camera(settings, self.size_px, WallClock()))

    def close(self):
        self._stack.close()

    def until(self, condition):
        deadline_s = time.monotonic() + 15
        while not (result := condition()):
            assert time.monotonic() < deadline_s, "it never happened"
            time.sleep(0.005)
        return result

    def problem(self, camera, words):
        """Poll as the loop does, until the camera's problem holds these words."""
        return self.until(lambda: (camera.latest(), words in camera.problem)[1] and camera.problem)

    def h264_stream(self, container, size_px, **options):
        options = {"preset": "veryfast", "tune": "zerolatency", "g": "10", "threads": "1"} | options
        stream = container.add_stream("libx264", rate=20, options=options)
        stream.codec_context.width, stream.codec_context.height = size_px
        return stream

    def write(self, container, stream, image, index):
        frame = av.VideoFrame.from_ndarray(image, format="bgr24")
        frame.pts, frame.time_base = index, Fraction(1, 20)
        container.mux(stream.encode(frame))


@pytest.fixture
def kit():
    with ExitStack() as stack:
        yield Kit(stack)
