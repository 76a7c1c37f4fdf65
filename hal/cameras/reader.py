"""A thread that keeps a source's newest frame, and connects again whenever the source fails."""

import logging
import threading
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Self

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.frame import Frame, StillFrame
from cranepilot.hal.cameras.health import LATE
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.cameras.sources.source import LoginRefused, Picture, Source, SourceError
from cranepilot.hal.cameras.timing import Timetable
from cranepilot.hal.clock import Clock
from cranepilot.hal.flood import FLOOD_PAUSE_S, Allowance, FloodError

ENDED = "the recording has ended"
_RETRY_S = 0.25
_LOGIN_RETRY_S = 10.0  # cameras lock an account that fails often
_MOST_DECODES_PER_S = 65  # the loop takes 20
_SETTLE_S = 0.2  # a server may begin with frames that it had stored
_REHEARSALS = 3  # of those are decoded and held, as the first use of a decoder and of its memory is slow

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DeliveredFrame(StillFrame):
    delivered_s: float = 0.0  # when its last byte was read, before decoding, on the loop's clock


class Reader:
    """A `Camera` with no checks on the picture. It reads while it is entered as a context."""

    def __init__(self, source: Source, settings: CameraSettings, clock: Clock) -> None:
        self._source, self._settings, self._clock = source, settings, clock
        self._newest: deque[DeliveredFrame] = deque(maxlen=1)
        self._thread = threading.Thread(target=self._run, name=f"camera {settings.name}", daemon=True)
        # Kept for the next connection, which would otherwise take frames that are just as late for its quickest.
        self._overdue: Timetable | None = None
        self._decodes, self._decoding = Allowance(_MOST_DECODES_PER_S, "frames"), False
        self.problem = ""

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._source.stop()
        self._thread.join()
        self._newest.clear()
        self.problem = "the camera is closed"

    @property
    def has_news(self) -> bool:
        """Whether a frame waits, with no newer one about to take its place."""
        return bool(self._newest) and not self._decoding

    def latest(self) -> Frame | None:
        with suppress(IndexError):
            return self._newest.pop()
        return None

    def _run(self) -> None:
        source, pause_s = self._source, 0.0
        while not source.stopping.wait(pause_s):
            pause_s = _RETRY_S
            try:
                self._read()
            except FloodError as error:
                self._report(f"{self._settings.source}: {error}")
                self._newest.clear()
                pause_s = FLOOD_PAUSE_S
            except SourceError as error:
                self._report(f"{self._settings.source}: {error}")
                if isinstance(error, LoginRefused):
                    pause_s = _LOGIN_RETRY_S
            except Exception as error:  # The thread must outlive it. Its text may quote the URL.
                self._report(f"{self._settings.source}: cannot read it ({type(error).__name__})")
            else:
                self._report(f"{self._settings.source}: {ENDED}")
                return

    def _read(self) -> None:
        settings, timetable, self._overdue = self._settings, self._overdue or Timetable(), None
        first_s = on_time_s = None
        rehearsed: list[Image | None] = []
        with closing(self._source.pictures()) as pictures:
            for picture in pictures:
                if self._source.stopping.is_set():
                    return
                arrival_s = picture.arrival_s
                if first_s is None or on_time_s is None:
                    first_s = on_time_s = arrival_s
                due_s = timetable.due_s(arrival_s, picture.stamp_s)
                if arrival_s - due_s > settings.max_late_s:
                    # Left undecoded, which is the quickest way through a backlog.
                    if arrival_s - on_time_s > settings.timeout_s:
                        self._overdue = timetable
                        raise SourceError(LATE)
                    self._report(f"{settings.source}: {LATE}")
                    continue
                on_time_s = arrival_s
                if self._source.may_queue and arrival_s - first_s < _SETTLE_S:
                    if len(rehearsed) < _REHEARSALS:
                        rehearsed.append(picture.decode())
                    continue
                rehearsed.clear()
                if self._decodes.covers():
                    self._decode(picture, due_s - settings.delay_s)

    def _decode(self, picture: Picture, time_s: float) -> None:
        self._decoding = True
        try:
            if (image := picture.decode()) is None:
                self._report(f"{self._settings.source}: frames arrive damaged; check the camera and its cable")
                return
            self._report("")
            self._newest.append(DeliveredFrame(image, self._settings.name, time_s, picture.arrival_s))
        finally:
            self._decoding = False

    def _report(self, problem: str) -> None:
        if problem != self.problem and not self._source.stopping.is_set():
            self.problem = problem
            _log.debug("camera %s: %s", self._settings.name, problem or "frames are coming")
