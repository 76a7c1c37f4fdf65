"""Perception for a loop in real time. A search outlasts the link's time-out, so it runs beside the ticks."""

import traceback
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.pose import solve_pose
from cranepilot.vision.lockholes.sighting import Observation, Perception, Predict, Sighting
from cranepilot.vision.rig import Rig

_MOST_TICKS_BEHIND = 12
_TICKS_HANDED_OVER = 3  # enough to show how fast the holes move
_STALE_S = 0.3


class BackgroundSearch:
    """A `Perception` while it is entered as a context. `searcher` is used on another thread, `tracker` on this one."""

    def __init__(self, rig: Rig, tracker: Perception, searcher: Perception) -> None:
        self._rig, self._tracker, self._searcher = rig, tracker, searcher
        self._worker = ThreadPoolExecutor(1, "search")
        self._search: tuple[int, Future[Observation]] | None = None  # with the size that it looks for
        self._behind: deque[Sequence[Frame]] = deque(maxlen=_MOST_TICKS_BEHIND)
        self.problem = ""  # why the last search broke off, in words that stay the same while the cause does

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._behind.clear()
        self._worker.shutdown()

    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict, least_depth_m: float = 0) -> Observation:
        if predict(frames[0].time_s) is not None:
            return self._tracker.observe(frames, size_ft, predict, least_depth_m)
        found = Observation()
        if self._search:
            searched_ft, search = self._search
            if not search.done():
                self._behind.append(frames)
                return found
            found, self._search = self._result(search), None
            if found.sightings:
                fresh = searched_ft == size_ft and frames[0].time_s - found.sightings[-1].time_s < _STALE_S
                return found if fresh else Observation()
        self._behind.clear()
        self._search = size_ft, self._worker.submit(self._find, frames, size_ft, least_depth_m)
        return found

    def _result(self, search: Future[Observation]) -> Observation:
        """One bad picture must not end the program: the next search starts afresh."""
        if error := search.exception():
            place = traceback.extract_tb(error.__traceback__)[-1]
            self.problem = f"the search broke off with {type(error).__name__} in {place.name}, line {place.lineno}"
            return Observation(reason=self.problem)
        self.problem = ""
        return search.result()

    def _find(self, frames: Sequence[Frame], size_ft: int, least_depth_m: float) -> Observation:
        """Search, then follow the holes through the frames that came meanwhile: the spreader has moved on."""
        found = self._searcher.observe(frames, size_ft, lambda _: None, least_depth_m)
        if not found.sightings:
            return found
        geometry = HoleGeometry(self._rig, size_ft)
        pose = solve_pose(geometry, found.sightings).pose
        recent: deque[tuple[Sighting, ...]] = deque([found.sightings], maxlen=_TICKS_HANDED_OVER)
        while self._behind:
            seen = self._searcher.observe(self._behind.popleft(), size_ft, lambda _: pose, least_depth_m).sightings
            if (
                len({sighting.corner for sighting in seen}) > 1
                and (fit := solve_pose(geometry, seen, pose)).is_consistent
            ):
                pose[:] = fit.pose
                recent.append(seen)
        return Observation(tuple(sighting for sightings in recent for sighting in sightings))
