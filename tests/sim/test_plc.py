from dataclasses import replace

import pytest

from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.messages import STOPPED, Command, Locks, Status
from cranepilot.sim.plc import Io, VirtualPlc

FREE = Status(locks=Locks.UNLOCKED, consent=True)
EVERYTHING = Command(0.1, 0.2, -0.3, 0.0, drive=True, lock=True)


@pytest.mark.parametrize(
    ("command", "inputs", "speeds", "turns"),
    [
        ({}, {}, (0.1, 0.2, -0.3, 0), False),
        ({"drive": False}, {}, STOPPED, False),
        ({"test_pattern": True}, {}, STOPPED, False),
        ({"test_pattern": True}, {"landed_pins": 15, "slack_rope": True}, STOPPED, False),
        ({}, {"consent": False, "landed_pins": 15, "slack_rope": True}, STOPPED, False),
        ({}, {"landed_pins": 15}, (0, 0, -0.3, 0), False),
        ({}, {"landed_pins": 7, "slack_rope": True}, STOPPED, False),
        ({}, {"landed_pins": 15, "slack_rope": True}, STOPPED, True),
        ({"hoist_mps": 0.3}, {"landed_pins": 15, "locks": Locks.NEITHER}, STOPPED, False),
        ({"hoist_mps": 0.3}, {"landed_pins": 15, "locks": Locks.LOCKED}, (0, 0, 0.3, 0), False),
        ({"hoist_mps": 0.3}, {"landed_pins": 15, "locks": Locks.LOCKED, "twin_boxes": True}, STOPPED, False),
        ({"hoist_mps": 0.3}, {"overload": True}, (0.1, 0.2, 0, 0), False),
    ],
)
def test_interlocks(command, inputs, speeds, turns):
    io = Io(0, replace(FREE, **inputs))
    VirtualPlc().scan(io, Sender(Command).pack(replace(EVERYTHING, **command), 0))
    assert (io.speeds, io.turn_locks) == (pytest.approx(speeds), turns)


def test_after_a_silence_nothing_moves_until_consent_is_given_anew():
    plc, sender, receiver = VirtualPlc(), Sender(Command), Receiver(Status)

    def scan(time_s, heard=True, consent=True):
        io = Io(time_s, replace(FREE, consent=consent))
        said = plc.scan(io, sender.pack(EVERYTHING, time_s) if heard else [])
        return any(io.speeds), receiver.poll(said, time_s).message.consent

    assert scan(0) == scan(0.1, heard=False) == (True, True)
    assert scan(0.16, heard=False) == scan(0.2) == scan(0.3, consent=False) == (False, False)
    assert scan(0.4) == (True, True)


@pytest.mark.parametrize("trouble", ["joystick_override", "emergency_stop", "own_anti_sway", "restarted"])
def test_a_takeover_or_a_restart_ends_consent_until_it_is_given_anew(trouble):
    plc, sender, receiver = VirtualPlc(), Sender(Command), Receiver(Status)

    def scan(restarted=False, **inputs):
        io = Io(0, replace(FREE, **inputs), restarted=restarted)
        said = plc.scan(io, sender.pack(EVERYTHING, 0))
        return any(io.speeds), receiver.poll(said, 0).message.consent

    assert scan(**{trouble: True}) == scan() == scan(consent=False) == (False, False)
    assert scan() == (True, True)
