"""A private, silent PyBullet world."""

import os
from functools import partial
from pathlib import Path
from typing import Any


def _import_quietly() -> Any:
    """PyBullet prints its build time to standard error, from C, as it loads."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            import pybullet
    finally:
        os.dup2(saved, 2)
        os.close(saved)
    return pybullet


_PYBULLET = _import_quietly()


class Bullet:
    """The `pybullet` module bound to one world. Its own BulletClient prints to standard output, and is slower."""

    def __init__(self) -> None:
        self._client = _PYBULLET.connect(_PYBULLET.DIRECT)

    def __getattr__(self, name: str) -> Any:
        found = getattr(_PYBULLET, name)
        if callable(found):
            found = partial(found, physicsClientId=self._client)
        setattr(self, name, found)
        return found
