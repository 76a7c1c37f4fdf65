"""All that faults do at the yard's end, in lockstep or in real time.

    injector = Injector(scenario.faults, yard, make_plc, plc_link, bench, list(rig), seed)
    world = World(yard, desk, injector, injector.link, shutters)  # it stands in for the PLC
    cameras = [injector.camera(name, shutter) for name, shutter in zip(rig, shutters)]

Run until the move is over and `injector.settled`, then read `injector.stop.stop_ms` and `injector.harm`.
With no faults it changes nothing. All times are the yard's.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from cranepilot.core.container import CORNER_NAMES
from cranepilot.hal.cameras.frame import Camera
from cranepilot.hal.codec import TIMEOUT_S, Receiver
from cranepilot.hal.links.link import Link, Packet
from cranepilot.hal.messages import STOPPED, Command, State, Status
from cranepilot.sim.faults.camera import FaultyCamera
from cranepilot.sim.faults.link import FaultyLink
from cranepilot.sim.faults.schedule import OnCall, Schedule, Spell
from cranepilot.sim.faults.stop import StopWatch
from cranepilot.sim.faults.table import Fault, check_cameras
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.plc import Io, Plc

_WATCH_S = 3.0  # after a fault clears, for anything that moves again
_INPUTS = {
    "consent-withdrawn": {"consent": False},
    "joystick-override": {"joystick_override": True},
    "emergency-stop": {"emergency_stop": True},
    "own-anti-sway": {"own_anti_sway": True},
}


class Bench(Protocol):
    """Whoever owns the controller's process and its cable. A scan calls each with True, and with False on clearing."""

    def kill(self, dead: bool) -> None:
        """End the controller with no last word; or start a new one."""

    def freeze(self, frozen: bool) -> None:
        """Suspend the controller; or let it carry on."""

    def unplug(self, out: bool) -> None:
        """Take the controller's adapter away; or give it back."""


class Injector:
    """A `Plc` round the one that `make_plc` makes, which it calls again for a restart."""

    def __init__(
        self,
        faults: Sequence[Fault],
        yard: Yard,
        make_plc: Callable[[], Plc],
        plc_link: Link,
        bench: Bench,
        cameras: Sequence[str],
        seed: int,
        timeout_s: float = TIMEOUT_S,
        on_call: OnCall | None = None,
    ) -> None:
        """`cameras` are the rig's names. `link` then takes the place of `plc_link`."""
        check_cameras(faults, cameras)
        self._yard, self._make_plc, self._first_camera = yard, make_plc, cameras[0]
        more, self._asked = on_call or OnCall()
        self._plc, self._schedule, self._commands = make_plc(), Schedule(faults, more), Receiver(Command, timeout_s)
        self._actions = {
            "controller-killed": bench.kill,
            "controller-frozen": bench.freeze,
            "adapter-unplugged": bench.unplug,
        }
        self._on: set[str] = set()
        self._state = State.IDLE
        self.link = FaultyLink(plc_link, self._schedule, lambda: yard.time_s, seed) if faults or more else plc_link
        self.stop = StopWatch()

    def camera(self, name: str, camera: Camera) -> Camera:
        """That camera with its faults. Its frames must be stamped on the yard's clock."""
        spells = self.camera_spells(name)
        return FaultyCamera(camera, spells, lambda: self._yard.time_s) if spells else camera

    def camera_spells(self, name: str) -> list[Spell]:
        return [
            spell
            for spell in self._schedule.spells
            if spell.fault.kind.part == "camera"
            and ("camera" not in spell.fault.kind.keys or name == (spell.fault.camera or self._first_camera))
        ]

    @property
    def began(self) -> bool:
        return bool(self._schedule.begun(self._yard.time_s))

    @property
    def not_begun(self) -> tuple[str, ...]:
        begun = self._schedule.begun(self._yard.time_s)
        return tuple(spell.fault.name for spell in self._schedule.spells if not (spell in begun or spell.on_call))

    @property
    def harm(self) -> str:
        """What the referee cannot know to be unsafe; empty if nothing."""
        return "Moved again after a stop without being asked anew" if self.stop.moved_again else ""

    @property
    def settled(self) -> bool:
        """Whether each fault so far has been watched for long enough since it cleared or, if it never does, began."""
        now_s = self._yard.time_s
        changes_s = (each.start_s if each.end_s == math.inf else each.end_s for each in self._schedule.begun(now_s))
        return all(now_s - change_s >= _WATCH_S for change_s in changes_s)

    def mend(self) -> None:
        """After the move: undo what is still being done to the bench, which may have more moves to run."""
        for name in self._on & {"controller-frozen", "adapter-unplugged"}:
            self._actions[name](False)

    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        schedule = self._schedule
        if not schedule.spells:
            return self._plc.scan(io, messages)
        received = self._commands.poll(messages, io.time_s)
        self._state = received.message.state if received else self._state
        for name in self._asked():
            schedule.call(name, io.time_s)
        schedule.hear(self._state, io.inputs.job, io.time_s)
        faults = schedule.on(io.time_s)
        before, self._on = self._on, {fault.name for fault in faults}
        for name, act in self._actions.items():
            if name in before ^ self._on:
                act(name in self._on)
        self._yard.locks_jammed = "twistlock-stuck" in self._on
        for fault in faults:
            io.inputs = _misread(io.inputs, fault)
        said: list[Packet] = []
        if plc_down := "plc-restart" in self._on:
            io.speeds, io.turn_locks, io.open_locks = STOPPED, False, False
        else:
            io.restarted = "plc-restart" in before
            if io.restarted:
                self._plc = self._make_plc()
            said = self._plc.scan(io, messages)
        fault_s = min((spell.start_s for spell in schedule.begun(io.time_s)), default=None)
        self.stop.watch(io, received.message if received else None, fault_s, plc_down)
        return said


def _misread(inputs: Status, fault: Fault) -> Status:
    pin = 1 << CORNER_NAMES.index(fault.corner)
    if fault.name == "pin-stuck-on":
        return replace(inputs, landed_pins=inputs.landed_pins | pin)
    if fault.name == "pin-stuck-off":
        return replace(inputs, landed_pins=inputs.landed_pins & ~pin)
    return Status.of(vars(inputs) | _INPUTS.get(fault.name, {}))
