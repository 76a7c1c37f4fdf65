"""A bay with no depot: a network camera that shows the pictures it is given, and the real service reading it."""

import json
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import cv2
import numpy as np
import tomlkit

from cranepilot.core.arrays import Image
from cranepilot.core.children import child
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.jpeg import encoded
from cranepilot.hal.clock import WallClock
from cranepilot.sim.streams import StreamServer

_CAMERA, _JPEG_QUALITY = "bay", 90
_NOISE_LEVELS, _NOISE_SHIFT_PX = 2.5, 64


def exposures(image: Image) -> Iterator[bytes]:
    """Endless JPEGs that all differ by sensor noise, without which a still scene is rightly called frozen."""
    random, (height_px, width_px) = np.random.default_rng(), image.shape[:2]
    while True:
        # Drawing noise is slow, so each field of it serves at many offsets.
        field = random.normal(0, _NOISE_LEVELS, (height_px + _NOISE_SHIFT_PX, width_px + _NOISE_SHIFT_PX, 1))
        noise = field.round().astype(np.int8).repeat(3, axis=2)
        for top, left in random.permutation(list(np.ndindex(_NOISE_SHIFT_PX, _NOISE_SHIFT_PX))):
            noisy = cv2.add(image, noise[top : top + height_px, left : left + width_px], dtype=cv2.CV_8U)
            yield encoded(noisy, _JPEG_QUALITY)


class StagedCamera:
    """While it is entered as a context, it sends the JPEGs that `showing` yields. With none it is silent."""

    def __init__(self, rate_hz: float = 10) -> None:
        self._period_s, self._server = 1 / rate_hz, StreamServer([_CAMERA])
        self.url = self._server.url(_CAMERA)
        self.showing: Iterator[bytes] = iter(())
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="staged camera", daemon=True)

    def __enter__(self) -> Self:
        self._server.__enter__()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._server.__exit__()

    def _run(self) -> None:
        clock = WallClock()
        while not self._closing.wait(self._period_s - clock.now_s() % self._period_s):
            if jpeg := next(self.showing, None):
                self._server.publish_jpeg(_CAMERA, jpeg, clock.now_s())


@contextmanager
def staged_service(
    camera: StagedCamera, images: Path, models: Path | None = None
) -> Iterator[tuple["subprocess.Popen[bytes]", str, int]]:
    """`tanker serve` as a child process, with its host and port. It allows for a computer that is busy."""
    settings = {
        **({"models": str(models.absolute())} if models else {}),
        "camera": {"source": camera.url, "max_late_s": 2},
        "listen": {"port": 0},
        "verdict": {"fresh_s": 5, "unwatched_s": 60},
        "images": {"folder": str(images.absolute())},
    }
    with TemporaryDirectory() as folder:
        (path := Path(folder, "bay.toml")).write_text(tomlkit.dumps(settings), "utf-8")
        with child("cranepilot.app", "tanker", "serve", "--config", path, "--json", stdout=subprocess.PIPE) as process:
            assert process.stdout
            if not (line := process.stdout.readline()):
                raise InputError("the service did not start; its own message is above")
            started = json.loads(line)
            yield process, started["host"], started["port"]
        process.stdout.close()
