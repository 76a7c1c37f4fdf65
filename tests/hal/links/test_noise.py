"""Corrupt and random bytes, through each link's own parser and the codec. CRANEPILOT_NOISE sets how many messages."""

import math
import os
import random
import struct

import pytest
from pymodbus.framer import FramerRTU, FramerSocket

from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links import can, modbus_client
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.can import CanWire
from cranepilot.hal.links.modbus import Channel, to_registers
from cranepilot.hal.links.modbus_server import Registers, RtuServer
from cranepilot.hal.links.serial import SerialWire, framed
from cranepilot.hal.links.slcan import SlcanBus
from cranepilot.hal.messages import Command, Status

MESSAGES = int(os.environ.get("CRANEPILOT_NOISE", "3000"))
CHECK_EVERY = 100
COMMAND, STATUS = Block(Command), Block(Status, 100)


class Memory:
    """A stream that has whatever the test puts there."""

    data = b""

    def read(self, wait_s):
        data, self.data = self.data, b""
        return data

    def write(self, data):
        self.written = data

    def close(self):
        self.data = b""


class Server:
    """Gives the stream's bytes as the answer to a client's next request. It is also the clock, so no wait is real."""

    def __init__(self, stream, tcp):
        self._stream, self._tcp, self._answer, self._time_s = stream, tcp, b"", 0.0

    def monotonic(self):
        return self._time_s

    def read(self, wait_s):
        answer, self._answer = self._answer, b""
        self._time_s += 0 if answer else 1.01 * wait_s
        return answer

    def write(self, request):
        self._answer = answer = self._stream.read(0)
        if self._tcp and len(answer) >= 2:  # from transaction 1 to the request's, keeping any damage
            self._answer = bytes([answer[0] ^ request[0], answer[1] ^ request[1] ^ 1]) + answer[2:]

    def close(self):
        self._stream.close()


def slcan(stream):
    bus = SlcanBus("loop://")
    bus.stream = stream
    return CanWire(bus, STATUS.ids, COMMAND.ids), lambda block: b"".join(
        b"t%03X8%s\r" % (packet.id, packet.data.hex().encode()) for packet in COMMAND.split(block)
    )


def serial(stream):
    return SerialWire(stream, STATUS, COMMAND), framed


def modbus(stream, gap_s, framer):
    def request(block):
        values = to_registers(block.ljust(32, b"\0")[:32])
        return framer.intern_encode(struct.pack(">BBHHB16H", 1, 16, 0, 16, 32, *values), 1)

    return RtuServer(Channel(stream, True, gap_s), Registers(STATUS, COMMAND, 1), 1), request


def client(stream, gap_s, framer):
    def answer(block):
        values = to_registers(block.ljust(32, b"\0")[:32])
        return framer.intern_encode(struct.pack(">BBB16H", 1, 3, 32, *values), 1)

    modbus_client.time = server = Server(stream, tcp=gap_s is None)
    return modbus_client.Client(Channel(server, False, gap_s), STATUS, COMMAND, 1, 0, 0.002), answer


LINKS = {
    "can": slcan,
    "serial": serial,
    "modbus-tcp-server": lambda stream: modbus(stream, None, FramerSocket(True, None)),
    "modbus-rtu-server": lambda stream: modbus(stream, 0, FramerRTU(True, None)),
    "modbus-tcp-client": lambda stream: client(stream, None, FramerSocket(False, None)),
    "modbus-rtu-client": lambda stream: client(stream, 0, FramerRTU(False, None)),
}


def spoilt(data, rng):
    at, count = rng.randrange(len(data)), rng.randint(1, 8)
    match rng.randrange(6):
        case 0:
            return data[:at] + bytes([data[at] ^ 1 << count - 1]) + data[at + 1 :]
        case 1:
            return data[:at] + rng.randbytes(count) + data[at + count :]
        case 2:
            return data[:at] + rng.randbytes(count) + data[at:]
        case 3:
            return data[:at] + data[at + count :]
        case 4:
            return data[:at]
    return rng.randbytes(rng.randint(1, len(data)))


@pytest.mark.parametrize("name", LINKS)
def test_noise_brings_no_crash_no_hang_and_no_wrong_offset(name, any_message, monkeypatch):
    monkeypatch.setattr(modbus_client, "time", modbus_client.time)  # to be put back after `client`
    monkeypatch.setattr(can, "_LONGEST_RECEIVE_S", math.inf)
    rng, stream, sender, receiver = random.Random(name), Memory(), Sender(Command), Receiver(Command)
    wire, on_the_wire = LINKS[name](stream)
    commands = [any_message(Command, rng) for _ in range(256)]
    blocks = [COMMAND.join(sender.pack(command, 0))[0] for command in commands]
    sound, true = [on_the_wire(block) for block in blocks], set(commands)

    def hear(data):
        stream.data = data
        received = receiver.poll(wire.receive(0 if data and "client" not in name else 1e-6), 0)
        return received and received.message

    newest, index = None, 0
    for count in range(1, MESSAGES + 1):
        victim = (index + rng.randint(1, 100)) % 256
        # Some damage is done before the link's own checksum is added, as by a faulty gateway.
        data = spoilt(sound[victim], rng) if count % 4 else on_the_wire(spoilt(blocks[victim], rng))
        if (heard := hear(data)) is not newest:
            assert heard in true
            newest, index = heard, commands.index(heard)
        if count % CHECK_EVERY == 0:
            hear(b"")  # a pause
            for _ in range(10):  # a TCP frame that lies about its length swallows up to seven more
                index = (index + 1) % 256
                newest = hear(sound[index])
            assert newest == commands[index]
    wire.close()
