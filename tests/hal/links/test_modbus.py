import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from unittest.mock import Mock

import pytest
from pymodbus.client import ModbusTcpClient
from pymodbus.framer import FramerRTU

from cranepilot.core.errors import InputError
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.modbus import Channel, to_registers
from cranepilot.hal.links.modbus_client import Client
from cranepilot.hal.links.modbus_server import Registers, RtuServer
from cranepilot.hal.links.settings import open_link
from cranepilot.hal.links.streams import SerialLine, open_port
from cranepilot.hal.messages import Command, Quality, Status

WORKED = Command(quality=Quality.MEASURED, offset_x_m=0.0123, offset_y_m=-0.004, offset_z_m=-1.5)

pytestmark = pytest.mark.realtime


def status_registers(pair, status):
    return to_registers(Block(Status).join(pair.plc.sender.pack(status, time.monotonic()))[0])


def client_of(pair):
    return ModbusTcpClient("127.0.0.1", port=pair.pilot.settings.tcp_port, retries=0)


@pytest.mark.skipif(not shutil.which("mbpoll"), reason="needs Debian's mbpoll")
@pytest.mark.parametrize("name", ["tcp-server", "rtu-server"])
def test_mbpoll_reads_and_writes_the_documented_registers(bench, name):
    pair = bench(name, timeout_s=2)
    pair.pilot.open()
    place = ["-p", pair.pilot.settings.tcp_port, "127.0.0.1"]
    if name == "rtu-server":
        place = ["-m", "rtu", "-b", 115200, "-P", "none", pair.modem.plc]

    def mbpoll(options, values=()):
        words = ["mbpoll", "-0", "-1", *options.split(), *map(str, [*place, *values])]
        output = subprocess.run(words, capture_output=True, text=True, check=True).stdout
        return [int(value, 0) for value in re.findall(r"^\[\d+\]:\s+(\S+)", output, re.MULTILINE)]

    pair.pilot.say(WORKED)
    assert pair.until(lambda: any(read := mbpoll("-r 0 -c 16 -t 4:hex")) and read)[:4] == [
        0x0201,
        0x007B,
        0xFFD8,
        0xFA24,
    ]
    status = Status(size_ft=40, gantry_m=123.456)
    for _ in range(2):
        mbpoll("-r 100", status_registers(pair, status))
    assert pair.until(pair.pilot.hear) == status
    assert mbpoll("-r 102 -t 4:int") == [123456]


def test_one_request_can_write_and_read_at_the_configured_registers(bench):
    pair = bench("tcp-server", timeout_s=2, command_register=500, status_register=20)
    pair.pilot.open()
    with client_of(pair) as client:

        def exchange():
            values = status_registers(pair, Status(size_ft=20))
            answer = client.readwrite_registers(read_address=500, read_count=16, write_address=20, values=values)
            return answer.registers[1] == 123 and pair.pilot.hear() == Status(size_ft=20)

        pair.until(exchange, WORKED)
        assert client.read_input_registers(501).registers == [123]


def test_a_frozen_pilots_registers_fall_to_zero(bench):
    pair = bench("tcp-server")
    pair.pilot.open()
    with client_of(pair) as client:
        pair.until(lambda: any(client.read_holding_registers(0, count=16).registers), WORKED)
        pair.until(lambda: client.read_holding_registers(0, count=16).registers == [0] * 16)


def test_a_stopped_plc_whose_driver_still_writes_is_not_heard(bench):
    pair = bench("tcp-server", timeout_s=2)
    pair.pilot.open()
    values = status_registers(pair, Status())
    with client_of(pair) as client:
        assert not any(client.write_registers(100, values).isError() for _ in range(3))
    assert pair.pilot.link.receive() == []


@pytest.mark.parametrize(
    ("ask", "code", "words"),
    [
        (lambda client: client.write_registers(100, [1] * 27), 2, "write 27 registers from 100; write 28 from 100"),
        (lambda client: client.write_registers(0, [1] * 16), 2, "write 16 registers from 0"),
        (lambda client: client.read_holding_registers(1, count=16), 2, "read 16 registers from 1; read 16 from 0"),
        (lambda client: client.write_register(100, 1), 1, "function 6"),
        (lambda client: client.read_coils(0), 1, "function 1"),
    ],
)
def test_a_wrong_request_is_refused_and_explained(bench, ask, code, words):
    pair = bench("tcp-server")
    pair.pilot.open()
    with client_of(pair) as client:
        assert ask(client).exception_code == code
    assert words in pair.pilot.link.problem


