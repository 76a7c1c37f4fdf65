"""When a tracker looks, and at which holes. It knows nothing of pixels."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from cranepilot.core.container import CORNER_SIGNS
from cranepilot.hal.cameras.frame import Frame

View = tuple[str, int]  # a camera and a corner
Seen = TypeVar("Seen")

_SEARCH_EVERY_S = 0.5
_SAME_INSTANT_S = 0.2
_SLOWEST_CAMERA_S = 0.3  # the first search waits this long for all to deliver
_SIGNS = CORNER_SIGNS.tolist()


class Turns:
    """Two holes a tick fix the offset and the yaw, so the views take turns: in a rig of four, by diagonals."""

    def __init__(self) -> None:
        self._turn = 0
        self._last_turns: dict[View, int] = {}
        self.looked_at: list[View] = []  # in the last turn

    def take(self, views: Iterable[View], look: Callable[[list[View]], Mapping[View, Seen]]) -> dict[View, Seen]:
        """Look at one view in each half of the container, and at that half's others only if it shows nothing.

        `views` are those that the new frames should show. `look` returns those of its views that it saw.
        """
        halves = _halves(sorted(views, key=self._place_in_queue))
        self.looked_at = [half[0] for half in halves]
        if not halves:
            return {}
        self._turn += 1
        self._last_turns |= dict.fromkeys(self.looked_at, self._turn)
        seen = dict(look(self.looked_at))
        if others := [view for first, *rest in halves if first not in seen for view in rest]:
            seen |= look(others)
            self.looked_at = self.looked_at + others
        return seen

    def _place_in_queue(self, view: View) -> tuple[int, float]:
        end, side = _SIGNS[view[1]]
        return self._last_turns.get(view, 0), -end * side


def _halves(views: list[View]) -> list[list[View]]:
    """By end, or by side if they all lie at one end."""
    axis = 0 if len({_SIGNS[corner][0] for _, corner in views}) > 1 else 1
    return [half for sign in (1, -1) if (half := [view for view in views if _SIGNS[view[1]][axis] == sign])]


class SearchTimer:
    """A search is slow, so it runs twice a second. Free-running cameras each lend it their newest frame."""

    def __init__(self, cameras: int = 1) -> None:
        self._cameras = cameras
        self._newest: dict[str, Frame] = {}
        self._first_s, self._searched_s = math.inf, -math.inf

    def note(self, frames: Sequence[Frame]) -> None:
        self._newest |= {frame.camera: frame for frame in frames}

    def frames_due(self) -> list[Frame]:
        """The frames to search now, or none if it is too soon."""
        now_s = max((frame.time_s for frame in self._newest.values()), default=-math.inf)
        if not now_s - self._searched_s > _SEARCH_EVERY_S - 1e-6:
            return []
        self._first_s = min(self._first_s, now_s)
        if len(self._newest) < self._cameras and now_s - self._first_s < _SLOWEST_CAMERA_S:
            return []
        self._searched_s = now_s
        return [frame for frame in self._newest.values() if now_s - frame.time_s < _SAME_INSTANT_S]
