"""The thread that encodes ticks and writes them. Whatever the disk does, it happens here and not in the loop."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from io import FileIO

from cranepilot.controller.planners import PLANNERS
from cranepilot.controller.recording.contents import Header, Take
from cranepilot.controller.recording.cutter import Reel, leading_in
from cranepilot.controller.recording.places import Place
from cranepilot.controller.recording.rerun import Rerun
from cranepilot.controller.recording.writer import TickWriter

_MOST_TICKS, _MOST_PIXEL_BYTES = 2400, 100_000_000  # waiting; pixels are given up first
_CHUNK_TICKS, _CHUNK_S, _SYNC_S = 10, 0.3, 1.0
# In real time it shares the interpreter, so it works only in the lull after a tick's command has left.
_AFTER_TICK_S, _SHIFT_S = 0.004, 0.012
_POLL_S, _RETRY_S, _STUCK_S = 0.1, 0.25, 3.0
_STUCK_TICKS, _RECOVERED_TICKS = 60, 100
_TOO_SLOW = "the disk is too slow, or does not answer"


@dataclass
class _Open:
    reel: Reel
    writer: TickWriter
    began_ns: int
    understudy: Rerun | None
    file: FileIO | None = None
    unflushed: int = 0
    flushed_s: float = 0.0
    given_up: bool = False


class Scribe:
    def __init__(self, header: Header, place: Place, real_time: bool) -> None:
        self._header, self._place, self._real_time = header, place, real_time
        self._queue: deque[tuple[Reel, Take, int]] = deque()
        self._queued_bytes = self._taken_bytes = 0  # each is changed by one thread only
        self._unanswered = self._good_ticks = 0
        self._newest: Reel | None = None
        self._open: _Open | None = None
        self._alive_s, self._closing = time.monotonic(), False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self.problem = ""  # in words that stay the same until it has worked for a while
        self.writing_s = 0.0  # the processor time that it took, once it is closed
        self._thread.start()
        threading.Thread(target=self._keep_syncing, name="recorder sync", daemon=True).start()

    def put(self, reel: Reel, take: Take, epoch_ns: int) -> None:
        self._newest, size_bytes = reel, take.pixel_bytes
        while not self._real_time and self._is_crowded(size_bytes) and self._is_working():
            self._wake.set()
            time.sleep(_AFTER_TICK_S)  # a simulated world can wait
        if len(self._queue) >= _MOST_TICKS:
            reel.lost_ticks += 1
            self._complain(_TOO_SLOW)
            return
        if size_bytes and self._is_crowded(size_bytes):
            take, size_bytes = take._replace(seen=[], mark=replace(take.mark, lost_pixels=True)), 0
            self._complain(_TOO_SLOW)
        if reel.lost_ticks:
            take, reel.lost_ticks = take._replace(mark=replace(take.mark, lost_ticks=reel.lost_ticks)), 0
        self._queued_bytes += size_bytes
        self._queue.append((reel, take, epoch_ns))

    def wake(self) -> None:
        """Once a tick."""
        self._unanswered += 1
        if self._real_time and self._unanswered > _STUCK_TICKS:
            self._complain(_TOO_SLOW)
        self._wake.set()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(_STUCK_S)
        while not self._real_time and self._thread.is_alive() and self._is_working():
            self._thread.join(_POLL_S)
        if self._thread.is_alive():
            self._complain(_TOO_SLOW)

    def _is_crowded(self, more_bytes: int) -> bool:
        waiting_bytes = self._queued_bytes - self._taken_bytes
        return len(self._queue) >= _MOST_TICKS or 0 < waiting_bytes > _MOST_PIXEL_BYTES - more_bytes

    def _is_working(self) -> bool:
        return not self.problem and time.monotonic() - self._alive_s < _STUCK_S

    def _complain(self, cause: str) -> None:
        self._good_ticks = 0
        self.problem = self.problem or f"cannot write to {self._place.path}: {cause}"

    def _tried(self, job: Callable[..., object], *arguments: object) -> bool:
        try:
            job(*arguments)
        except OSError as error:
            self._complain(str(error.strerror))
            return False
        except Exception as error:  # a defect of ours must not end the recording of later moves
            self._complain(f"an error of its own, {error!r}")
            return False
        return True

    def _work(self) -> None:
        self._tried(self._place.prepare)
        while not self._closing or self._queue:
            self._wake.wait(_POLL_S)
            self._wake.clear()
            if self._real_time:
                time.sleep(_AFTER_TICK_S)
            self._alive_s, self._unanswered = time.monotonic(), 0
            until_s = self._alive_s + _SHIFT_S
            while self._queue and (self._closing or not self._real_time or self._alive_s < until_s):
                self._write(*self._queue.popleft())
                self._alive_s, self._unanswered = time.monotonic(), 0
            if (current := self._open) and current.reel.ended and not self._queue:
                self._finish()
            elif current and current.unflushed and time.monotonic() - current.flushed_s > _CHUNK_S:
                self._flush(current)
        self._finish()
        self.writing_s = time.thread_time()

    def _keep_syncing(self) -> None:
        """Against a power cut. It can take seconds, which the writing must not wait for."""
        while not self._closing:
            time.sleep(_SYNC_S)
            if (current := self._open) and current.file:
                with suppress(OSError, ValueError):  # it was closed meanwhile, or is no disk
                    os.fsync(current.file)

    def _write(self, reel: Reel, take: Take, epoch_ns: int) -> None:
        self._taken_bytes += take.pixel_bytes
        if not self._open or self._open.reel is not reel:
            self._finish()
            self._tried(self._begin, reel, epoch_ns)
        if (current := self._open) and not current.given_up:
            current.given_up = not self._tried(self._add, current, take)
            current.unflushed += 1
            if current.unflushed >= _CHUNK_TICKS or not current.file:
                self._flush(current)

    def _begin(self, reel: Reel, epoch_ns: int) -> None:
        header, began_ns = self._header, epoch_ns + round(reel.began_s * 1e9)
        understudy = Rerun(header.rig, header.settings, PLANNERS[header.planner], {}) if reel.joined else None
        self._open = _Open(reel, TickWriter(header, epoch_ns), began_ns, understudy)

    def _add(self, current: _Open, take: Take) -> None:
        """Only the code that made a tick can tell which of them a fresh pilot would not have made."""
        differs = current.understudy and current.understudy.step(take.tick, take.mark)
        current.writer.add(leading_in(take) if differs else take)

    def _flush(self, current: _Open) -> None:
        current.writer.flush()
        self._good_ticks += current.unflushed
        current.unflushed, current.flushed_s = 0, time.monotonic()
        self._insist(current)
        if self._good_ticks >= _RECOVERED_TICKS and len(self._queue) < _CHUNK_TICKS:
            self.problem = ""

    def _insist(self, current: _Open) -> None:
        """Nothing is skipped, so the file stays whole. It is given up only for the next one, or at the end."""
        while not (current.given_up or self._tried(self._drain, current)):
            current.given_up = self._closing or self._newest is not current.reel
            time.sleep(0 if current.given_up else _RETRY_S)

    def _drain(self, current: _Open) -> None:
        pending, reel = current.writer.pending, current.reel
        current.file = file = current.file or self._place.create(current.began_ns)
        self._place.make_room(reel.size_bytes + len(pending))
        while pending:
            written = os.write(file.fileno(), pending)
            del pending[:written]
            reel.size_bytes += written

    def _finish(self) -> None:
        current, self._open = self._open, None
        if current:
            if cut_short := current.reel.lost_ticks > 0:  # no later tick can mark this gap
                current.writer.flush()
            else:
                current.writer.finish()
            self._insist(current)
            if current.file:
                ending = "unfinished" if cut_short or current.given_up else "fault" if current.reel.faulted else "good"
                self._tried(current.file.close)
                self._tried(self._place.finish, current.file, ending)
