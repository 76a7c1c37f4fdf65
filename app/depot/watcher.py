"""The detection thread: from the camera, through the checker, to the bay and the album."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Self

from cranepilot.app.depot.album import Album
from cranepilot.app.depot.bay import Bay
from cranepilot.app.depot.load import Fault, Seen
from cranepilot.app.depot.messages import Doubt
from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.frame import whole
from cranepilot.hal.cameras.health import CheckedCamera
from cranepilot.vision.inspection.hookup import Judgement, Order

Check = Callable[[Image, Order | None], Judgement]

_POLL_S, _RETRY_S, _CLOSING_S = 0.005, 0.5, 2.0
_REMEMBERED = 4096  # frames
_REPLAYING = "it repeats earlier pictures; restart the camera"


class Watcher:
    """It watches while it is entered as a context."""

    def __init__(self, camera: CheckedCamera, check: Check, bay: Bay, album: Album, may_loop: bool = False) -> None:
        """`may_loop` is for a recording, which is known to show no live bay."""
        self._camera, self._check, self._bay, self._album = camera, check, bay, album
        self._digests, self._replaying = deque[int](maxlen=1 if may_loop else _REMEMBERED), False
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
        if frame and self._is_new(image := frame.read(whole(frame))):
            self._judge(image, frame.time_s)
        problem = problem or (_REPLAYING if self._replaying else "")
        self._bay.report(Fault(Doubt.CAMERA, f"Camera: {problem}") if problem else None)

    def _is_new(self, image: Image) -> bool:
        """A copy is no evidence. The camera's own check can be turned off, and takes a loop of old frames for live."""
        digest = hash(image[::8].tobytes())  # these rows cross every block of a codec
        if self._digests and digest == self._digests[-1]:  # a camera may pad its frame rate
            return False
        self._replaying = digest in self._digests
        self._digests.append(digest)
        return not self._replaying

    def _judge(self, image: Image, time_s: float) -> None:
        if (load := self._bay.load) and not load.has_ended:
            standing = self._bay.see(load, Seen(self._check(image, load.order), time_s))
            self._album.offer(load, standing, image)
