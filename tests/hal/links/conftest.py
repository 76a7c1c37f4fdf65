import time
from contextlib import ExitStack

import pytest

from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.settings import LinkSettings, open_link
from cranepilot.hal.links.terminals import NullModem
from cranepilot.hal.messages import Command, Status
from cranepilot.sim.hil.cable import free_port

KINDS = {
    "virtual": {"kind": "can", "interface": "virtual"},
    "slcan": {"kind": "can", "interface": "slcan"},
    "serial": {"kind": "serial"},
    "tcp-server": {"kind": "modbus"},
    "tcp-client": {"kind": "modbus", "role": "client"},
    "rtu-server": {"kind": "modbus", "transport": "rtu"},
    "rtu-client": {"kind": "modbus", "transport": "rtu", "role": "client"},
}
PATIENCE_S = 10


class End:
    def __init__(self, settings, side):
        self.settings, self._side, self._stack = settings, side, ExitStack()
        self.sender = Sender(Command if side == "pilot" else Status)
        self.receiver = Receiver(Status if side == "pilot" else Command, settings.timeout_s)

    def open(self):
        self.link = self._stack.enter_context(open_link(self.settings, self._side))
        return self

    def close(self):
        self._stack.close()

    def say(self, message):
        self.link.send(self.sender.pack(message, time.monotonic()))

    def hear(self):
        received = self.receiver.poll(self.link.receive(), time.monotonic())
        return received and received.message


class Bench:
    """Both ends of one kind of link."""

    def __init__(self, name, modem, changes):
        table, self.modem = KINDS[name] | {"timeout_s": 0.2} | changes, modem
        devices = [modem.pilot, modem.plc] if name != "virtual" else [modem.pilot] * 2
        if name.startswith("tcp"):
            table, devices = table | {"tcp_port": free_port()}, ["", ""]
        self.pilot, self.plc = (
            End(LinkSettings(**table, device=str(device)), side)
            for device, side in zip(devices, ("pilot", "plc"), strict=True)
        )
        self.server_first = [self.plc, self.pilot] if name.endswith("client") else [self.pilot, self.plc]

    def open(self):
        for end in self.server_first:
            end.open()
        return self

    def until(self, condition, command=None, status=None):
        """Send these each scan until the condition holds, and return its value."""
        deadline_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline_s:
            for end, message in ((self.pilot, command), (self.plc, status)):
                if message:
                    end.say(message)
            time.sleep(0.01)
            if value := condition():
                return value
        pytest.fail(f"gave up: {[end.link.problem for end in self.server_first if hasattr(end, 'link')]}")

    def exchange(self, number):
        command, status = Command(event=number), Status(size_ft=number)
        self.until(lambda: (self.plc.hear(), self.pilot.hear()) == (command, status), command, status)


@pytest.fixture
def bench(tmp_path):
    """Makes a `Bench`, not yet open."""
    with ExitStack() as stack:

        def make(name, **changes):
            made = Bench(name, stack.enter_context(NullModem(tmp_path)), changes)
            for end in made.server_first:
                stack.callback(end.close)
            return made

        yield make


@pytest.fixture(params=KINDS)
def each(request, bench):
    """Each kind of link in turn, with cycles already heard both ways."""
    made = bench(request.param).open()
    made.exchange(1)
    return made
