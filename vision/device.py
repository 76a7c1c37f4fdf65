"""Whether networks may run on a GPU. It is apart from the runtime, which modelled moves never import."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_GPU_ALLOWED = ContextVar("gpu_allowed", default=True)
gpu_allowed = _GPU_ALLOWED.get


@contextmanager
def on_cpu() -> Iterator[None]:
    """For this thread, whoever loaded the networks. A GPU rounds otherwise, so a seed would give another move."""
    before = _GPU_ALLOWED.set(False)
    try:
        yield
    finally:
        _GPU_ALLOWED.reset(before)
