"""The virtual PLC as a program of its own, between the pilot's link and the yard's I/O, where a real one would be."""

import logging
from collections.abc import Callable
from contextlib import closing

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from cranepilot.hal.clock import WallClock
from cranepilot.hal.codec import Receiver
from cranepilot.hal.links.link import Link
from cranepilot.hal.messages import Command
from cranepilot.sim.hil.io_map import INPUTS, OUTPUTS, status_of
from cranepilot.sim.plc import SCAN_S, Io, VirtualPlc

_RETRY_S = 0.2
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


def run_soft_plc(link: Link, io_address: tuple[str, int], timeout_s: float, tell: Callable[[str], None]) -> None:
    """Runs until it is interrupted. Without its I/O it is silent, and it comes back as from a restart."""
    clock, away, restarted = WallClock(), False, False
    while True:
        with closing(ModbusTcpClient(io_address[0], port=io_address[1], timeout=timeout_s, retries=0)) as client:
            plc, lamps, due_s = VirtualPlc(timeout_s), Receiver(Command, timeout_s), clock.now_s()
            try:
                while True:
                    answer = client.read_input_registers(INPUTS.registers.start, count=len(INPUTS.registers))
                    if answer.isError():
                        raise ModbusException("refused")
                    io = Io(clock.now_s(), status_of(INPUTS.unpack(answer.registers)), restarted=restarted)
                    link.send(plc.scan(io, messages := link.receive()))
                    heard = lamps.poll(messages, io.time_s)
                    outputs = vars(Command(*io.speeds, lock=io.turn_locks, unlock=io.open_locks)) | {
                        "state": heard.message.state if heard else 0,
                        "event": heard.message.event if heard else 0,
                    }
                    client.write_registers(OUTPUTS.registers.start, OUTPUTS.pack(outputs))
                    away = restarted = False
                    due_s = max(due_s + SCAN_S, clock.now_s())
                    clock.wait_until(due_s)
            except (ModbusException, OSError):
                if not away:
                    tell("The yard's I/O does not answer at {}:{}; trying again".format(*io_address))
                away = restarted = True
        clock.wait_until(clock.now_s() + _RETRY_S)
