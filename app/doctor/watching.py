"""Some seconds of every camera and of the link, together, as `run` would have them."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from cranepilot.app.config import Config
from cranepilot.app.placeholders import is_example
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import Frame
from cranepilot.hal.cameras.freeze import FreezeWatch
from cranepilot.hal.cameras.opening import open_reader
from cranepilot.hal.cameras.picture import contrast, sharpness, thumbnail
from cranepilot.hal.cameras.reader import DeliveredFrame
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.clock import WallClock
from cranepilot.hal.codec import Receiver
from cranepilot.hal.links.settings import LinkSettings, open_link
from cranepilot.hal.messages import Status

_EXAMPLE = "its address is still the example's; enter the real one in the settings"
_POLL_S, _CONNECT_S = 0.005, 6.0
_WHITE_LEVEL = 250


@dataclass
class CameraLog:
    settings: CameraSettings
    problem: str = ""
    newest: Frame | None = None
    # One for each frame.
    arrivals_s: list[float] = field(default_factory=list)
    late_s: list[float] = field(default_factory=list)
    sharpness: list[float] = field(default_factory=list)
    contrast: list[float] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)
    white_shares: list[float] = field(default_factory=list)
    frozen: list[bool] = field(default_factory=list)
    _freeze: FreezeWatch = field(default_factory=FreezeWatch)

    def note(self, frame: DeliveredFrame) -> None:
        if self.newest and self.newest.size_px != frame.size_px:
            self._freeze = FreezeWatch()
        self.newest, small = frame, thumbnail(frame.image)
        self._freeze.is_live(small, frame.time_s)
        self.frozen.append(self._freeze.frozen)
        self.arrivals_s.append(frame.delivered_s)
        self.late_s.append(frame.delivered_s - frame.time_s - self.settings.delay_s)
        self.sharpness.append(sharpness(small))
        self.contrast.append(contrast(small))
        self.levels.append(float(small.mean()))
        self.white_shares.append(float(np.mean(small >= _WHITE_LEVEL)))


@dataclass
class LinkLog:
    name: str = ""
    problem: str = ""  # of the wire
    refusal: str = ""  # why the last cycle was turned away
    newest: Status | None = None
    alive: list[bool] = field(default_factory=list)  # at each look since the first cycle


@dataclass
class Watch:
    cameras: dict[str, CameraLog]
    link: LinkLog
    ended_s: float = 0.0
    busy_cores: float = 0.0  # in reading and checking


def watch(config: Config, seconds: float) -> Watch:
    """The seconds count from when everything has answered, or has had its time to."""
    settings, wall, receiver = config.settings, WallClock(), Receiver(Status, config.settings.link.timeout_s)
    seen, readers, link = Watch({one.name: CameraLog(one) for one in settings.camera}, LinkLog()), {}, None
    with ExitStack() as stack:
        for name, log in seen.cameras.items():
            try:
                _refuse_example(log.settings)
                reader = open_reader(log.settings, config.rig[name].lens.size_px, wall, config.folder)
                readers[name] = stack.enter_context(reader)
            except InputError as error:
                log.problem = str(error)
        try:
            _refuse_example(settings.link)
            link = stack.enter_context(open_link(settings.link))
            seen.link.name = link.name
        except InputError as error:
            seen.link.problem = str(error).removeprefix("link: ")

        began_s = counted_from_s = wall.now_s()
        began_cpu_s = time.process_time()
        while (readers or link) and (now_s := wall.now_s()) < counted_from_s + seconds:
            for name, reader in readers.items():
                if isinstance(frame := reader.latest(), DeliveredFrame):
                    seen.cameras[name].note(frame)
                seen.cameras[name].problem = reader.problem
            if link:
                received = receiver.poll(link.receive(), wall.now_s())
                seen.link.problem, seen.link.refusal = link.problem, receiver.problem
                seen.link.newest = received.message if received else seen.link.newest
                seen.link.alive += [bool(received)] * bool(seen.link.newest)
            waiting = [name for name, one in readers.items() if not (seen.cameras[name].newest or one.problem)]
            if (waiting or (link and not (seen.link.newest or seen.link.refusal))) and now_s < began_s + _CONNECT_S:
                counted_from_s = now_s
            time.sleep(_POLL_S)
        seen.ended_s = wall.now_s()
        seen.busy_cores = (time.process_time() - began_cpu_s) / max(seen.ended_s - began_s, _POLL_S)
    return seen


def _refuse_example(part: CameraSettings | LinkSettings) -> None:
    if is_example(part):
        raise InputError(_EXAMPLE)
