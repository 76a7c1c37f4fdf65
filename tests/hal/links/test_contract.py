"""What every link promises."""

import random
import threading
import time
from datetime import timedelta

import pytest
import time_machine

from cranepilot.core.errors import InputError
from cranepilot.hal.codec import Receiver
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.live import LiveLink
from cranepilot.hal.links.terminals import NullModem
from cranepilot.hal.links.wire import Wire
from cranepilot.hal.messages import Command, Status
from cranepilot.hal.plc.layout import layout_of

CABLED = ["slcan", "serial", "rtu-server", "rtu-client"]
pytestmark = pytest.mark.realtime


def test_any_message_crosses_both_ways(each, any_message):
    rng = random.Random(0)
    command, status = any_message(Command, rng), any_message(Status, rng)
    each.until(lambda: (each.plc.hear(), each.pilot.hear()) == (command, status), command, status)
    each.until(lambda: each.pilot.link.problem == each.plc.link.problem == "", command, status)


def test_a_cycle_arrives_whole_or_not_at_all(each):
    def heard_after_spoilt_cycles():
        for lost in range(3):
            packets = each.pilot.sender.pack(Command(event=99, offset_z_m=-9), time.monotonic())
            each.pilot.link.send([*packets[:lost], Packet(packets[lost].id, b"cut"), *packets[lost + 1 :]])
            time.sleep(0.01)
            assert each.plc.hear() in (None, Command(event=1))
        return "CRC" in each.plc.receiver.problem

    each.until(heard_after_spoilt_cycles)
    each.exchange(2)


def test_a_frozen_side_never_looks_alive_even_to_a_newcomer(each):
    each.until(
        lambda: each.plc.hear() is None and "nothing new from the pilot" in each.plc.link.problem, None, Status()
    )
    newcomer = Receiver(Command)
    for _ in range(10):
        each.plc.say(Status())
        time.sleep(0.01)
        assert newcomer.poll(each.plc.link.receive(), time.monotonic()) is None
    each.exchange(2)


def test_cycles_that_the_caller_left_unread_are_dropped_once_old(each):
    each.until(lambda: each.pilot.link.problem == "", Command(), Status())
    each.until(lambda: each.pilot.link.problem)
    assert each.pilot.link.receive() == []


def test_the_date_may_be_set_either_way(each):
    for number, days in enumerate((-400, 400), 2):
        with time_machine.travel(timedelta(days)):
            each.exchange(number)


def test_a_modbus_clients_transaction_number_wraps(bench):
    made = bench("tcp-client").open()
    made.exchange(1)
    client = made.pilot.link._wire
    client._transaction = 65_530
    made.until(lambda: 10 < client._transaction < 60_000, Command(), Status())
    made.exchange(2)
    assert (made.pilot.link._wire, client.complaint) == (client, "")


def test_either_side_may_restart(each):
    for number, end in enumerate(each.server_first, 2):
        end.close()
        end.open()
        each.exchange(number)


def test_another_protocol_version_is_named(each, monkeypatch):
    monkeypatch.setattr(each.plc.sender, "_layout", other := type(layout_of(Status))(Status))
    other.version = 2
    each.until(lambda: not each.pilot.hear() and "version is 2, not 1" in each.pilot.receiver.problem, None, Status())


@pytest.mark.parametrize("name", ["serial", "slcan", "tcp-client"])
def test_the_last_cycle_goes_out_before_closing(bench, name):
    pair = bench(name, timeout_s=2).open()
    pair.exchange(1)
    pair.pilot.say(Command(event=2))
    pair.pilot.close()
    pair.until(lambda: pair.plc.hear() == Command(event=2))


@pytest.mark.parametrize("name", CABLED)
def test_an_unplugged_adapter_is_silence_until_it_is_back(bench, name):
    pair = bench(name).open()
    pair.exchange(1)
    pair.modem.unplug(pair.modem.pilot)
    pair.until(lambda: "plugged in" in pair.pilot.link.problem and not pair.pilot.hear(), Command(), Status())
    pair.modem.restore()
    pair.exchange(2)


