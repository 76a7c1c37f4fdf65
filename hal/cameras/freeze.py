"""Telling a frozen picture from a live one, frame by frame.

A frozen picture need not repeat exactly: an H.264 encoder goes on refining it, by as much as a still scene's noise.
But refinement neither shifts the picture, as motion does, nor takes back the last change, as noise does.
"""

from collections import deque

from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.picture import amount, difference, motion, persistence

# Levels are grey levels, as a root mean square.
_REPEAT_LEVELS = 0.1  # less change than this is none
_FAINT_LEVELS = 0.5  # refinement can pass for this much motion or noise
_PLAIN_MOTION_LEVELS = 1.0
_BEYOND_CODEC_LEVELS = 8.0  # so much change is motion, even if too fast to follow
_SUDDEN = 0.3  # a hanging load does not slow to this share of its speed in one frame
_NOISE_PERSISTENCE = -0.33
_SIGNS_TO_THAW = 3  # a key frame and its successor can both look alive
_FROZEN_AFTER_S = 0.12  # a camera that pads its frame rate repeats a picture for less


class FreezeWatch:
    """A repeat, or motion that stops dead, raises doubt. Motion or fresh noise ends it."""

    def __init__(self) -> None:
        self.frozen = False
        self._previous: Image | None = None
        self._change: Floats | None = None
        self._motions: deque[float] = deque(maxlen=3)
        self._live_s = self._changed_s = 0.0
        self._signs_needed = 0
        self._least_motion = _FAINT_LEVELS

    def is_live(self, small: Image, time_s: float) -> bool:
        """False from the first doubtful frame. `frozen` follows when the doubt lasts."""
        if self._shows_life(small, time_s):
            self._live_s, self.frozen, self._least_motion = time_s, False, _FAINT_LEVELS
            return True
        if not self.frozen and time_s - self._live_s > _FROZEN_AFTER_S:
            self.frozen, self._signs_needed = True, _SIGNS_TO_THAW
        return False

    def _shows_life(self, small: Image, time_s: float) -> bool:
        previous, self._previous = self._previous, small
        if previous is None:
            return True
        change = difference(small, previous)
        levels = amount(change)
        if levels < _REPEAT_LEVELS:
            # Key frames must not add up to a thaw, but the frames of a camera that pads its rate must.
            if self.frozen and time_s - self._changed_s > _FROZEN_AFTER_S:
                self._signs_needed = _SIGNS_TO_THAW
            return False
        self._changed_s = time_s
        before, self._change = self._change, change
        moved = levels if levels > _BEYOND_CODEC_LEVELS else motion(change, small)
        usual = min(self._motions, default=0.0)
        self._motions.append(moved)
        if not self._signs_needed:
            least_motion = min(_SUDDEN * usual, _PLAIN_MOTION_LEVELS)
            if usual > _FAINT_LEVELS and moved < least_motion:
                self._signs_needed, self._least_motion = 1, max(least_motion, _FAINT_LEVELS)
        elif moved > self._least_motion or (
            levels > _FAINT_LEVELS and before is not None and persistence(change, before) < _NOISE_PERSISTENCE
        ):
            self._signs_needed -= 1
        elif self.frozen:
            self._signs_needed = _SIGNS_TO_THAW
        return not self._signs_needed
