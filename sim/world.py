"""Everything on the far side of the pilot's seams, in lockstep: time passes only while the loop waits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from cranepilot.hal.links.link import Link, Packet
from cranepilot.sim.cameras import Shutter
from cranepilot.sim.desk import Desk
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.plc import SCAN_S, Io, Plc
from cranepilot.sim.referee import Referee


@dataclass
class MemoryLink:
    """One end of a `Link` that loses and delays nothing."""

    _inbox: list[Packet]
    _outbox: list[Packet]

    @classmethod
    def pair(cls) -> tuple[Self, Self]:
        there: list[Packet] = []
        back: list[Packet] = []
        return cls(back, there), cls(there, back)

    def send(self, packets: Sequence[Packet]) -> None:
        self._outbox += packets

    def receive(self) -> list[Packet]:
        packets = self._inbox.copy()
        self._inbox.clear()
        return packets


class World:
    """A `Clock`."""

    def __init__(self, yard: Yard, desk: Desk, plc: Plc, plc_link: Link, cameras: Sequence[Shutter]) -> None:
        self._yard, self._desk, self._plc, self._link, self._cameras = yard, desk, plc, plc_link, cameras
        self._io = Io(yard.time_s, yard.sensors())
        self._scan_due_s = self._shutter_due_s = 0.0
        self.referee = Referee(yard, desk)
        self._run_due_tasks()

    def now_s(self) -> float:
        return self._yard.time_s

    def wait_until(self, time_s: float) -> None:
        yard, io = self._yard, self._io
        while time_s - yard.time_s > yard.step_s / 2:
            free_s = min(time_s, self._scan_due_s, self._shutter_due_s) - yard.time_s
            yard.step(io.speeds, io.turn_locks, io.open_locks, max(1, round(free_s / yard.step_s)))
            self.referee.watch()
            self._run_due_tasks()

    def _run_due_tasks(self) -> None:
        yard, io = self._yard, self._io
        until_s = yard.time_s + yard.step_s / 2
        if self._scan_due_s < until_s:
            self._scan_due_s += SCAN_S
            io.time_s, io.inputs = yard.time_s, yard.sensors(**self._desk.signals())
            heard = self._link.receive()
            said = self._plc.scan(io, heard)
            self._link.send(said)
            self.referee.listen(heard, said)
        if self._shutter_due_s < until_s:
            snapshot = yard.snapshot()
            for camera in self._cameras:
                if camera.due_s < until_s:
                    camera.trigger(snapshot)
            self._shutter_due_s = min(camera.due_s for camera in self._cameras)
