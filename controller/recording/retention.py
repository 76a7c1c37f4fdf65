"""A folder of recordings within a budget. A file is ours only if both its name and its first bytes say so."""

import os
import re
import shutil
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cranepilot.controller.recording.contents import LIBRARY

# MCAP's magic, then a header record with no profile.
_OUR_START = re.compile(rb"\x89MCAP0\r\n\x01.{8}\0{4}.{4}" + LIBRARY.encode(), re.DOTALL)
_START_BYTES = 64
_LEFT_FREE_BYTES = 100_000_000


def is_ours(path: Path) -> bool:
    """An empty file holds nothing to lose, and is what a full disk leaves."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    return not start or bool(_OUR_START.match(start))


class _Kept(NamedTuple):
    precious: bool
    age_order: float
    size_bytes: int
    path: Path


class Shelf:
    """The files in a folder as it is now whose names fit a pattern, which may have the groups `number` and `good`."""

    def __init__(
        self, folder: Path, names: re.Pattern[str], budget_bytes: float, is_ours: Callable[[Path], bool] = is_ours
    ) -> None:
        self._folder, self._budget_bytes, self._is_ours = folder, budget_bytes, is_ours
        kept, self.last_number = [], 0
        with os.scandir(folder) as entries:
            for entry in entries:
                if (name := names.fullmatch(entry.name)) and entry.is_file(follow_symlinks=False):
                    parts, facts = name.groupdict(), entry.stat()
                    number = int(parts.get("number", 0))  # unlike a date, it survives a step of the clock
                    self.last_number = max(self.last_number, number)
                    kept.append(_Kept(not parts.get("good"), number or facts.st_mtime, facts.st_size, Path(entry)))
        self._kept, self.size_bytes = deque(sorted(kept)), sum(each.size_bytes for each in kept)

    def make_room(self, more_bytes: int) -> None:
        """Old good moves go first. Only they give way to others' files on a disk that is filling up."""
        while self._kept and (
            self.size_bytes + more_bytes > self._budget_bytes
            or (not self._kept[0].precious and shutil.disk_usage(self._folder).free < _LEFT_FREE_BYTES)
        ):
            oldest = self._kept.popleft()
            self.size_bytes -= oldest.size_bytes
            with suppress(FileNotFoundError, PermissionError):
                if self._is_ours(oldest.path):
                    oldest.path.unlink()
