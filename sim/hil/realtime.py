"""One move in real time, with a pilot that is known only from the link."""

import time
from collections.abc import Callable
from dataclasses import replace

from cranepilot.controller.events import RESPONSES, Event, Notice
from cranepilot.controller.machine import FINAL
from cranepilot.hal.clock import WallClock
from cranepilot.hal.links.link import Link
from cranepilot.hal.messages import Command, State
from cranepilot.sim.cameras import FRAME_S
from cranepilot.sim.desk import Desk
from cranepilot.sim.ending import OUT_OF_TIME, OUT_OF_TOLERANCE, SILENT
from cranepilot.sim.faults.injector import Bench, Injector
from cranepilot.sim.faults.schedule import Spell
from cranepilot.sim.faults.table import Fault
from cranepilot.sim.hil.cabinet import Cabinet
from cranepilot.sim.hil.feeds import Feeds, Look, Shot
from cranepilot.sim.hil.punctuality import Punctuality
from cranepilot.sim.move import MoveResult, conclude, is_at_rest
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.plc import SCAN_S, Io
from cranepilot.sim.scene import Snapshot
from cranepilot.sim.setup import Setup
from cranepilot.sim.world import World

_STEP_S = 0.01  # scans and frames both fall on multiples of this
_STEADY_S = 1.0  # for this long the pilot has been heard and the streams read, before the operator asks
_GONE_S = 1.0


class RealTimeMove:
    """A `Clock` on the yard's time, and the `Shutter` of all its cameras at once."""

    def __init__(self, setup: Setup, yard: Yard, feeds: Feeds, cabinet: Cabinet, link: Link, bench: Bench) -> None:
        self._setup, self._yard, self._feeds, self._cabinet, self._link = setup, yard, feeds, cabinet, link
        scenario, self._wall = setup.scenario, WallClock()
        self._injector = Injector(
            scenario.faults, yard, lambda: cabinet, link, bench, list(setup.rig), setup.seed, cabinet.timeout_s
        )
        self._spells = {name: self._injector.camera_spells(name) for name in setup.rig}
        for name in scenario.black_cameras:
            self._spells[name].append(Spell(Fault(name="camera-black"), scenario.black_from_s))
        self._restarts = any(fault.name == "controller-killed" and not fault.for_good for fault in scenario.faults)
        self._states = [State.IDLE]
        self._all_read = False
        self._unread_s = self._wall.now_s()
        self.punctuality = Punctuality(0.0, feeds.delay_s)
        self.due_s = 0.0

    def await_pilot(self, waiting: Callable[[bool], None]) -> None:
        """The yard stands still and the desk asks for nothing. `waiting` is told whether the pilot is heard idle."""
        yard, cabinet, wall = self._yard, self._cabinet, self._wall
        start_s = wall.now_s()
        scan_s = shot_s = 0.0
        while True:
            wall.wait_until(start_s + min(scan_s, shot_s))
            cabinet.origin_s = wall.now_s()
            if (waited_s := cabinet.origin_s - start_s) >= shot_s:
                shot_s += FRAME_S * (1 + (waited_s - shot_s) // FRAME_S)
                self._shoot(yard.snapshot())
            if waited_s >= scan_s:
                scan_s += SCAN_S * (1 + (waited_s - scan_s) // SCAN_S)
                self._link.send(cabinet.scan(Io(yard.time_s, yard.sensors()), self._link.receive()))
            idle = cabinet.heard is not None and not cabinet.heard.drive and cabinet.heard.state not in FINAL
            heard, read = idle and cabinet.heard_for_s > _STEADY_S, cabinet.origin_s - self._unread_s > _STEADY_S
            if heard and read:
                # The frames keep their rhythm, which the pilot's ticks have fallen in with.
                cabinet.origin_s = start_s + shot_s
                return
            waiting(heard)

    def run(self, on_step: Callable[[Yard, Command | None], None]) -> MoveResult:
        """Call after `await_pilot`."""
        yard, injector, scenario = self._yard, self._injector, self._setup.scenario
        self.punctuality = Punctuality(self._cabinet.origin_s, self._feeds.delay_s)
        self._wall.wait_until(self._cabinet.origin_s)
        started_s, desk = time.perf_counter(), Desk(yard, scenario)
        self._world = World(yard, desk, injector, injector.link, [self])
        referee, ending, ended_s = self._world.referee, None, None
        while not referee.harm and yard.time_s < scenario.time_limit_s:
            self.wait_until(yard.time_s + _STEP_S)
            referee.harm = referee.harm or injector.harm
            on_step(yard, heard := self._cabinet.heard)
            if heard and heard.state is not self._states[-1]:
                self._states.append(heard.state)
                ending = ending or (heard if heard.state in FINAL else None)
            gone = self._cabinet.silent_for_s > _GONE_S
            if not ((ending or gone or injector.stop.halted) and is_at_rest(yard)):
                ended_s = None
                continue
            if ending and ending.state is State.DONE and desk.has_more and referee.outcome == "done":
                desk.next_job()
                ending = None
                continue
            ended_s = ended_s or yard.time_s
            returning = self._restarts and injector.began and self._cabinet.heard_for_s < _STEADY_S
            if injector.settled and not returning:
                break
        states, reason = [state.name.lower() for state in self._states], self._reason(ending, ended_s is not None)
        move = conclude(self._setup, yard, self, referee, desk, injector, ended_s, started_s, states, reason)
        injector.mend()
        return move

    def now_s(self) -> float:
        return self._yard.time_s

    def wait_until(self, time_s: float) -> None:
        while time_s - self._yard.time_s > _STEP_S / 2:
            next_s = self._yard.time_s + _STEP_S
            self._wall.wait_until(due_s := self._cabinet.origin_s + next_s)
            self._world.wait_until(next_s)
            self.punctuality.note_step(due_s, self._wall.now_s())

    def trigger(self, snapshot: Snapshot) -> None:
        self.due_s += FRAME_S
        self._shoot(snapshot)

    def latest(self) -> None:
        """The frames go to the streams."""

    def _shoot(self, snapshot: Snapshot) -> None:
        origin_s = self._cabinet.origin_s
        spells = {
            name: [replace(spell, start_s=origin_s + spell.start_s) for spell in spells]
            for name, spells in self._spells.items()
        }
        look = Look(self._setup.seed, self._setup.weather)
        for progress in self._feeds.show(Shot(snapshot, look, origin_s + snapshot.time_s, spells)):
            self.punctuality.note_frames(progress)
            self._all_read = progress.all_read
        if not self._all_read:
            self._unread_s = self._wall.now_s()

    def _reason(self, ending: Command | None, ended: bool) -> str:
        if ending is None:
            return SILENT if ended else OUT_OF_TIME
        if ending.state is State.FAULT and ending.event in RESPONSES:
            return Notice(Event(ending.event)).text
        return OUT_OF_TOLERANCE
