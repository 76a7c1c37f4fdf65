"""From the spreader's frame to the operator's own directions: right, and forward."""

import numpy as np

from cranepilot.app.hud.settings import Facing
from cranepilot.core.arrays import Floats
from cranepilot.core.container import CORNER_SIGNS

_FORWARD = {"left": (0, 1), "right": (0, -1), "front": (1, 0), "rear": (-1, 0)}
OPPOSITE: dict[Facing, Facing] = {"left": "right", "right": "left", "front": "rear", "rear": "front"}
_READING_ORDER = ((-1, 1), (1, 1), (-1, -1), (1, -1))


def cab_from_spreader(facing: Facing) -> Floats:
    x, y = _FORWARD[facing]
    return np.array([[y, -x], [x, y]], float)


def corners_on_screen(facing: Facing) -> list[int]:
    """The corners at the far left, far right, near left and near right."""
    places = (CORNER_SIGNS @ cab_from_spreader(facing).T).tolist()
    return [places.index(list(place)) for place in _READING_ORDER]
