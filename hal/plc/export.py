"""The files that a PLC's engineer takes away, all made from the DBC."""

import math
from dataclasses import replace

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cranepilot.hal.codec import Sender
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.modbus import to_registers
from cranepilot.hal.links.serial import framed
from cranepilot.hal.messages import Command, Job, Locks, Quality, State, Status
from cranepilot.hal.plc.layout import DBC_PATH, layout_of
from cranepilot.hal.plc.pattern import STEPS
from cranepilot.hal.plc.signals import Placed, map_csv, placed, wire_values

_LANDING = Command(
    *(0.0251, -0.0502, -0.25, math.radians(0.3)),
    drive=True,
    state=State.LAND,
    quality=Quality.MEASURED,
    offset_x_m=0.0123,
    offset_y_m=-0.004,
    offset_z_m=-1.5,
    offset_yaw_rad=math.radians(-0.125),
    sigma_m=0.0021,
)
_HOVERING = Status(
    *(-0.0251, 0.0502, -0.25, math.radians(-0.3)),
    gantry_m=123.456,
    trolley_m=-7.89,
    rope_m=40.5,
    load_kg=9000,
    landed_pins=0b0101,
    locks=Locks.UNLOCKED,
    size_ft=40,
    job=Job.PICK,
    consent=True,
    sway_valid=True,
    sway_y_m=-0.0456,
    slot_gantry_m=-12.34,
    neighbour_height_m=2.6,
)


def plc_files(command: Block, status: Block, timeout_s: float) -> dict[str, str]:
    """Each file's name and text."""
    templates = Environment(
        loader=FileSystemLoader(DBC_PATH.with_name("templates")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"st_type": st_type, "registers": to_registers, "framed": framed}
    context = {
        "command": command,
        "status": status,
        "command_signals": placed(command),
        "status_signals": placed(status),
        "pilot": layout_of(Command),
        "plc": layout_of(Status),
        "timeout_ms": round(timeout_s * 1000),
        **_vectors(command, status),
    }
    programs = ("cranepilot.st", "transports.st", "example.st", "selftest.st")
    return {
        DBC_PATH.name: DBC_PATH.read_text(encoding="utf-8"),
        "signals.csv": map_csv(command, status),
        **{name: templates.get_template(f"{name}.j2").render(context) for name in programs},
    }


def st_type(place: Placed) -> str:
    if place.signal.length == 1:
        return "BOOL"
    if place.signal.length > 16:
        return "DINT"  # a REAL has too few digits
    return "INT" if place.signal.unit in (None, "", "ft") else "REAL"


def _vectors(command: Block, status: Block) -> dict[str, object]:
    """What the Python codec makes of known messages, for the self-test."""
    sender = Sender(Command)
    messages = (_LANDING, _LANDING, replace(_LANDING, test_pattern=True), STEPS[-1].command)
    cycles = [sender.pack(message, 0.05 * index) for index, message in enumerate(messages)]
    hovering = Sender(Status).pack(_HOVERING, 1.0)
    return {
        "cycles": [command.join(cycle)[0] for cycle in cycles],
        "landing": _literals(command, cycles[0]),
        "pattern": _literals(command, cycles[-1]),
        "status_cycle": status.join(hovering)[0],
        "hovering": _literals(status, hovering),
    }


def _literals(block: Block, packets: list[Packet]) -> dict[str, str]:
    values, literals = wire_values(block, packets), {}
    for place in (place for place in placed(block) if place.is_value):
        name, value = place.signal.name, values.get(place.signal.name, 0)
        number = place.signal.conversion.choice_to_number(value) if isinstance(value, str) else value
        forms = {"BOOL": str(bool(number)).upper(), "REAL": str(float(number))}
        literals[name] = forms.get(st_type(place), str(int(number)))
    return literals
