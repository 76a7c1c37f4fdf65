"""Two pseudo-terminals joined like a null-modem cable, for slcan, serial and Modbus RTU with no hardware."""

import os
import select
import threading
import tty
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from cranepilot.core.errors import InputError

_CHUNK_BYTES = 4096


class _Terminal(NamedTuple):
    master: int
    slave: int  # held open, or the master would fail whenever no program has the port


class NullModem:
    """Its ends are `pilot` and `plc`, links in `folder` that keep their paths when unplugged and restored.

    It has no baud rate and no parity: bytes cross at once.
    """

    def __init__(self, folder: Path) -> None:
        self.pilot, self.plc = folder / "pilot", folder / "plc"
        self._terminals: dict[Path, _Terminal] = {}
        self._cut = False
        self._relay: tuple[threading.Thread, int, int] | None = None  # with the pipe that stops it

    def __enter__(self) -> Self:
        try:
            self.pilot.parent.mkdir(parents=True, exist_ok=True)
            for end in (self.pilot, self.plc):
                if end.is_symlink() and not end.exists():
                    end.unlink()  # left by a process that was killed
            self.restore()
        except OSError as error:
            self.__exit__()
            place = error.filename2 or error.filename or self.pilot.parent
            raise InputError(f"{place}: cannot put a terminal there: {error.strerror}; use an empty folder") from error
        return self

    def __exit__(self, *_: object) -> None:
        self.stall()
        for end in list(self._terminals):
            self._remove(end)

    def cut(self) -> None:
        """Lose every byte. Both ports stay open and see no error."""
        self._cut = True

    def stall(self) -> None:
        """Hold bytes back, to deliver them late and in order on `restore`."""
        if self._relay:
            thread, *pipe = self._relay
            os.write(pipe[1], b"\0")
            thread.join()
            for descriptor in pipe:
                os.close(descriptor)
            self._relay = None

    def unplug(self, end: Path) -> None:
        """Pull out the adapter at `pilot` or `plc`: its open port fails, and its path is gone."""
        self.stall()
        if end in self._terminals:
            self._remove(end)
        self._start()

    def restore(self) -> None:
        """Undo all of the above."""
        self.stall()
        self._cut = False
        for end in (self.pilot, self.plc):
            if end not in self._terminals:
                self._terminals[end] = _plugged(end)
        self._start()

    def _remove(self, end: Path) -> None:
        end.unlink(missing_ok=True)
        for descriptor in self._terminals.pop(end):
            os.close(descriptor)

    def _start(self) -> None:
        stop, stopper = os.pipe()
        masters = [terminal.master for terminal in self._terminals.values()]
        thread = threading.Thread(target=self._carry, args=(masters, stop), name="null modem", daemon=True)
        self._relay = thread, stop, stopper
        thread.start()

    def _carry(self, masters: list[int], stop: int) -> None:
        while stop not in (ready := select.select([stop, *masters], [], [])[0]):
            for source in ready:
                with suppress(BlockingIOError):  # a port that nobody reads overruns, as a real one does
                    data = os.read(source, _CHUNK_BYTES)
                    for target in masters:
                        if target != source and not self._cut:
                            os.write(target, data)


def _plugged(end: Path) -> _Terminal:
    master, slave = os.openpty()
    try:
        tty.setraw(slave)
        os.set_blocking(master, False)
        end.symlink_to(os.ttyname(slave))
    except OSError:
        os.close(master)
        os.close(slave)
        raise
    return _Terminal(master, slave)
