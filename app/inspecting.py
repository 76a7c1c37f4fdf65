"""Inspection beside the real-time loop. The networks run in a process of their own, so they share no interpreter."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

import cv2
from pydantic import Field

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
        self._busy, self._problem, self._closing = False, "", threading.Event()
        self._camera_problem = camera.problem  # as of the last poll, which a busy pipe may put off
        self._thread = threading.Thread(target=self._work, name="inspection", daemon=True)

    def __enter__(self) -> Self:
        self._start()
        if error := self._pipe.recv():
            raise InputError(error)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._process.kill()
        self._thread.join()
        self._stop()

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

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._mounted, self._models), daemon=True)
        self._process.start()
        theirs.close()

    def _stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def _work(self) -> None:
        while not self._closing.wait(_POLL_S):
            if frame := self._camera.latest():
                self._frames.append(frame)
            self._camera_problem = self._camera.problem
            try:
                self._exchange()
            except (EOFError, OSError):
                self._problem = "the networks' process has ended, and is being started again"
                if not self._closing.wait(_RESTART_S):
                    self._stop()
                    self._start()
                    self._answers.append(None)

    def _exchange(self) -> None:
        if self._asked:
            frame, pose, size_ft = self._asked.popleft()
            self._pipe.send(Photograph(frame.read(whole(frame)), frame.time_s, pose, size_ft))
        if self._pipe.poll():
            answer = self._pipe.recv()
            self._problem = answer if isinstance(answer, str) else ""
            if isinstance(answer, Finding):
                self._answers.append(answer)


def _serve(pipe: Connection, mounted: RigCamera, models: Path | None) -> None:
    """First sends why it cannot work, or an empty text. It ends with the pipe, and so with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(_NICER_BY)
    cv2.setNumThreads(0)
    with suppress(EOFError, OSError):
        try:
            reader = RoofReader(mounted, models)
        except InputError as error:
            pipe.send(str(error))
            return
        pipe.send("")
        while True:
            pipe.send(reader.read(pipe.recv()))
