"""The cameras' own process. It draws the snapshots that the yard sends, and serves them as MJPEG streams."""

import gc
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from queue import SimpleQueue

import cv2

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import Frame, StillFrame, Window, whole
from cranepilot.hal.cameras.jpeg import decoded, encoded
from cranepilot.hal.clock import WallClock
from cranepilot.sim.cameras import FRAME_S
from cranepilot.sim.faults.camera import FaultyCamera
from cranepilot.sim.faults.schedule import Spell
from cranepilot.sim.hil.feeds import Brief, Progress, Shot
from cranepilot.sim.hil.pictures import Pictures
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scene import Container
from cranepilot.sim.streams import StreamServer

_IN_TIME_S = 0.8 * FRAME_S
_SWITCH_S = 0.0005  # so that drawing the next frames does not hold up the sending of these


@dataclass(frozen=True)
class _Packed:
    """A `Frame` as JPEG, so that a late camera's queue takes little memory."""

    jpeg: bytes
    camera: str
    time_s: float
    size_px: tuple[int, int]

    def read(self, window: Window, step: int = 1) -> Image:
        return StillFrame(decoded(self.jpeg)).read(window, step)


@dataclass
class _Sensor:
    """A `Camera` that holds the frame just drawn."""

    frame: Frame | None = None
    spells: list[Spell] = field(default_factory=list)

    def latest(self) -> Frame | None:
        return self.frame


class Broadcast:
    def __init__(self, brief: Brief, server: StreamServer) -> None:
        self._brief, self._server, self._clock = brief, server, WallClock()
        self._look, self._pictures = brief.look, Pictures(brief.true_rig, Studio(*brief.look))
        self._pictures.warm_up(brief.first)
        self._sensors = {name: _Sensor() for name in brief.true_rig}
        self._exposed_s, self._behind = 0.0, False
        self._cameras = {
            name: FaultyCamera(sensor, sensor.spells, lambda: self._exposed_s) for name, sensor in self._sensors.items()
        }
        self._boxes: dict[tuple[int, bytes], Container] = {}
        self._outbox = SimpleQueue[tuple[float, list[tuple[str, bytes, float]]]]()
        threading.Thread(target=self._keep_sending, name="sender", daemon=True).start()

    def show(self, shot: Shot) -> Progress:
        if shot.look != self._look:
            self._look, self._pictures = shot.look, Pictures(self._brief.true_rig, Studio(*shot.look))
        # The renderer knows a box by its identity, which a copy from another process has lost.
        keyed = {(box.look_seed, box.world_from_container.tobytes()): box for box in shot.snapshot.containers}
        self._boxes = {key: self._boxes.get(key, box) for key, box in keyed.items()}
        images = self._pictures.draw(replace(shot.snapshot, containers=tuple(self._boxes.values())), self._behind)
        self._exposed_s, parts, quality = shot.exposed_s, [], self._brief.jpeg_quality
        for name, sensor in self._sensors.items():
            size_px = self._brief.true_rig[name].lens.size_px
            sensor.frame = _Packed(encoded(images[name], quality), name, shot.exposed_s, size_px)
            sensor.spells[:] = shot.spells[name]
            if frame := self._cameras[name].latest():
                jpeg = frame.jpeg if isinstance(frame, _Packed) else encoded(frame.read(whole(frame)), quality)
                parts.append((name, jpeg, frame.time_s))
        due_s = shot.exposed_s + self._brief.delay_s
        self._outbox.put((due_s, parts))
        now_s = self._clock.now_s()
        self._behind = now_s - shot.exposed_s > _IN_TIME_S
        return Progress(shot.exposed_s, max(due_s, now_s), self._server.all_read)

    def _keep_sending(self) -> None:
        """An instant's frames leave together, and at the delay that the pilot's settings state."""
        while True:
            due_s, parts = self._outbox.get()
            self._clock.wait_until(due_s)
            for part in parts:
                self._server.publish_jpeg(*part)


def serve(yard: Connection) -> None:
    brief: Brief = yard.recv()
    cv2.setNumThreads(0)
    sys.setswitchinterval(_SWITCH_S)
    try:
        with StreamServer(brief.true_rig, *brief.address) as server:
            broadcast = Broadcast(brief, server)
            gc.freeze()
            yard.send({name: server.url(name) for name in brief.true_rig})
            while True:
                shot = yard.recv()
                if not yard.poll():  # when it falls behind, it skips to the newest
                    yard.send(broadcast.show(shot))
    except InputError as error:
        yard.send(error)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):  # the yard has gone
        serve(Connection(int(sys.argv[1])))