@pytest.mark.parametrize(
    ("asked", "answer", "words"),
    [
        ("0004 01 41 0000", "01 C1 01", "refused function 65"),
        ("0005 01 03 0000 00", "01 83 03", "counts do not add up"),
        ("0006 01 03 0000 0000", "01 83 03", "counts do not add up"),
    ],
)
def test_a_request_that_pymodbus_cannot_read_is_refused_and_the_next_one_answered(bench, asked, answer, words):
    pair = bench("tcp-server")
    pair.pilot.open()
    wanted = bytes.fromhex(f"FFFF 0000 0003 {answer}  0000 0000 0005 01 03 02 0000")
    with socket.create_connection(("127.0.0.1", pair.pilot.settings.tcp_port), 5) as connection:
        connection.sendall(bytes.fromhex(f"FFFF 0000 {asked}  0000 0000 0006 01 03 0000 0001"))
        assert connection.makefile("rb").read(len(wanted)) == wanted
    assert words in pair.pilot.link.problem


def test_function_23_writes_before_it_reads_and_not_at_all_if_the_read_is_refused(bench):
    pair = bench("tcp-server")
    pair.pilot.open()
    with client_of(pair) as client:
        exchange = {"read_count": 1, "write_address": 100}
        assert client.readwrite_registers(read_address=100, values=[7] * 28, **exchange).registers == [7]
        assert client.readwrite_registers(read_address=50, values=[8] * 28, **exchange).exception_code == 2
        assert client.read_holding_registers(100).registers == [7]


def rtu(*messages):
    return b"".join(FramerRTU(True, None).intern_encode(bytes.fromhex(message), 0) for message in messages)


def test_the_rtu_server_answers_only_the_newest_request_and_never_a_refusals_echo():
    line = Mock(**{"read.side_effect": [rtu("01 03 0000 0002", "01 03 0000 0001"), rtu("01 83 02")]})
    server = RtuServer(Channel(line, True, 0), Registers(Block(Command), Block(Status, 100), 1), 1)
    for _ in range(2):
        server.receive(0)
    assert [call.args[0] for call in line.write.call_args_list] == [rtu("01 03 02 0000")]


def test_a_late_refusal_of_a_write_is_not_taken_for_the_answer_to_a_read():
    line = Mock(**{"read.side_effect": [b"", rtu("01 90 06"), rtu("01 83 0A")]})
    client = Client(Channel(line, False, 0), Block(Command), Block(Status, 100), 1, 0.02, 60)
    client.receive(1)
    assert client.complaint == "the server refused to read 28 registers from 100: gateway path unavailable"


def test_idle_connections_give_way_before_the_one_in_use(bench):
    pair = bench("tcp-server")
    pair.pilot.open()
    with ExitStack() as stack:
        plc = stack.enter_context(client_of(pair))
        for _ in range(10):
            assert stack.enter_context(client_of(pair)).read_holding_registers(0).registers == [0]
            assert plc.read_holding_registers(0).registers == [0]


def test_only_the_plcs_address_gets_an_answer(bench):
    pair = bench("tcp-server", plc_address="127.0.0.2")
    pair.pilot.open()
    assert "has not connected from 127.0.0.2" in pair.pilot.link.problem

    def ask(source):
        address = "127.0.0.1", pair.pilot.settings.tcp_port
        with socket.create_connection(address, 5, (source, 0)) as connection:
            connection.sendall(bytes.fromhex("0001 0000 0006 01 03 0000 0001"))
            return connection.recv(99)

    assert ask("127.0.0.2") == bytes.fromhex("0001 0000 0005 01 03 02 0000")
    with pytest.raises(ConnectionError):
        ask("127.0.0.1")
    pair.until(lambda: "turned 127.0.0.1 away" in pair.pilot.link.problem)


def test_dead_connections_do_not_lock_the_plc_out(bench):
    pair = bench("tcp-server")
    pair.pilot.open()
    dead = [socket.create_connection(("127.0.0.1", pair.pilot.settings.tcp_port)) for _ in range(20)]
    pair.plc.open()
    pair.exchange(1)
    for connection in dead:
        connection.close()


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [("tcp-client", {"status_register": 200}, "from 200: illegal address"), ("rtu-client", {"unit_id": 7}, "unit 7")],
)
def test_a_client_says_what_the_server_will_not_do(bench, name, change, words):
    pair = bench(name)
    pair.pilot.settings = pair.pilot.settings.model_copy(update=change)
    pair.open().until(lambda: words in pair.pilot.link.problem)


def test_a_port_in_use_and_a_missing_server_are_clear_errors(bench):
    pair = bench("tcp-server")
    with pytest.raises(InputError, match=r"127.0.0.1:\d+: Connection refused; check the address"):
        pair.plc.open()
    pair.pilot.open()
    with pytest.raises(InputError, match="already in use; stop the program"), open_link(pair.pilot.settings):
        pass


def test_an_adapters_echo_is_not_taken_for_an_answer(bench):
    modem = bench("serial").modem
    ours = SerialLine(open_port(str(modem.pilot), 115200, "none", 1), echo=True)
    theirs = SerialLine(open_port(str(modem.plc), 115200, "none", 1))
    ours.write(b"ask")
    theirs.write(theirs.read(5) + b"answer")
    assert ours.read(5) == b"answer"
    ours.close()
    theirs.close()
