"""More than a link takes: it is closed with a reason, holds little, and comes back."""

import os
import socket
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace

import can
import pytest

from cranepilot.hal import flood
from cranepilot.hal.flood import Allowance, FloodError
from cranepilot.hal.links import live
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.serial import framed
from cranepilot.hal.links.streams import TcpStream
from cranepilot.hal.messages import Status


@pytest.fixture
def clock(monkeypatch):
    """The allowances' clock. While it stands still, a busy machine floods as well as an idle one."""
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(flood, "time", clock)
    return clock


def test_an_allowance_is_a_rate_with_a_burst_that_idleness_does_not_raise(clock):
    allowance = Allowance(100, "frames")
    for pause_s, taken in ((0, 25), (0.125, 12), (3600, 25)):
        clock.now_s += pause_s
        assert sum(allowance.covers() for _ in range(1000)) == taken


def test_a_reader_too_slow_to_reach_the_limit_still_calls_it_a_flood(clock):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        closing(TcpStream.connect(server.getsockname())) as stream,
        server.accept()[0] as sender,
        pytest.raises(FloodError),
    ):
        for _ in range(20):
            sender.sendall(bytes(3000))
            clock.now_s += 1
            stream.read(5)


def flooder(name, pair, stack):
    """Each call sends a few thousand bytes, or a few hundred frames."""
    cycle = pair.plc.sender.pack(Status(), 0)
    if name == "virtual":
        bus = stack.enter_context(can.Bus(pair.pilot.settings.device, "virtual"))
        frames = [can.Message(arbitration_id=id_, data=data, is_extended_id=False) for id_, data in cycle]
        return lambda: [bus.send(frame) for frame in frames * 50]
    if name == "tcp-server":
        connection = stack.enter_context(socket.create_connection(("127.0.0.1", pair.pilot.settings.tcp_port), 5))
        return lambda: connection.sendall(bytes.fromhex("0001 0000 0006 01 03 0000 0010") * 300)
    data = {
        "slcan": b"".join(b"t%03X8%s\r" % (id_, data.hex().encode()) for id_, data in cycle),
        "serial": framed(Block(Status).join(cycle)[0]),
    }.get(name, bytes.fromhex("01 03 0000 0010 4406"))
    port = os.open(pair.modem.plc, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
    stack.callback(os.close, port)
    return lambda: os.write(port, data * (4000 // len(data)))


@pytest.mark.parametrize("name", ["virtual", "slcan", "serial", "rtu-server", "rtu-client", "tcp-server"])
@pytest.mark.realtime
def test_a_flood_closes_the_link_with_a_reason_until_it_is_over(bench, clock, monkeypatch, name):
    monkeypatch.setattr(live, "FLOOD_PAUSE_S", 0.3)
    pair = bench(name, timeout_s=2)
    link = pair.pilot.open().link
    with ExitStack() as stack:
        send = flooder(name, pair, stack)

        def problem():
            with suppress(OSError):
                send()
            assert len(link.receive()) <= live.MOST_PACKETS
            return "flooded" in (problem := link.problem) and problem

        rate = "10,000 frames" if name in ("virtual", "slcan") else "100,000 bytes"
        assert f"is down: flooded with more than {rate} a second" in pair.until(problem)
    monkeypatch.undo()
    monkeypatch.setattr(Allowance, "covers", lambda *_: True)
    pair.until(lambda: "flooded" not in link.problem)
    pair.plc.open()
    pair.exchange(1)


def test_strangers_cannot_close_the_plcs_connection_by_knocking(bench, clock):
    pair = bench("tcp-server")
    pair.pilot.open()
    address = "127.0.0.1", pair.pilot.settings.tcp_port
    with socket.create_connection(address, 5) as plc:
        for _ in range(300):
            with socket.socket() as stranger:
                stranger.bind(("127.0.0.2", 0))
                stranger.setblocking(False)
                stranger.connect_ex(address)
        plc.sendall(bytes.fromhex("0001 0000 0006 01 03 0000 0001"))
        assert plc.recv(99) == bytes.fromhex("0001 0000 0005 01 03 02 0000")
        pair.until(lambda: "turned 127.0.0.2 away" in pair.pilot.link.problem)
