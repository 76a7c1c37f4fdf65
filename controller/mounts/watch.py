"""In service: sets each approach against the rig, names a camera that has been knocked, and corrects a changed delay.

It stands outside the pilot. All that it changes reaches a pilot as inputs, so each move still replays alone.
"""

import math
from collections import defaultdict, deque
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from cranepilot.controller.events import Event, Notice
from cranepilot.controller.mounts.evidence import Evidence, weigh
from cranepilot.controller.mounts.log import Log, Readings
from cranepilot.controller.mounts.submit import Submit, at_once
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.task import Task
from cranepilot.controller.tick import Tick
from cranepilot.hal.cameras.frame import Camera, Frame
from cranepilot.hal.cameras.restamped import RestampedCamera
from cranepilot.hal.messages import Locks
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.rig import Rig

# An approach is weighed as it passes this height, so that an alarm comes before its landing.
_WEIGHED_AT_M = 0.55
_SHORTEST_S, _LONGEST_S, _SILENCE_S = 2.0, 20.0, 1.1
_LEAD_IN_READINGS = 20
# Logs of odds: for an alarm, and for one supposition to rule out another.
_ALARMING, _DECISIVE = 14.0, 4.0
_SHIFTED_CONTAINERS = 3  # no three in a row are bent alike
_ELSEWHERE_S = 30.0  # after this long without a hole, or after a pick, the next container is another
_CHANGED_S, _CHANGED_SIGMAS, _CHECKED_SIGMA_S = 0.03, 4.0, 0.02
_MOST_CORRECTION_S = 0.35
_TOLD_FOR_S = 30.0


@dataclass
class _Watched(RestampedCamera):
    knocked: bool = False
    too_late: bool = False
    away: bool = True
    unchecked: bool = True  # its delay, since it last connected
    spell: int = 0  # counts the changes that outdate its sightings

    def latest(self) -> Frame | None:
        frame = super().latest()
        return None if self.knocked or self.too_late else frame


