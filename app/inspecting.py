"""Inspection beside the real-time loop. The networks run in a process of their own, so they share no interpreter."""

import os
import sys
from collections import deque
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import Self

import cv2
from pydantic import Field

from cranepilot.app.keeper import ENDED, Keeper
from cranepilot.controller.inspection import Finding
from cranepilot.controller.roof import CAMERA_NAME, Photograph, RoofCamera, RoofReader
from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import Frame, whole
from cranepilot.hal.cameras.health import CheckedCamera
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.vision.lockholes.sighting import Predict
from cranepilot.vision.rig import RigCamera

_POLL_S, _RESTART_S = 0.05, 5.0
_NICER_BY = 10
_DIED = "inspection: the networks' process ended as it started; check the free memory, and its own message if any"


class InspectionSettings(CameraSettings, RoofCamera):
    """The `[inspection]` table of crane.toml."""

    name: str = Field(default=CAMERA_NAME, min_length=1, description="The camera's name in the log")


class BackgroundInspector:
    """An `Inspector` while it is entered as a context. A tick only hands over a frame, or takes a finding."""

    def __init__(self, camera: CheckedCamera, mounted: RigCamera, models: Path | None) -> None:
        self._camera, self._mounted, self._models = camera, mounted, models
        self._frames: deque[Frame] = deque(maxlen=1)
        self._asked: deque[tuple[Frame, Floats, int]] = deque()
        self._answers: deque[Finding | None] = deque()
        self._busy, self._problem = False, ""
        self._camera_problem = camera.problem  # as of the last poll, which a busy pipe may put off
        self._first_words = SimpleQueue[str]()
        self._started = False
        self._keeper = Keeper(__name__, self._talk, self._lose, _RESTART_S)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self._keeper)
            if problem := self._first_words.get():
                raise InputError(_DIED if problem == ENDED else problem)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    @property
    def problem(self) -> str:
        return self._problem or self._camera_problem

    def inspect(self, size_ft: int | None, predict: Predict) -> Finding | None:
        if self._answers:
            self._busy = False
            return self._answers.popleft()
        if size_ft and self._frames and not self._busy:
            frame = self._frames.pop()
            if (pose := predict(frame.time_s)) is not None:
                self._busy = True
                self._asked.append((frame, pose, size_ft))
        return None

    def _talk(self, reader: Connection) -> None:
        reader.send((self._mounted, self._models))
        if problem := reader.recv():
            raise InputError(problem)
        self._report("")
        while True:
            if frame := self._camera.latest():
                self._frames.append(frame)
            self._camera_problem = self._camera.problem
            if self._asked:
                frame, pose, size_ft = self._asked.popleft()
                reader.send(Photograph(frame.read(whole(frame)), frame.time_s, pose, size_ft))
            if reader.poll(_POLL_S):
                self._answers.append(reader.recv())

    def _lose(self, problem: str) -> None:
        self._report(problem)
        self._frames.clear()
        self._asked.clear()
        self._answers.append(None)  # or a tick would wait for ever for the answer that was under way

    def _report(self, problem: str) -> None:
        self._problem = problem
        if not self._started:
            self._started = True
            self._first_words.put(problem)


def _serve(parent: Connection) -> None:
    """First sends why it cannot work, or an empty text."""
    os.nice(_NICER_BY)
    cv2.setNumThreads(0)
    try:
        reader = RoofReader(*parent.recv())
    except InputError as error:
        parent.send(str(error))
        return
    parent.send("")
    while True:
        parent.send(reader.read(parent.recv()))


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):  # the parent has gone
        _serve(Connection(int(sys.argv[1])))
