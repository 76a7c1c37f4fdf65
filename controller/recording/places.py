"""Where recordings go: the one file that a user named, or a folder with a file for each move."""

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from tempfile import TemporaryFile

from cranepilot.controller.recording.retention import Shelf, is_ours
from cranepilot.core.errors import InputError
from cranepilot.core.files import check_writable

_MOVE_NAME = re.compile(r"move-(?P<number>\d{6,12})-\d{8}T\d{6}Z-(?:(?P<good>good)|fault|unfinished)\.mcap")


class OneFile:
    """An earlier recording of that name becomes NAME.1.mcap or the like. Any other file there is refused at once."""

    def __init__(self, path: Path, others: Iterable[Path] = ()) -> None:
        """`others` are the command's other outputs."""
        self.path = path
        try:
            self._is_device = path.is_char_device() or path.is_fifo()
            foreign = path.is_file() and not is_ours(path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; choose another place") from error
        if foreign:
            raise InputError(f"{path}: a file that is not a recording has this name; choose another")
        if not self._is_device:
            check_writable([path], others)

    def prepare(self) -> None:
        """Making it has checked it."""

    def create(self, began_ns: int) -> FileIO:
        path = self.path.resolve()
        if path.is_file() and path.stat().st_size:
            names = (path.with_stem(f"{path.stem}.{number}") for number in itertools.count(1))
            path.rename(next(name for name in names if not (name.exists() or name.is_symlink())))
        return FileIO(self.path, "a")

    def make_room(self, size_bytes: int) -> None:
        """It has no budget."""

    def finish(self, file: FileIO, ending: str) -> None:
        """It keeps its name."""


class MoveFolder:
    """Making one touches no disk, so a bad one cannot keep the crane from starting."""

    def __init__(self, path: Path, budget_bytes: float) -> None:
        self.path, self.budget_bytes = path, budget_bytes
        self._shelf: Shelf | None = None

    def prepare(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=self.path).close()

    def create(self, began_ns: int) -> FileIO:
        self.path.mkdir(parents=True, exist_ok=True)
        self._shelf = shelf = Shelf(self.path, _MOVE_NAME, self.budget_bytes)
        shelf.make_room(0)
        began = datetime.fromtimestamp(began_ns / 1e9, UTC)
        return FileIO(self.path / f"move-{shelf.last_number + 1:06}-{began:%Y%m%dT%H%M%SZ}-unfinished.mcap", "x")

    def kept_bytes(self) -> int:
        return Shelf(self.path, _MOVE_NAME, self.budget_bytes).size_bytes if self.path.is_dir() else 0

    def make_room(self, size_bytes: int) -> None:
        if self._shelf:
            self._shelf.make_room(size_bytes)

    def finish(self, file: FileIO, ending: str) -> None:
        path = Path(str(file.name))
        with suppress(FileNotFoundError):  # someone has taken it away
            if path.stat().st_size:
                path.rename(path.with_name(path.name.replace("unfinished", ending)))
            else:
                path.unlink()


Place = OneFile | MoveFolder
