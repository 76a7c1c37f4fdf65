"""The detection thread: from the camera, through the checker, to the bay and the album."""

import threading
from collections.abc import Callable
from typing import Self

import numpy as np

from cranepilot.app.depot.album import Album
from cranepilot.app.depot.bay import Bay
from cranepilot.app.depot.load import Fault, Seen
from cranepilot.app.depot.messages import Doubt
from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.frame import Frame, whole
from cranepilot.hal.cameras.health import CheckedCamera
from cranepilot.vision.inspection.hookup import Judgement, Order

Check = Callable[[Image, Order | None], Judgement]

_POLL_S, _RETRY_S, _CLOSING_S = 0.005, 0.5, 2.0


class Watcher:
    """It watches while it is entered as a context."""

    def __init__(self, camera: CheckedCamera, check: Check, bay: Bay, album: Album) -> None:
        self._camera, self._check, self._bay, self._album = camera, check, bay, album
        self._previous: Image | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="detection", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(_CLOSING_S)

    def _run(self) -> None:
        pause_s = 0.0
        try:
            while not self._closing.wait(pause_s):
                try:
                    pause_s = _POLL_S
                    self._look()
                except Exception as error:  # the next frame may be fine
                    pause_s = _RETRY_S
                    self._bay.report(Fault(Doubt.DETECTOR, f"Detection failed: {error!r}"))
        finally:
            self._bay.report(Fault(Doubt.DETECTOR, "Detection has ended; restart the service"))

    def _look(self) -> None:
        frame, problem = self._camera.latest(), self._camera.problem
        if frame:
            self._judge(frame)
        self._bay.report(Fault(Doubt.CAMERA, f"Camera: {problem}") if problem else None)

    def _judge(self, frame: Frame) -> None:
        image, previous = frame.read(whole(frame)), self._previous
        self._previous, load = image, self._bay.load
        # The camera's own check for a frozen picture can be turned off, but a copy is never new evidence.
        if load and not load.has_ended and (previous is None or not np.array_equal(image, previous)):
            standing = self._bay.see(load, Seen(self._check(image, load.order), frame.time_s))
            self._album.offer(load, standing, image)