@pytest.mark.parametrize("name", CABLED)
def test_a_cut_cable_is_silence_until_it_is_mended(bench, name):
    pair = bench(name).open()
    pair.exchange(1)
    pair.modem.cut()
    pair.until(
        lambda: (pair.pilot.hear(), pair.plc.hear()) == (None, None) and pair.pilot.link.problem, Command(), Status()
    )
    pair.modem.restore()
    pair.exchange(2)


@pytest.mark.parametrize("name", CABLED)
def test_cycles_held_up_on_the_way_never_count(bench, name):
    pair = bench(name).open()
    pair.exchange(1)
    pair.modem.stall()
    for _ in range(40):
        pair.plc.say(Status(size_ft=99))
        time.sleep(0.007)
    time.sleep(0.3)
    pair.modem.restore()
    for _ in range(10):
        time.sleep(0.01)
        assert pair.pilot.hear() is None
    pair.exchange(2)


@pytest.mark.parametrize("name", CABLED)
def test_noise_on_the_line_does_not_wedge_it(bench, name):
    pair = bench(name).open()
    pair.modem.plc.write_bytes(random.Random(0).randbytes(3000) + b"\x01\x10\x00\x64\x00\x7b\xf6t18")
    pair.exchange(1)


@pytest.mark.parametrize("name", CABLED)
def test_a_missing_adapter_is_one_clear_error(bench, name):
    pair = bench(name)
    pair.modem.unplug(pair.modem.pilot)
    with pytest.raises(InputError, match=r"^link: cannot open .*pilot: No such file or directory; check device"):
        pair.pilot.open()


@pytest.mark.parametrize("name", ["serial", "slcan"])
def test_a_serial_port_has_one_user(bench, name):
    pair = bench(name).open()
    with pytest.raises(InputError, match="another program has it open"):
        pair.pilot.open()
    pair.exchange(1)


def test_two_null_modems_cannot_share_a_folder(tmp_path):
    with NullModem(tmp_path) as first:
        with pytest.raises(InputError, match="pilot: cannot put a terminal there"), NullModem(tmp_path):
            pass
        assert first.pilot.is_char_device()
    assert list(tmp_path.iterdir()) == []


class StuckWire(Wire):
    """Hangs in both directions until released, with a backlog building up."""

    def __init__(self):
        self.released, self.stuck, self.backlog, self.sent = threading.Event(), threading.Event(), [], []

    def send(self, packets):
        self.released.wait()
        self.sent += packets

    def receive(self, wait_s):
        if wait_s:
            self.stuck.set()
            self.released.wait()
            time.sleep(0.001)
        return [self.backlog.pop()] if self.backlog else []

    def close(self):
        self.closed = True


def test_a_stuck_driver_holds_up_nobody_and_its_backlogs_are_dropped():
    wire = StuckWire()
    link = LiveLink(lambda: wire, "test", "the PLC", timeout_s=0.1, patience_s=0)
    wire.stuck.wait()
    for number in range(5):
        wire.backlog.append(Packet(number, bytes(8)))
        link.send([Packet(number, bytes(8))])
    assert link.receive() == []
    time.sleep(0.15)
    wire.released.set()
    link.close()
    assert (link.receive(), wire.backlog, wire.closed) == ([], [], True)
    assert len(wire.sent) <= 1  # the one that the driver already had


def test_the_first_open_can_wait_for_the_other_side():
    wire, attempts = StuckWire(), iter([ConnectionRefusedError()])
    wire.released.set()

    def open_wire():
        for error in attempts:
            raise error
        return wire

    LiveLink(open_wire, "test", "the PLC", timeout_s=0.1, patience_s=10).close()
    assert wire.closed
