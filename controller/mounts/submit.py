"""Slow work runs beside the ticks on a crane, by an executor's `submit`, and within them in a simulation."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")
Submit = Callable[[Callable[[], Result]], Future[Result]]


def at_once(work: Callable[[], Result]) -> Future[Result]:
    future = Future[Result]()
    future.set_result(work())
    return future
