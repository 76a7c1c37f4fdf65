"""Watching a link and sending the test pattern over it, for whoever wires up a PLC."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

from pydantic import ConfigDict

from cranepilot.app.placeholders import refuse_examples
from cranepilot.controller.settings import TICK_S
from cranepilot.core.errors import InputError
from cranepilot.core.files import read_bytes, replacing
from cranepilot.core.settings import Settings, read_toml
from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.link import Packet
from cranepilot.hal.links.live import LiveLink
from cranepilot.hal.links.settings import LinkSettings, open_link
from cranepilot.hal.messages import Command, Status
from cranepilot.hal.plc.export import plc_files
from cranepilot.hal.plc.layout import Message
from cranepilot.hal.plc.pattern import STEPS, Step
from cranepilot.hal.plc.signals import wire_values


class _LinkTable(Settings):
    model_config = ConfigDict(extra="ignore")

    link: LinkSettings


def read_link(config: Path) -> LinkSettings:
    return read_toml(_LinkTable, config).link


def read_real_link(config: Path) -> LinkSettings:
    """For opening it."""
    refuse_examples(config, {"link": (link := read_link(config))})
    return link


def open_plc_end(stack: ExitStack, settings: LinkSettings, tell: Callable[[str], None]) -> LiveLink:
    """As a TCP client it waits for the pilot's server, however long that takes."""
    if settings.medium == "Modbus TCP" and settings.role == "server":
        tell(f"Connecting to the controller at {settings.pilot_address}:{settings.tcp_port}")
        return stack.enter_context(open_link(settings, "plc", math.inf))
    return stack.enter_context(open_link(settings, "plc"))


def export(folder: Path, link: LinkSettings | None, force: bool) -> list[Path]:
    link = link or LinkSettings(kind="modbus")
    texts = plc_files(Block(Command, link.command_register), Block(Status, link.status_register), link.timeout_s)
    files = {folder / name: text.encode() for name, text in texts.items()}
    for path, content in files.items():
        if not force and path.exists() and read_bytes(path, 1) != content:
            raise InputError(f"{path}: it exists and differs; choose another --out, or replace it with --force")
    for path, content in files.items():
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return list(files)


@dataclass(frozen=True)
class Heard:
    """How one side's cycles stand. Without fresh ones there are no values."""

    source: str
    values: dict[str, float | str] | None
    age_ms: float | None
    problem: str


class Listener(Generic[Message]):
    def __init__(self, kind: type[Message], timeout_s: float) -> None:
        self._source = "pilot" if kind is Command else "plc"
        self._receiver: Receiver[Message] = Receiver(kind, timeout_s)
        self._repacker: Sender[Message] = Sender(kind)
        self._block = Block(kind)

    def hear(self, packets: Sequence[Packet], now_s: float, link_problem: str) -> Heard:
        if received := self._receiver.poll(packets, now_s):
            values = wire_values(self._block, self._repacker.pack(received.message, 0))
            return Heard(self._source, values, round(1000 * (now_s - received.sent_s), 1), link_problem)
        refused = self._receiver.problem and f"the last cycle was refused: {self._receiver.problem}"
        return Heard(self._source, None, None, "; ".join(filter(None, (link_problem, refused))) or "no fresh cycle")


def watch(link: LiveLink, timeout_s: float, seconds: float | None) -> Iterator[tuple[float, Heard, Heard]]:
    """Each tick, the time so far and what is heard of the PLC and of the pilot. Sends nothing."""
    plc, pilot = Listener(Status, timeout_s), Listener(Command, timeout_s)
    for elapsed_s in _ticks(seconds):
        packets, now_s, problem = link.receive(), time.monotonic(), link.problem
        yield elapsed_s, plc.hear(packets, now_s, problem), pilot.hear(packets, now_s, problem)


def send_pattern(
    link: LiveLink, timeout_s: float, steps: Sequence[Step], hold_s: float, seconds: float | None
) -> Iterator[tuple[float, int, Heard]]:
    """Each tick, the time so far, the number of the step being sent, and what is heard of the PLC."""
    sender, plc = Sender(Command), Listener(Status, timeout_s)
    for elapsed_s in _ticks(seconds):
        step, now_s = steps[int(elapsed_s / hold_s) % len(steps)], time.monotonic()
        link.send(sender.pack(step.command, now_s))
        yield elapsed_s, STEPS.index(step) + 1, plc.hear(link.receive(), now_s, link.problem)


def _ticks(seconds: float | None) -> Iterator[float]:
    started_s = time.monotonic()
    while (elapsed_s := time.monotonic() - started_s) < (seconds or math.inf):
        yield elapsed_s
        time.sleep(TICK_S - (time.monotonic() - started_s) % TICK_S)
