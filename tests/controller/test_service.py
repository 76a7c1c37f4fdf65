from dataclasses import replace

import pytest

from cranepilot.controller.events import Event
from cranepilot.controller.service import Service
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Inputs
from cranepilot.hal.codec import Received
from cranepilot.hal.messages import Job, Locks, State, Status
from cranepilot.vision.rig import load_rig

ASKING = Status(rope_m=9, size_ft=40, locks=Locks.UNLOCKED, job=Job.PICK, consent=True)
LET_GO = replace(ASKING, consent=False)


class Running:
    def __init__(self, **options):
        self.service, self._time_s = Service(load_rig("corners"), PilotSettings(mode="auto"), **options), 0.0

    def hear(self, status, ticks=1):
        for _ in range(ticks):
            self._time_s += 0.05
            tick = self.service.step(Inputs(self._time_s, status and Received(status, self._time_s)))
        return tick.command


def test_consent_held_at_the_start_does_not_count():
    running = Running()
    assert running.hear(None).state is State.IDLE
    command = running.hear(ASKING, 40)
    assert (command.drive, command.event) == (False, Event.ASK_ANEW)
    running.hear(LET_GO)
    assert running.hear(ASKING).state is State.ACQUIRE


@pytest.mark.parametrize("trouble", [None, replace(ASKING, emergency_stop=True), replace(ASKING, landed_pins=1)])
def test_after_a_fault_it_waits_to_be_asked_anew(trouble):
    running = Running(released=True)
    assert running.hear(ASKING).state is State.ACQUIRE
    assert running.hear(trouble).state is running.hear(ASKING, 40).state is State.FAULT
    assert running.hear(LET_GO).state is State.IDLE
    assert running.hear(ASKING).state is State.ACQUIRE


def test_once_stopped_it_commands_nothing():
    running = Running(released=True)
    assert running.hear(ASKING).drive
    running.service.stop()
    command = running.hear(ASKING)
    assert (command.drive, command.event) == (False, Event.SHUTTING_DOWN)


@pytest.mark.parametrize("signal", ["emergency_stop", "joystick_override", "own_anti_sway"])
def test_consent_that_only_dips_for_a_takeover_is_no_new_request(signal):
    running = Running(released=True)
    running.hear(ASKING)
    running.hear(replace(LET_GO, **{signal: True}), 40)
    assert not running.hear(ASKING, 40).drive
    running.hear(LET_GO)
    assert running.hear(ASKING).drive
