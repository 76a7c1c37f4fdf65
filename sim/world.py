"""Everything on the far side of the pilot's seams, in lockstep: time passes only while the loop waits."""

from dataclasses import replace

from cranepilot.hal.links.link import Link
from cranepilot.hal.messages import Job
from cranepilot.sim.cameras import FRAME_S, SimulatedCamera
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.plc import SCAN_S, Io, Plc
from cranepilot.sim.referee import Referee


class World:
    """A `Clock`. Its operator asks for a pick and holds consent throughout."""

    def __init__(self, yard: Yard, plc: Plc, plc_link: Link, cameras: list[SimulatedCamera]) -> None:
        self._yard, self._plc, self._link, self._cameras = yard, plc, plc_link, cameras
        self._io = Io(yard.time_s, yard.sensors())
        self.referee = Referee(yard)
        self._run_due_tasks()

    def now_s(self) -> float:
        return self._yard.time_s

    def wait_until(self, time_s: float) -> None:
        yard = self._yard
        for _ in range(round((time_s - yard.time_s) / yard.step_s)):
            yard.step(self._io.speeds, self._io.turn_locks)
            self.referee.watch()
            self._run_due_tasks()

    def _run_due_tasks(self) -> None:
        yard, io = self._yard, self._io
        if self._due(SCAN_S):
            io.time_s, io.inputs = yard.time_s, replace(yard.sensors(), job=Job.PICK, consent=True)
            heard = self._link.receive()
            said = self._plc.scan(io, heard)
            self._link.send(said)
            self.referee.listen(heard, said)
        if self._due(FRAME_S):
            snapshot = yard.snapshot()
            for camera in self._cameras:
                camera.trigger(snapshot)

    def _due(self, period_s: float) -> bool:
        step_s = self._yard.step_s
        return (self._yard.time_s + step_s / 2) % period_s < step_s
