"""Which of a service's ticks make up a move, and so a file. It only watches: no pilot is restarted for its sake.

A pilot that waits, or has no target, remembers next to nothing. So a file begins with some seconds of that, from which
a fresh pilot reaches the same state.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cranepilot.controller.estimator import Offset
from cranepilot.controller.events import Event
from cranepilot.controller.machine import FINAL
from cranepilot.controller.recording.contents import Start, Take, begins_anew, is_shutting_down
from cranepilot.controller.tick import Tick
from cranepilot.hal.messages import Advice, State, Status

_LEAD_IN_TICKS = 160  # the drives' history forgets 30% in each, so by then all
_LEAD_IN_PIXEL_TICKS = 30  # to hold the search that found the target
_ENDING_S, _NO_OFFSET_S, _LONGEST_S = 2.0, 10.0, 3600.0
_BLAMED_S = 2.0  # trouble is often reported after the offset has gone

_PARKED_AFTER_S, _ASLEEP_AFTER_S = 30.0, 1200.0
_PARKED_SWAY_M, _PARKED_HEIGHT_M, _PARKED_MPS = 0.3, 0.1, 0.005
_GLANCE_EVERY_S, _GLANCE_S = 10.0, 0.1  # two ticks show every camera


@dataclass(eq=False)
class Reel:
    """One file's worth of ticks. The writer's thread sets its size, and the loop's all the rest."""

    began_s: float
    joined: bool = False  # whether its pilot may remember something from before its first tick
    faulted: bool = False
    ended: bool = False
    lost_ticks: int = 0  # since the last that was queued
    size_bytes: int = 0


class WholeRun:
    def __init__(self) -> None:
        self.reel: Reel | None = None

    def cut(self, take: Take) -> Iterator[tuple[Reel, Take]]:
        self.reel = self.reel or Reel(take.tick.time_s)
        yield self.reel, take


class Moves:
    def __init__(self, auto: bool, most_bytes: float) -> None:
        self._auto, self._most_bytes = auto, most_bytes
        self.reel: Reel | None = None
        self._recent: deque[Take] = deque(maxlen=_LEAD_IN_TICKS)
        self._skipped = False  # whether `_recent` has holes
        self._before: Tick | None = None
        self._heard: Status | None = None
        self._anchor: Offset | None = None
        self._active_s = self._offset_s = self._moved_s = -math.inf

    def cut(self, take: Take) -> Iterator[tuple[Reel, Take]]:
        tick, before, now_s = take.tick, self._before, take.tick.time_s
        anew = before is not None and begins_anew(before, tick)
        too_long = self.reel is not None and self._is_too_long(self.reel, now_s)
        if self.reel and (too_long or self._is_over(now_s) or (anew and self._auto)):
            self.reel.ended, self.reel = True, None
        if too_long:  # the next file goes straight on, or its lead-in alone might be too long
            self._recent.clear()
        self._remember(take, anew)
        if handled := not self._auto and self._lands_or_locks(tick):
            self._moved_s = now_s
        still_s = 0.0 if self._auto else self._still_s(tick)
        active = (handled or self._is_active(tick, anew)) and still_s < _ASLEEP_AFTER_S
        if active:
            self._active_s = now_s
        if self.reel:
            parked = still_s > _PARKED_AFTER_S and still_s % _GLANCE_EVERY_S > _GLANCE_S
            yield self.reel, take._replace(seen=[]) if parked else take
        elif active:
            self.reel = Reel(now_s)
            yield from ((self.reel, earlier) for earlier in self._opening(self.reel))
        if self.reel and self._went_wrong(tick):
            self.reel.faulted = True
        self._before = tick

    def _is_active(self, tick: Tick, anew: bool) -> bool:
        if not self._auto:
            return tick.offset is not None
        ended_before = self._before is not None and self._before.state in FINAL and not anew
        return tick.state is not State.IDLE and not ended_before and not is_shutting_down(tick)

    def _lands_or_locks(self, tick: Tick) -> bool:
        """A set-down has no offset, and nor has the pick of a box that vision rejected."""
        if not tick.inputs.status:
            return False
        now = tick.inputs.status.message
        before, self._heard = self._heard or now, now
        touches = now.landed_pins & ~before.landed_pins or now.slack_rope > before.slack_rope
        return bool(touches) or now.locks is not before.locks

    def _is_over(self, now_s: float) -> bool:
        return now_s - self._active_s > (_ENDING_S if self._auto else _NO_OFFSET_S)

    def _is_too_long(self, reel: Reel, now_s: float) -> bool:
        return now_s - reel.began_s > _LONGEST_S or reel.size_bytes > self._most_bytes

    def _went_wrong(self, tick: Tick) -> bool:
        before = self._before
        if self._auto:
            return tick.state is State.FAULT and not (is_shutting_down(tick) and before and before.state in FINAL)
        status = tick.inputs.status
        missed = status is not None and status.message.slack_rope and tick.cue.advice is Advice.RAISE
        broken = tick.state is State.FAULT or not status or bool(tick.inputs.camera_problem)
        blamed = broken and tick.time_s - self._active_s <= _BLAMED_S and not is_shutting_down(tick)
        return blamed or missed or tick.state is State.HOLD

    def _remember(self, take: Take, anew: bool) -> None:
        recent = self._recent
        if anew:
            recent.clear()
            take, self._skipped = take._replace(mark=replace(take.mark, start=Start.RELEASED_SERVICE)), False
        if recent and _is_deaf(take.tick) and _is_deaf(recent[-1].tick):
            self._skipped = True
            return
        recent.append(take)
        if len(recent) > _LEAD_IN_PIXEL_TICKS:
            recent[-_LEAD_IN_PIXEL_TICKS - 1] = recent[-_LEAD_IN_PIXEL_TICKS - 1]._replace(seen=[])

    def _opening(self, reel: Reel) -> list[Take]:
        first, *rest = self._recent
        if first.mark.start and not self._skipped:
            return [first, *rest]
        takes = [first._replace(mark=replace(first.mark, start=first.mark.start or Start.SERVICE)), *rest]
        reel.joined = not self._auto or first.tick.state is not State.IDLE
        return takes if reel.joined else [*map(leading_in, takes[:-1]), takes[-1]]

    def _still_s(self, tick: Tick) -> float:
        """For how long the spreader has hung over one spot of a container."""
        now_s, offset, anchor, status = tick.time_s, tick.offset, self._anchor, tick.inputs.status
        if offset:
            if (
                not anchor
                or now_s - self._offset_s > _NO_OFFSET_S
                or math.hypot(offset.x_m - anchor.x_m, offset.y_m - anchor.y_m) > _PARKED_SWAY_M
                or abs(offset.z_m - anchor.z_m) > _PARKED_HEIGHT_M
                or (status and max(map(abs, status.message.speeds)) > _PARKED_MPS)
            ):
                self._anchor, self._moved_s = offset, now_s
            self._offset_s = now_s
        return now_s - self._moved_s


def _is_deaf(tick: Tick) -> bool:
    """Such ticks tell a pilot nothing, so a long run of them must not push out those that did."""
    return tick.inputs.status is None or tick.command.event == Event.ASK_ANEW


def leading_in(take: Take) -> Take:
    return take._replace(mark=replace(take.mark, lead_in=True))
