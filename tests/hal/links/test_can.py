import math
import random
from unittest.mock import Mock

import can
import canmatrix.formats
import pytest

from cranepilot.hal.codec import Sender
from cranepilot.hal.links.can import CanWire, open_can
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import Command, Status
from cranepilot.hal.plc.layout import DBC_PATH, layout_of


@pytest.fixture
def buses(request):
    with can.Bus(request.node.name, "virtual") as ours, can.Bus(request.node.name, "virtual") as theirs:
        yield ours, theirs


def wire_on(bus, **options):
    return CanWire(bus, layout_of(Command).ids, layout_of(Status).ids, **options)


def test_packets_cross_in_order_and_once(buses):
    ours, theirs = map(wire_on, buses)
    ours.send(packets := Sender(Command).pack(Command(), 0))
    # A receive gives up after 10 ms, which a busy computer may spend on one frame.
    assert [packet for _ in range(2 * len(packets)) for packet in theirs.receive(0)] == packets
    assert ours.receive(0) == []


@pytest.mark.parametrize("kind", ["", "is_extended_id", "is_error_frame", "is_remote_frame"])
def test_only_plain_frames_are_taken(buses, kind):
    id_, flags = layout_of(Status).ids[0], {"is_extended_id": False} | ({kind: True} if kind else {})
    buses[1].send(can.Message(arbitration_id=id_, data=bytes(8), **flags))
    assert wire_on(buses[0]).receive(0) == ([] if kind else [Packet(id_, bytes(8))])


def test_bus_off_is_told_until_the_restart_and_lost_arbitration_is_no_error(buses):
    wire = wire_on(buses[0], socketcan=True)

    def after(error_classes):
        buses[1].send(can.Message(arbitration_id=error_classes, is_error_frame=True))
        assert wire.receive(0) == []
        return wire.silence("the PLC")

    assert (after(0x02), wire.complaint) == ("nothing new from the PLC", "")
    assert "bus-off" in after(0x40)
    assert "bus-off" in after(0x04)
    assert "bus-off" in wire.complaint
    assert after(0x100) == "nothing new from the PLC"


@pytest.mark.parametrize("error", [can.CanOperationError, can.CanTimeoutError])
def test_a_full_queue_is_put_into_words_and_never_flushed(error):
    """A CANalyst-II raises the second for a frame that it has taken, so the rest must follow."""
    bus = Mock(can.BusABC, **{"send.side_effect": error("full")})
    (wire := wire_on(bus)).send(Sender(Command).pack(Command(), 0))
    assert "cannot send (full)" in wire.complaint
    assert [name for name, *_ in bus.method_calls] == ["send"] * 4


def test_echoes_and_other_nodes_do_not_pass_for_the_plc(bench):
    pair = bench("virtual", options={"receive_own_messages": True})
    link = pair.pilot.open().link
    with can.Bus(pair.pilot.settings.device, "virtual") as other:
        other.send(can.Message(arbitration_id=0x701, data=bytes(8), is_extended_id=False))
    assert {packet.id for packet in pair.until(link.receive, Command())} <= set(layout_of(Command).ids)
    assert "nothing new from the PLC" in link.problem


def test_socketcan_is_asked_for_our_standard_frames_only(monkeypatch, buses):
    monkeypatch.setattr(can, "Bus", lambda *_, **__: buses[0])
    open_can("socketcan", "can0", {}, [0x180], [0x190])
    for id_, extended in ((0x181, False), (0x180, True), (0x180, False), (0x190, False)):
        buses[1].send(can.Message(arbitration_id=id_, is_extended_id=extended))
    assert [buses[0].recv(5).arbitration_id for _ in range(2)] == [0x180, 0x190]


def test_a_driver_that_waits_whatever_the_time_out_still_delivers(bench):
    """python-can's `serial` interface is one."""
    pair = bench("slcan", interface="serial").open()
    pair.exchange(1)


def test_an_slcan_adapter_that_refuses_frames_is_named(bench):
    pair = bench("slcan")
    link = pair.pilot.open().link
    pair.until(lambda: pair.modem.plc.write_bytes(b"\a") and "refuses to send" in link.problem, Command())


def test_canmatrix_decodes_our_log_to_the_same_values(buses, tmp_path, any_message):
    rng, log = random.Random(0), tmp_path / "cycles.log"
    messages = [any_message(kind, rng) for kind in (Command, Status) * 25]
    with can.Logger(log) as logger:
        for message in messages:
            wire_on(buses[0]).send(Sender(type(message)).pack(message, 0))
        while frame := buses[1].recv(0):
            logger(frame)

    matrix, cycles, signals = canmatrix.formats.loadp_flat(str(DBC_PATH)), [], {}
    with can.LogReader(log) as frames:
        for frame in frames:
            decoded = matrix.decode(canmatrix.ArbitrationId(frame.arbitration_id), frame.data)
            if "crc" in decoded:
                cycles.append(signals)
                signals = {}
            else:
                signals |= {name: float(signal.phys_value) for name, signal in decoded.items() if name != "counter"}

    def on_the_wire(name, value):
        for ours, theirs, factor in (("_m", "_mm", 1000), ("_rad", "_deg", 180 / math.pi)):
            if name.endswith((ours, f"{ours}ps")):
                return name.replace(ours, theirs), value * factor
        return name, float(value)

    for cycle, message in zip(cycles, messages, strict=True):
        sent = dict(on_the_wire(*item) for item in vars(message).items())
        # A signal on the other page of a multiplexed word is not on the wire, and reads as zero.
        assert dict.fromkeys(sent, 0.0) | cycle == pytest.approx(sent)
