"""The page over a recording: it plays at real speed, and any viewer can pause it or go to a tick."""

import time
from contextlib import suppress

import numpy as np
from pydantic import NonNegativeInt, ValidationError

from cranepilot.app.hud.banner import is_alarm
from cranepilot.app.hud.hud import Hud, View
from cranepilot.app.hud.settings import HudSettings
from cranepilot.app.hud.view import Viewer
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.settings import TICK_S
from cranepilot.core.settings import Settings

_LEAD_IN_TICKS = 6  # after a jump, these bring back the cameras whose turn it is not
_LEFT_S = 60.0
_MOST_MARKS = 500


class _Command(Settings):
    play: bool
    tick: NonNegativeInt | None = None


class ReplayPage:
    def __init__(self, recording: Recording, settings: HudSettings) -> None:
        self._recording, self._settings = recording, settings
        self._times_s = recording.times_s - recording.times_s[0]
        about = {"ticks": len(recording), "length_s": float(self._times_s[-1]), "marks": _marks(recording)}
        self.hud = Hud(settings, {"replay": about})
        self._playing = True

    def serve(self) -> None:
        """Until nobody has looked for a minute."""
        seen_s = time.monotonic()
        self._go_to(0)
        while time.monotonic() - seen_s < _LEFT_S:
            before_s = time.monotonic()
            self.hud.await_command(TICK_S / 2)
            if self.hud.viewers:
                seen_s = time.monotonic()
                self._obey()
                self._play_on(seen_s - before_s)

    def _obey(self) -> None:
        """Of the many commands that dragging the slider gives, only the last counts."""
        for text in list(self.hud.commands())[-1:]:
            with suppress(ValidationError):
                command, last = _Command.model_validate_json(text), len(self._recording) - 1
                index = self._index if command.tick is None else min(command.tick, last)
                self._playing = command.play
                self._go_to(0 if command.play and index == last else index)

    def _play_on(self, passed_s: float) -> None:
        if self._playing:
            self._time_s += passed_s
            if (index := int(np.searchsorted(self._times_s, self._time_s, "right")) - 1) > self._index:
                self._playing = index < len(self._recording) - 1
                self._show(index)

    def _go_to(self, index: int) -> None:
        self._viewer = Viewer(
            self._recording.rig, self._settings, self._recording.settings.mode == "auto", recorded=True
        )
        self._index, self._time_s = -1, float(self._times_s[index])
        self._show(index)

    def _show(self, index: int) -> None:
        for earlier in range(max(self._index + 1, index - _LEAD_IN_TICKS), index):
            moment = self._recording[earlier]
            self._viewer.skip(moment.tick, moment.frames, moment.outlines_px)
        moment, self._index = self._recording[index], index
        view = self._viewer.view(moment.tick, moment.frames, moment.outlines_px)
        view["replay"] = {"tick": index, "time_s": float(self._times_s[index])}
        if self._playing:
            self.hud.show(lambda: view)
        else:
            self.hud.pause(view)


def _marks(recording: Recording) -> list[View]:
    """Where the state changes or an alarm begins."""
    marks: list[View] = []
    for each in recording.landmarks:
        if (alarm := any(map(is_alarm, each.events))) or each.new_state:
            marks.append({"tick": each.tick, "alarm": alarm})
    return sorted(marks, key=lambda mark: not mark["alarm"])[:_MOST_MARKS]
