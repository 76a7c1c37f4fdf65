"""The `[link]` table of a crane's settings, and opening the link that it describes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from ipaddress import IPv4Address
from typing import Literal, Self

from pydantic import Field, model_validator

from cranepilot.core.settings import Settings
from cranepilot.hal.codec import TIMEOUT_S
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.live import LiveLink
from cranepilot.hal.links.streams import SerialLine, TcpStream, open_port
from cranepilot.hal.links.wire import Wire
from cranepilot.hal.messages import Command, Status

Side = Literal["pilot", "plc"]

_LOOPBACK = IPv4Address("127.0.0.1")
_LINE = {"device", "baud", "parity", "stop_bits"}
_MODBUS = {"transport", "role", "unit_id", "command_register", "status_register", "poll_s"}
_KEYS = {
    "CAN": {"device", "interface", "bitrate", "options"},
    "serial": _LINE,
    "Modbus RTU": _MODBUS | _LINE | {"echo"},
    "Modbus TCP": _MODBUS | {"pilot_address", "plc_address", "tcp_port"},
}
_CAN_FRAME_BITS = 135  # with the most stuff bits
_SERIAL_FRAMING_BYTES = 3
_RTU_FRAMING_BYTES = 30  # of a read, a write and their answers
_EXCHANGES_PER_TIMEOUT = 3  # so that one may be lost


class LinkSettings(Settings):
    kind: Literal["can", "serial", "modbus"] = Field(description="The link: can, serial or modbus.")
    timeout_s: float = Field(default=TIMEOUT_S, ge=0.1, le=2, description="A cycle older than this no longer counts.")
    device: str = Field(
        default="", description="The CAN channel, such as can0, or the serial port, such as /dev/ttyUSB0."
    )
    interface: str = Field(
        default="socketcan", description="CAN: python-can's name for the adapter, such as slcan or pcan."
    )
    bitrate: int = Field(
        default=250_000, gt=0, le=1_000_000, description="CAN: bit/s. SocketCAN takes it from `ip link`."
    )
    options: dict[str, bool | int | float | str] = Field(
        default={}, description="CAN: more arguments for the interface."
    )
    baud: int = Field(default=115_200, gt=0, le=12_000_000, description="Serial and RTU: bit/s. There are 8 data bits.")
    parity: Literal["none", "even", "odd"] = Field(default="none", description="Serial and RTU: none, even or odd.")
    stop_bits: Literal[1, 2] = Field(default=1, description="Serial and RTU: 1 or 2.")
    echo: bool = Field(default=False, description="RTU: the RS-485 adapter hears what it sends.")
    transport: Literal["tcp", "rtu"] = Field(default="tcp", description="Modbus: tcp or rtu.")
    role: Literal["server", "client"] = Field(
        default="server", description="Modbus: the pilot's role, server or client."
    )
    pilot_address: IPv4Address = Field(default=_LOOPBACK, description="TCP: where the pilot listens as the server.")
    plc_address: IPv4Address = Field(default=_LOOPBACK, description="TCP: the PLC's address. No other gets an answer.")
    tcp_port: int = Field(default=502, ge=1, le=65535, description="TCP: the server's port.")
    unit_id: int = Field(
        default=1, ge=0, le=255, description="Modbus: the server's unit. The TCP server answers to any."
    )
    command_register: int = Field(
        default=0, ge=0, le=65000, description="Modbus: where the pilot's cycle starts, from 0."
    )
    status_register: int = Field(
        default=100, ge=0, le=65000, description="Modbus: where the PLC's cycle starts, from 0."
    )
    poll_s: float = Field(default=0.02, ge=0.001, description="Modbus: how often the client reads.")

    @property
    def medium(self) -> str:
        return {"can": "CAN", "serial": "serial", "modbus": f"Modbus {self.transport.upper()}"}[self.kind]

    @property
    def exchange_s(self) -> float:
        """How long the wire takes to carry a cycle each way. Ethernet counts as no time."""
        command, status = Block(Command), Block(Status)
        match self.medium:
            case "CAN":
                return len(command.ids + status.ids) * _CAN_FRAME_BITS / self.bitrate
            case "serial":  # both ways at once
                return (status.size + _SERIAL_FRAMING_BYTES) * self._byte_s
            case "Modbus RTU":
                return (command.size + status.size + _RTU_FRAMING_BYTES) * self._byte_s + 4 * self.rtu_gap_s
        return 0.0

    @property
    def rtu_gap_s(self) -> float:
        """The silence that Modbus RTU asks for before each frame."""
        return max(3.5 * self._byte_s, 0.00175)

    @property
    def _byte_s(self) -> float:
        return (9 + (self.parity != "none") + self.stop_bits) / self.baud

    @model_validator(mode="after")
    def _keys_suit_the_kind(self) -> Self:
        keys = _KEYS[self.medium]
        for key, field in type(self).model_fields.items():
            if key not in {"kind", "timeout_s", *keys} and getattr(self, key) != field.default:
                raise ValueError(f"{key} does not apply to {self.medium}; remove it, or check kind and transport")
        if "device" in keys and not self.device:
            raise ValueError(f"device is missing; name the {'channel' if self.kind == 'can' else 'serial port'}")
        if self.interface == "udp_multicast":
            raise ValueError("interface udp_multicast would send set-points to the whole network; choose another")
        if self.interface == "slcan" and "://" in self.device:
            raise ValueError("device must be a serial port, not a URL; for a gateway, use the interface socketcand")
        if self.medium == "Modbus RTU" and not 1 <= self.unit_id <= 247:
            raise ValueError("unit_id must be 1 to 247 on Modbus RTU")
        if self.plc_address.is_unspecified or self.plc_address.is_multicast:
            raise ValueError("plc_address must be the address of one PLC")
        if self.role == "server" and self.pilot_address.is_loopback and not self.plc_address.is_loopback:
            raise ValueError(f"the PLC cannot reach {self.pilot_address}; set pilot_address to this computer's address")
        if -Block(Command).size // 2 < self.command_register - self.status_register < Block(Status).size // 2:
            raise ValueError("the registers from command_register and from status_register overlap; move one")
        return self

    @model_validator(mode="after")
    def _fast_enough(self) -> Self:
        allowed_s = self.timeout_s / _EXCHANGES_PER_TIMEOUT
        if self.exchange_s > allowed_s:
            rate = "bitrate" if self.kind == "can" else "baud"
            raise ValueError(
                f"at this {rate} a cycle each way takes {1000 * self.exchange_s:.0f} ms, "
                f"over a third of the time-out; raise {rate} or timeout_s"
            )
        if self.poll_s > allowed_s:
            raise ValueError("poll_s is over a third of the time-out; lower it or raise timeout_s")
        return self


@contextmanager
def open_link(settings: LinkSettings, side: Side = "pilot", patience_s: float = 0.0) -> Iterator[LiveLink]:
    """Open one end. Raises InputError if that still fails after `patience_s`; later failures are silence.

    Both ends take the same settings but for `device`: the PLC's end takes the Modbus role that the pilot leaves.
    """
    place = f"{_server_address(settings)}:{settings.tcp_port}" if settings.medium == "Modbus TCP" else settings.device
    name, peer = f"{settings.medium} on {place}", "the PLC" if side == "pilot" else "the pilot"
    link = LiveLink(partial(_open_wire, settings, side), name, peer, settings.timeout_s, patience_s)
    try:
        yield link
    finally:
        link.close()


def _server_address(settings: LinkSettings) -> str:
    return str(settings.pilot_address if settings.role == "server" else settings.plc_address)


def _open_wire(settings: LinkSettings, side: Side) -> Wire:
    blocks = Block(Command, settings.command_register), Block(Status, settings.status_register)
    ours, theirs = blocks if side == "pilot" else reversed(blocks)
    # Each library takes a while to import, and a crane uses only one.
    if settings.kind == "can":
        from cranepilot.hal.links.can import open_can

        options = {"bitrate": settings.bitrate, **settings.options}
        return open_can(settings.interface, settings.device, options, ours.ids, theirs.ids)
    if settings.kind == "serial":
        from cranepilot.hal.links.serial import SerialWire

        return SerialWire(_open_line(settings), ours, theirs)
    return _open_modbus(settings, side, ours, theirs)


def _open_modbus(settings: LinkSettings, side: Side, ours: Block, theirs: Block) -> Wire:
    from cranepilot.hal.links.modbus import Channel
    from cranepilot.hal.links.modbus_client import Client
    from cranepilot.hal.links.modbus_server import Registers, RtuServer, TcpServer

    rtu, address = settings.transport == "rtu", (_server_address(settings), settings.tcp_port)
    if (settings.role == "server") != (side == "pilot"):
        stream = _open_line(settings) if rtu else TcpStream.connect(address)
        channel = Channel(stream, serving=False, rtu_gap_s=settings.rtu_gap_s if rtu else None)
        return Client(channel, ours, theirs, settings.unit_id, settings.poll_s, settings.timeout_s)
    registers = Registers(ours, theirs, settings.timeout_s)
    if rtu:
        channel = Channel(_open_line(settings), serving=True, rtu_gap_s=settings.rtu_gap_s)
        return RtuServer(channel, registers, settings.unit_id)
    return TcpServer(address, str(settings.plc_address if side == "pilot" else settings.pilot_address), registers)


def _open_line(settings: LinkSettings) -> SerialLine:
    return SerialLine(open_port(settings.device, settings.baud, settings.parity, settings.stop_bits), settings.echo)
