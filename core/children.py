"""Child processes that cannot outlive this one, even if it is killed or they are stopped.

Run as a program, this ties itself to its parent and then becomes the child.
"""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

_PR_SET_PDEATHSIG = 1
_GRACE_S = 5.0


@contextmanager
def child(module: str, *words: object, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Run `python -m module words`, with Popen's options. It ends with the thread that entered it."""
    command = [sys.executable, "-P", "-S", __file__, str(os.getpid()), module, *map(str, words)]
    # In a group of its own, so that Ctrl-C reaches only the parent, which stops the parts in order.
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0, **options)
    try:
        yield process
    finally:
        _stop(process)


@contextmanager
def piped_child(module: str, *descriptors: int) -> Iterator[tuple["subprocess.Popen[bytes]", Connection]]:
    """With a connection to it. Its arguments are the descriptor of its own end, and then those given."""
    ours, theirs = Pipe()
    descriptors = theirs.fileno(), *descriptors
    with ours, theirs, child(module, *descriptors, pass_fds=descriptors) as process:
        theirs.close()
        yield process, ours


def _stop(process: "subprocess.Popen[bytes]") -> None:
    try:
        process.terminate()
        process.send_signal(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_S)
    finally:
        process.kill()
        process.wait()


def _become(parent: int, words: Sequence[str]) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() == parent:
        os.execv(sys.executable, [sys.executable, "-P", "-m", *words])


if __name__ == "__main__":
    _become(int(sys.argv[1]), sys.argv[2:])
