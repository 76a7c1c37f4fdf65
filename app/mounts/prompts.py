"""Telling the person at the levers what to do next, and what keeps it from counting."""

import math
from collections.abc import Callable

from cranepilot.controller.mounts.steps import LONGEST_SESSION_S, PROMPTS, Checklist
from cranepilot.controller.tick import Tick

_HINDERED_S = 3.0  # holes go out of sight for a moment in every landing
_AFTERWARDS_S = 2.0  # for the last frames to arrive


class Prompter:
    def __init__(self, checklist: Checklist, tell: Callable[[str], None]) -> None:
        self._checklist, self._tell = checklist, tell
        self._step = self._left = self._told = ""
        self._unhindered_s: float | None = None
        self._busy_s, self._began_s = 0.0, math.inf

    def follow(self, tick: Tick) -> bool:
        """Returns whether the session is over."""
        progress, now_s = self._checklist.progress, tick.time_s
        self._began_s = min(self._began_s, now_s)
        if now_s - self._began_s > LONGEST_SESSION_S:
            self._tell("A session ends after an hour")
            return True
        if progress.step != self._step:
            if self._step:
                self._tell("  Done")
            if progress.step:
                self._tell(f"Step {list(PROMPTS).index(progress.step) + 1} of {len(PROMPTS)}: {PROMPTS[progress.step]}")
        if progress.step and (progress.step, progress.left) != (self._step, self._left):
            self._tell(f"  To do: {progress.left}")
        self._step, self._left = progress.step, progress.left
        if not progress.hindrance or self._unhindered_s is None:
            self._unhindered_s, self._told = now_s, ""
        elif now_s - self._unhindered_s > _HINDERED_S and progress.hindrance != self._told:
            self._told = progress.hindrance
            self._tell(f"  Not counting: {progress.hindrance}")
        if progress.step:
            self._busy_s = now_s
        return now_s - self._busy_s > _AFTERWARDS_S
