import socket
import time
from dataclasses import asdict
from pathlib import Path

import pytest
from pymodbus.client import ModbusTcpClient

from cranepilot.hal.codec import Receiver
from cranepilot.hal.messages import STOPPED, Command, Job, Locks, State, Status
from cranepilot.sim.hil.cable import free_port
from cranepilot.sim.hil.io_map import INPUTS, OUTPUTS, status_of
from cranepilot.sim.hil.io_module import serve_io
from cranepilot.sim.plc import Io
from tests.helpers import markdown_table

STATUS = Status(-0.25, gantry_m=-123.456, rope_m=40.0, landed_pins=5, locks=Locks.LOCKED, job=Job.LIFT, consent=True)


def scanned(module):
    messages = module.receive()
    module.scan(io := Io(0.0, STATUS), messages)
    received = Receiver(Command).poll(messages, 0.0)
    return io, received and received.message


def test_a_plc_reads_the_sensors_and_its_outputs_drop_when_it_stops_writing():
    port = free_port()
    with serve_io(("127.0.0.1", port), "127.0.0.1", 1.5) as module, ModbusTcpClient("127.0.0.1", port=port) as plc:
        assert scanned(module)[0].speeds == STOPPED
        registers = plc.read_input_registers(0, count=len(INPUTS.registers)).registers
        assert registers[:4] == [2, 0x10000 - 2500, 0x1DC0, 0xFFFE]
        assert asdict(status_of(INPUTS.unpack(registers))) == pytest.approx(asdict(STATUS))
        assert plc.write_registers(100, [1000]).isError()
        assert plc.write_registers(0, [0] * 8).isError()
        assert not plc.write_registers(100, [1000, 0, 0x10000 - 500, 0, 1, 0, State.LAND, 0]).isError()
        io, heard = scanned(module)
        assert (io.speeds, io.turn_locks, heard.state) == (pytest.approx((0.1, 0, -0.05, 0)), True, State.LAND)
        time.sleep(1.6)
        io, heard = scanned(module)
        assert (io.speeds, io.turn_locks, heard) == (STOPPED, False, None)


def test_another_address_gets_no_answer():
    port = free_port()
    with serve_io(("127.0.0.1", port), "127.0.0.2", 2) as module:
        with pytest.raises(ConnectionResetError), socket.create_connection(("127.0.0.1", port), 10) as stranger:
            stranger.recv(1)
        deadline_s = time.monotonic() + 10
        while "turned 127.0.0.1 away" not in module.problem:
            assert time.monotonic() < deadline_s


@pytest.mark.parametrize("run", [INPUTS, OUTPUTS])
def test_the_manual_holds_the_register_map(run):
    rows = [
        {
            "Register": ", ".join(map(str, span)),
            "Signal": signal.name,
            "Step": f"{signal.scale:g} {signal.unit or ''}".strip(),
            "Signed": "yes" if signal.is_signed else "no",
        }
        for (signal, *_), span in run.spans
    ]
    table, manual = markdown_table(rows), (Path(__file__).parents[3] / "docs" / "hil.md").read_text()
    assert f"\n{table}\n" in manual, f"docs/hil.md should hold:\n{table}"
