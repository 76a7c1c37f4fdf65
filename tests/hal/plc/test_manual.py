"""The manual's tables, bytes and settings are what the code makes."""

import re
import tomllib
from pathlib import Path

import pytest

from cranepilot.hal.codec import Sender
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.modbus import to_registers
from cranepilot.hal.links.serial import framed
from cranepilot.hal.links.settings import LinkSettings
from cranepilot.hal.messages import Command, Quality, Status
from cranepilot.hal.plc.pattern import STEPS
from cranepilot.hal.plc.signals import map_rows
from tests.helpers import markdown_table

LINK, PLC = ((Path(__file__).parents[3] / "docs" / name).read_text() for name in ("link.md", "plc.md"))


@pytest.mark.parametrize(("kind", "key"), [(Command, "command_register"), (Status, "status_register")])
def test_the_signal_tables(kind, key):
    table = markdown_table(map_rows(Block(kind, LinkSettings.model_fields[key].default)))
    assert f"\n{table}\n" in LINK, f"docs/link.md should hold:\n{table}"


def test_the_worked_bytes():
    command = Command(quality=Quality.MEASURED, offset_x_m=0.0123, offset_y_m=-0.004, offset_z_m=-1.5)
    packets = Sender(Command).pack(command, 1.0)
    (block,) = Block(Command).join(packets)
    lines = [f"0x{packet.id:03X}   {packet.data.hex(' ').upper()}" for packet in packets]
    lines += [" ".join(f"{register:04X}" for register in to_registers(block)), framed(block).hex(" ").upper()]
    assert set(lines) <= set(LINK.splitlines())


def test_the_settings():
    examples = [LinkSettings(**tomllib.loads(text)["link"]) for text in re.findall(r"```toml(.*?)```", LINK, re.DOTALL)]
    assert {example.medium for example in examples} == {"CAN", "serial", "Modbus TCP", "Modbus RTU"}
    assert [key for key in LinkSettings.model_fields if f"`{key}`" not in LINK] == []
    for table in ({"kind": "can"}, {"kind": "serial"}, {"kind": "modbus", "transport": "rtu"}):
        assert f"| {1000 * LinkSettings(**table, device='any').exchange_s:.1f} ms" in LINK


def test_the_steps_of_the_pattern():
    for number, (meaning, *values, advice, arrows) in enumerate(STEPS, 1):
        lamps = f"{advice.value} {advice.name} | {', '.join(map(str, arrows))}"
        assert f"| {number} | {' | '.join(f'{value:g}' for value in values)} | {lamps} | {meaning} |" in PLC
