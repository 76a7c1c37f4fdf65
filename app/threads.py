"""Sharing out the cores. Our networks are so small that several pictures at once use them far better than one can."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")
# The networks are too small to gain from more.
_MOST_THREADS = 4


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def inference_threads() -> int:
    return min(cores(), _MOST_THREADS)


def shared_out(pictures: int) -> tuple[int, int]:
    """How many to work on at once, and how many threads that leaves for each one's networks."""
    at_once = min(pictures, inference_threads())
    return at_once, inference_threads() // at_once


def in_order(work: Callable[[Item], Answer], items: Iterable[Item], at_once: int) -> Iterator[Answer]:
    """Like `map`. Unlike an executor's, it takes only a few items ahead, so memory stays flat."""
    if at_once == 1:
        yield from map(work, items)
        return
    pool, coming = ThreadPoolExecutor(at_once), deque[Future[Answer]]()
    try:
        for item in items:
            coming.append(pool.submit(work, item))
            if len(coming) == 2 * at_once:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
