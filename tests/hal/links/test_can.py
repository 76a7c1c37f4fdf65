import math
import random

import can
import canmatrix.formats
import pytest

from cranepilot.hal.codec import Sender
from cranepilot.hal.links.can import CanLink, CanWire
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import Command, Status
from cranepilot.hal.plc.layout import DBC_PATH


@pytest.fixture
def buses(request):
    with can.Bus(request.node.name, "virtual") as ours, can.Bus(request.node.name, "virtual") as theirs:
        yield ours, theirs


def test_packets_cross_in_order_and_once(buses):
    ours, theirs = map(CanLink, buses)
    packets = [Packet(0x180 + number, bytes([number] * 8)) for number in range(3)]
    ours.send(packets)
    assert (theirs.receive(), theirs.receive(), ours.receive()) == (packets, [], [])


@pytest.mark.parametrize("kind", ["is_extended_id", "is_error_frame", "is_remote_frame"])
def test_other_kinds_of_frame_are_ignored(buses, kind):
    buses[1].send(can.Message(arbitration_id=0x180, data=bytes(8), **{"is_extended_id": False, kind: True}))
    assert CanLink(buses[0]).receive() == []


def test_a_dead_bus_is_silence(buses):
    link = CanLink(buses[0])
    buses[0].shutdown()
    link.send([Packet(0x180, bytes(8))])
    assert link.receive() == CanLink(buses[1]).receive() == []


def test_bus_off_and_a_full_queue_are_put_into_words(request):
    with (
        can.Bus(request.node.name, "virtual", rx_queue_size=1) as ours,
        can.Bus(request.node.name, "virtual") as theirs,
    ):
        theirs.send(can.Message(arbitration_id=0x40, is_error_frame=True))
        wire = CanWire(ours, socketcan=True)
        assert (wire.receive(0), "bus-off" in wire.complaint) == ([], True)
        wire = CanWire(theirs)
        wire.send([Packet(0x180, bytes(8))] * 2)
        assert "cannot send" in wire.complaint


def test_canmatrix_decodes_our_log_to_the_same_values(buses, tmp_path, any_message):
    rng, log = random.Random(0), tmp_path / "cycles.log"
    messages = [any_message(kind, rng) for kind in (Command, Status) * 25]
    with can.Logger(log) as logger:
        for message in messages:
            CanLink(buses[0]).send(Sender(type(message)).pack(message, 0))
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
