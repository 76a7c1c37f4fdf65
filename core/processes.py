"""Work in other processes, which leave Ctrl-C to this one and never outlive it."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import TypeVar

from joblib import Parallel, delayed
from joblib.externals.loky import BrokenProcessPool

from cranepilot.core.errors import InputError

WORKER_DIED = "a worker process died; if memory ran out, run fewer at once, or else look for a crash in native code"

Result = TypeVar("Result")


def in_processes(
    work: Callable[[int], Result], numbers: Iterable[int], jobs: int | None, ordered: bool = True
) -> Generator[Result]:
    """One process a core by default. Workers are killed when this ends early, so they should write no files."""
    warnings.filterwarnings("ignore", "[0-9]+ tasks", module="joblib")  # it warns of stopping early
    parallel = Parallel(
        n_jobs=jobs or -1,
        return_as="generator" if ordered else "generator_unordered",
        batch_size="auto" if ordered else 1,
        initializer=follow,
        initargs=(os.getpid(),),
    )
    try:
        with deaf_children(jobs != 1):
            results = parallel(map(delayed(work), numbers))
        yield from results
    except BrokenProcessPool as error:
        raise InputError(WORKER_DIED) from error


@contextmanager
def deaf_children(starts_any: bool = True) -> Iterator[None]:
    """A child inherits the blocked signal, so that Ctrl-C cannot reach it even while its Python starts."""
    if not (starts_any and hasattr(signal, "pthread_sigmask")):
        yield
        return
    resource_tracker.ensure_running()  # starting it unblocks the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def follow(parent: int) -> None:
    """A worker ends when its parent does, even if that is killed outright."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
