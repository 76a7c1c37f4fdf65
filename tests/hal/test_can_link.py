import can
import pytest

from cranepilot.hal.links.can import CanLink
from cranepilot.hal.links.link import Packet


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