class RigWatch:
    """Give the loop the cameras that it wraps and its `alarms`, and `note` each tick."""

    def __init__(self, rig: Rig, settings: PilotSettings, submit: Submit[Evidence | None] = at_once) -> None:
        self._rig, self._settings, self._submit = rig, settings, submit
        self._cameras: dict[str, _Watched] = {}
        self._readings, self._sightings = Readings(), list[Sighting]()
        self._task: Task | None = None
        self._now_s = self._seen_s = 0.0
        self._height_m: float | None = None
        self._weighing: tuple[Future[Evidence | None], dict[str, int], int] | None = None
        self._container = 0  # counts them
        self._turned = defaultdict[str, float](float)
        self._shifted = deque[tuple[int, set[str]]](maxlen=_SHIFTED_CONTAINERS)  # each container's suspects
        self._knocks: dict[str, Notice] = {}  # by the camera's name, or by none while that is in doubt
        self._delays: dict[str, tuple[Notice, float]] = {}  # with how much longer each is told

    def camera(self, name: str, camera: Camera) -> Camera:
        watched = self._cameras.setdefault(name, _Watched(camera))
        watched.camera = camera
        return watched

    def alarms(self) -> tuple[Notice, ...]:
        return *self._knocks.values(), *(notice for notice, _ in self._delays.values())

    def problem(self, name: str) -> str:
        """Why a camera's frames are withheld, if they are."""
        camera = self._cameras[name]
        return "it has moved" if camera.knocked else "its delay has changed too much" if camera.too_late else ""

    def note(self, tick: Tick, problems: Mapping[str, str]) -> list[str]:
        """`problems` are the cameras' own. Returns remarks for the log."""
        passed_s, self._now_s = max(0.0, tick.time_s - self._now_s), tick.time_s
        self._delays = {name: (told, s - passed_s) for name, (told, s) in self._delays.items() if s > passed_s}
        for name, camera in self._cameras.items():
            if camera.away and not problems.get(name):
                if camera.too_late:
                    camera.too_late, camera.shift_s = False, 0.0
                    del self._delays[name]
                camera.unchecked = True
                self._outdate(name)
            camera.away = bool(problems.get(name))
        self._gather(tick)
        if not (self._weighing and self._weighing[0].done()):
            return []
        (weighed, spells, container), self._weighing = self._weighing, None
        if error := weighed.exception():
            return [f"An approach could not be set against the rig: {error!r}"]
        if not (evidence := weighed.result()):
            return []
        self._judge_mounts(evidence, container)
        if max(*evidence.turned_odds.values(), *evidence.shifted_odds.values()) > _ALARMING:
            return []  # a hole at the edge of its window can pass for a late one
        current = (name for name in evidence.late_s if self._cameras[name].spell == spells[name])
        return [remark for name in current if (remark := self._judge_delay(name, *evidence.late_s[name]))]

    def _outdate(self, name: str) -> None:
        self._cameras[name].spell += 1
        self._sightings = [seen for seen in self._sightings if seen.camera != name]

    def _gather(self, tick: Tick) -> None:
        inputs, before_m, sightings = tick.inputs, self._height_m, self._sightings
        self._height_m = height_m = -tick.offset.z_m if tick.offset else None
        status = inputs.status.message if inputs.status else None
        task = Task.asked(status, self._settings) if status else None
        # A carried box rocks the spreader, and every stack is followed by a pick.
        usable = status and task and status.locks is not Locks.LOCKED and not task.misfit(status)
        ended = before_m is not None and (height_m is None or height_m < _WEIGHED_AT_M <= before_m)
        if sightings and self._task:
            ended |= not (usable and task and task.size_ft == self._task.size_ft)
            ended |= not 0 <= tick.time_s - self._seen_s < _SILENCE_S or tick.time_s - sightings[0].time_s > _LONGEST_S
            if ended:
                self._weigh(self._task)
        if self._readings and tick.time_s < self._readings[-1].time_s:
            self._readings = Readings()
        if not self._sightings:
            del self._readings[:-_LEAD_IN_READINGS]
        self._readings.add(inputs)
        if status and status.locks is Locks.LOCKED:
            self._seen_s = -math.inf
        if usable and inputs.observation.sightings and (height_m is None or height_m > self._settings.hidden_below_m):
            self._container += not 0 <= tick.time_s - self._seen_s < _ELSEWHERE_S
            self._task, self._seen_s = task, tick.time_s
            self._sightings += [seen for seen in inputs.observation.sightings if seen.time_s > self._readings[0].time_s]

    def _weigh(self, task: Task) -> None:
        sightings, self._sightings = self._sightings, []
        long_enough = sightings[-1].time_s - sightings[0].time_s > _SHORTEST_S
        if long_enough and len({seen.corner for seen in sightings}) > 1 and not self._weighing:
            log = Log.of(task.size_ft, sightings, self._readings)
            weighed = self._submit(partial(weigh, self._rig, log, self._settings, task.drives_report))
            self._weighing = weighed, {name: camera.spell for name, camera in self._cameras.items()}, self._container

    def _judge_mounts(self, evidence: Evidence, container: int) -> None:
        turned, shifted = max(evidence.turned_odds.values()), max(evidence.shifted_odds.values())
        suspects = _likeliest(evidence.shifted_odds) if shifted > _ALARMING else set()
        if len(evidence.turned_odds) == sum(not self.problem(name) for name in self._cameras):
            # A long wait or a second attempt gives several approaches to one container.
            earlier = self._shifted.pop()[1] if self._shifted and self._shifted[-1][0] == container else set()
            self._shifted.append((container, suspects or earlier))
        if turned > _ALARMING and turned > shifted + _DECISIVE:
            for name, odds in evidence.turned_odds.items():
                self._turned[name] += odds
            suspects = _likeliest({name: self._turned[name] for name in evidence.turned_odds})
        else:
            suspects = suspects.intersection(*(each for _, each in self._shifted))
            if len(self._shifted) < _SHIFTED_CONTAINERS or not suspects:
                return
        names = " or ".join(name for name in self._rig if name in suspects)
        if len(suspects) > 1:
            self._knocks[""] = Notice(Event.CAMERA_KNOCKED, names)
            return
        self._knocks.pop("", None)
        self._knocks[names] = Notice(Event.CAMERA_KNOCKED, f"{names}; it is no longer used")
        self._cameras[names].knocked = True
        self._turned.clear()
        self._shifted.clear()
        self._outdate(names)

    def _judge_delay(self, name: str, late_s: float, sigma_s: float) -> str:
        camera = self._cameras[name]
        # Jitter and a rolling shutter move the estimate from one approach to the next, and the pilot allows for them.
        if abs(late_s) > max(_CHANGED_S, _CHANGED_SIGMAS * sigma_s) + 2 * self._settings.camera_timing_s:
            camera.shift_s -= late_s
            camera.too_late, camera.unchecked = abs(camera.shift_s) > _MOST_CORRECTION_S, False
            change = f"{name}, by {-1000 * camera.shift_s:+.0f} ms"
            outcome = "it is not used until it connects again" if camera.too_late else "corrected"
            notice = Notice(Event.CAMERA_DELAY_CHANGED, f"{change}; {outcome}")
            self._delays[name] = notice, math.inf if camera.too_late else _TOLD_FOR_S
            self._outdate(name)
        elif camera.unchecked and sigma_s < _CHECKED_SIGMA_S:
            camera.unchecked = False
            return f"camera {name}: its delay is right, to {1000 * late_s:+.0f} ± {1000 * sigma_s:.0f} ms"
        return ""


def _likeliest(odds: Mapping[str, float]) -> set[str]:
    return {name for name, each in odds.items() if each > max(odds.values()) - _DECISIVE}
