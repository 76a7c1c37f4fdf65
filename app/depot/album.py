"""Result images in the shared folder. Only its own thread touches the disk, so no verdict or reply waits for one."""

import re
import threading
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cranepilot.app.depot.depot_time import DepotTime, moment, time_text
from cranepilot.app.depot.load import Load, Seen, Spell, Standing
from cranepilot.app.depot.messages import Doubt
from cranepilot.app.depot.picture import annotated
from cranepilot.app.depot.settings import ImageSettings
from cranepilot.controller.recording.retention import Shelf
from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.hal.cameras.jpeg import encoded
from cranepilot.hal.clock import Clock

MOST_WAITING = 8
_APART_S, _RETRY_S, _SLOW_S, _CLOSING_S = 1.0, 1.0, 2.0, 2.0
_JPEG_QUALITY = 85
# A JPEG comment, which follows the JFIF header. A file is ours only if both its name and this say so.
_WORDS = b"cranepilot tanker result"
_MARK, _MARK_AT = b"\xff\xfe" + (2 + len(_WORDS)).to_bytes(2) + _WORDS, 20


@dataclass
class _Shot:
    load: Load
    spell: Spell
    seen: Seen
    time_ms: int
    name: str = ""  # once it is in the folder


class Album:
    """It writes while it is entered as a context."""

    def __init__(self, settings: ImageSettings, config_folder: Path, bay: str, time: DepotTime, clock: Clock) -> None:
        self._settings, self._bay, self._time, self._clock = settings, bay, time, clock
        self.folder = settings.place(config_folder)
        # With the scratch files that a kill or a lost share leaves behind.
        self._names = re.compile(rf"\.?{bay}-(?P<number>\d{{6,}})-\d{{8}}T\d{{6}}Z-load\d+-[a-z]+(\.\d+)?\.jpg")
        self._changed = threading.Condition()
        self._waiting = deque[tuple[_Shot, Image]](maxlen=MOST_WAITING)
        self._last: _Shot | None = None
        self._busy_since_s: float | None = None
        self._problem, self._closing = "", False
        self._thread = threading.Thread(target=self._run, name="images", daemon=True)
        self.written = self.lost = self._number = 0

    def __enter__(self) -> Self:
        if self._settings.enabled:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        if self._settings.enabled:
            self._thread.join(_CLOSING_S)

    @property
    def problem(self) -> str:
        since_s = self._busy_since_s
        slow = since_s is not None and self._clock.now_s() - since_s > _SLOW_S
        problem = "it is slow to answer; check the share" if slow else self._problem
        return problem and f"Images are not being written to {self.folder}: {problem}"

    def name_of(self, load: Load | None, spell: Spell) -> str:
        """Empty until an image that says just this is whole in the folder."""
        return last.name if (last := self._last) and (last.load, last.spell) == (load, spell) else ""

    def offer(self, load: Load, standing: Standing, image: Image) -> None:
        """Every spell of `correct` gets an image, and other changes at most one a second."""
        spell, seen, last = standing.spell, standing.seen, self._last
        if not self._settings.enabled or not seen or spell.reason == Doubt.CONFIRMING:
            return
        if last and last.load is load:
            too_soon = spell.verdict != "correct" and seen.time_s - last.seen.time_s < _APART_S
            if too_soon or spell == last.spell:
                return
        self._last = _Shot(load, spell, seen, self._time.time_ms(seen.time_s))
        with self._changed:
            self.lost += len(self._waiting) == MOST_WAITING
            self._waiting.append((self._last, image))
            self._changed.notify()

    def _run(self) -> None:
        job = None
        while True:
            with self._changed:
                job = job or (self._waiting.popleft() if self._waiting else None)
            if self._attempt(job):
                job = None
            with self._changed:
                if self._closing and (self._problem or not self._waiting):
                    return
                self._changed.wait_for(lambda: self._closing or (self._waiting and not self._problem), _RETRY_S)

    def _attempt(self, job: tuple[_Shot, Image] | None) -> bool:
        """With no job it only looks at the folder, so that one that is missing is known before it is needed."""
        self._busy_since_s = self._clock.now_s()
        try:
            # A named folder is never made: that would hide a share that is not mounted.
            if self._settings.folder is None:
                self.folder.mkdir(exist_ok=True)
            if not self.folder.is_dir():
                self._problem = "there is no such folder; make it, or mount the share"
                return False
            if job:
                self._write(*job)
            self._problem = ""
        except Exception as error:  # the thread must outlive it
            self._problem = str(getattr(error.__cause__ or error, "strerror", error)).lower() or repr(error)
        finally:
            self._busy_since_s = None
        return not self._problem

    def _write(self, shot: _Shot, image: Image) -> None:
        caption = f"{self._bay}   load {shot.load.number}   {time_text(shot.time_ms)}"
        jpeg = encoded(annotated(image, shot.seen.judgement, shot.load.order, caption), _JPEG_QUALITY)
        content, budget_bytes = jpeg[:_MARK_AT] + _MARK + jpeg[_MARK_AT:], self._settings.budget_mb * 1e6
        if len(content) > budget_bytes:
            raise InputError("one image is larger than budget_mb; raise it")
        shelf = Shelf(self.folder, self._names, budget_bytes, _is_ours)
        shelf.make_room(len(content))
        number = max(self._number, shelf.last_number) + 1  # the main system may have taken the last ones away
        stamp = f"{moment(shot.time_ms):%Y%m%dT%H%M%SZ}"
        name = f"{self._bay}-{number:06}-{stamp}-load{shot.load.number}-{shot.spell.verdict}.jpg"
        with replacing(self.folder / name) as scratch:
            scratch.write_bytes(content)
        self.written += 1
        shot.name, self._number = name, number


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_MARK_AT + len(_MARK))[_MARK_AT:] == _MARK
