"""Messages as datagrams, laid out in docs/depot.md. Anything that is not exactly a message raises `Malformed`."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from io import BytesIO
from typing import Any

from cranepilot.app.depot.messages import (
    Connection,
    Counts,
    Kind,
    Label,
    Outcome,
    Reply,
    Request,
    Result,
    State,
    Trouble,
)
from cranepilot.vision.inspection.hookup import Verdict
from cranepilot.vision.inspection.ports import PortKind

MOST_BYTES = 1200  # fits one packet on any IP network, tunnels included
MOST_ARMS, MOST_NUMBER = 16, 254
_MOST_CONNECTIONS, _MOST_LABELS, _MOST_NAME_BYTES, _MOST_TEXT_BYTES = 16, 48, 120, 255
_MAGIC, _VERSION, _REPLY_BIT, _UNREAD = b"CPTK", 1, 0x80, 255

_HEAD = struct.Struct(">4sBBHI")
_CRC = struct.Struct(">I")
_REQUEST = struct.Struct(">QQ")
_ORDER = struct.Struct(">BBB")
_PAIR = struct.Struct(">BB")
_REPLY = struct.Struct(">QQQBBH")
_COUNTS = struct.Struct(">7I")
_RESULT = struct.Struct(">BBHHQBB")
_CONNECTION = struct.Struct(">BBB?4H")
_LABEL = struct.Struct(">BBB4H")
_LENGTH = struct.Struct(">B")

# Each one's code is its place, so a reply that was never filled in says `unknown`.
_VERDICTS: tuple[Verdict, ...] = ("unknown", "correct", "wrong")
_PORTS: tuple[PortKind, ...] = ("liquid", "vapour")
_CLASSES = (
    "other",
    "liquid_port",
    "vapour_port",
    "coupler_on_liquid",
    "coupler_on_vapour",
    "loose_coupler",
    "arm",
    "compartment",
)


class Malformed(Exception):
    pass


def pack_request(request: Request) -> bytes:
    body = _REQUEST.pack(request.ticket, request.time_ms if request.kind is Kind.SYNC else request.load)
    if request.kind is Kind.START:
        pairs = request.order or ()
        body += _ORDER.pack(request.order is None, request.compartments, len(pairs))
        body += b"".join(_PAIR.pack(*pair) for pair in pairs)
    return _sealed(request.kind, request.id, body)


def unpack_request(datagram: bytes) -> Request:
    with _unsealed(datagram, 0) as (kind, request_id, body):
        ticket, value = _take(body, _REQUEST)
        if kind is Kind.SYNC:
            return Request(kind, request_id, ticket, time_ms=value)
        if kind is not Kind.START:
            return Request(kind, request_id, ticket, value)
        no_order, compartments, count = _take(body, _ORDER)
        if no_order > 1 or count > MOST_ARMS or (no_order and (count or compartments)):
            raise Malformed
        order = None if no_order else tuple(_take(body, _PAIR) for _ in range(count))
        return Request(kind, request_id, ticket, value, order=order, compartments=compartments)


def pack_reply(reply: Reply) -> bytes:
    body = _REPLY.pack(reply.ticket, reply.load, reply.time_ms, reply.outcome, reply.state, reply.trouble)
    if reply.counts:
        body += _COUNTS.pack(*(count % 2**32 for count in astuple(reply.counts)))
    if reply.result:
        body += _pack_result(reply.result)
    return _sealed(reply.kind | _REPLY_BIT, reply.id, body + _pack_text(reply.text, _MOST_TEXT_BYTES))


def unpack_reply(datagram: bytes) -> Reply:
    with _unsealed(datagram, _REPLY_BIT) as (kind, request_id, body):
        ticket, load, time_ms, outcome, state, trouble = _take(body, _REPLY)
        counts = Counts(*_take(body, _COUNTS)) if kind is Kind.STATUS else None
        result = _take_result(body) if kind is Kind.RESULT else None
        condition = Outcome(outcome), State(state), Trouble(trouble)
        return Reply(kind, request_id, ticket, load, time_ms, *condition, _take_text(body), counts, result)


def _sealed(kind: int, request_id: int, body: bytes) -> bytes:
    content = _HEAD.pack(_MAGIC, _VERSION, kind, _HEAD.size + len(body) + _CRC.size, request_id) + body
    return content + _CRC.pack(zlib.crc32(content))


@contextmanager
def _unsealed(datagram: bytes, reply_bit: int) -> Iterator[tuple[Kind, int, BytesIO]]:
    """The block must take the whole body."""
    content = datagram[: -_CRC.size]
    if len(datagram) > MOST_BYTES or datagram[-_CRC.size :] != _CRC.pack(zlib.crc32(content)):
        raise Malformed
    body = BytesIO(content)
    try:
        magic, version, kind, length, request_id = _take(body, _HEAD)
        if (magic, version, length) != (_MAGIC, _VERSION, len(datagram)):
            raise Malformed
        yield Kind(kind ^ reply_bit), request_id, body
    except (struct.error, ValueError, IndexError) as error:  # cut short, or a code that means nothing
        raise Malformed from error
    if body.read():
        raise Malformed


def _take(body: BytesIO, layout: struct.Struct) -> tuple[Any, ...]:
    return layout.unpack(body.read(layout.size))


def _pack_result(result: Result) -> bytes:
    connections, labels = result.connections[:_MOST_CONNECTIONS], result.labels[:_MOST_LABELS]
    head = _VERDICTS.index(result.verdict), result.reason, result.valid_ms, min(result.frames, 0xFFFF)
    parts = [_RESULT.pack(*head, result.frame_time_ms, len(connections), len(labels))]
    for each in connections:
        arm, compartment = _pack_number(each.arm), _pack_number(each.compartment)
        parts.append(_CONNECTION.pack(arm, _PORTS.index(each.port), compartment, each.sure, *each.box_px))
    for label in labels:
        stem, _, digits = label.label.rpartition("_")
        name, number = (stem, int(digits)) if digits.isdecimal() else (label.label, None)
        code = _CLASSES.index(name) if name in _CLASSES else 0
        parts.append(_LABEL.pack(code, _pack_number(number), round(100 * label.score), *label.box_px))
    return b"".join(parts) + _pack_text(result.image, _MOST_NAME_BYTES)


def _take_result(body: BytesIO) -> Result:
    verdict, reason, valid_ms, frames, time_ms, connection_count, label_count = _take(body, _RESULT)
    connections = tuple(
        Connection(_number(arm), _PORTS[port], _number(compartment), sure, tuple(box_px))
        for arm, port, compartment, sure, *box_px in (_take(body, _CONNECTION) for _ in range(connection_count))
    )
    labels = tuple(
        Label(_CLASSES[code] + ("" if number == _UNREAD else f"_{number}"), percent / 100, tuple(box_px))
        for code, number, percent, *box_px in (_take(body, _LABEL) for _ in range(label_count))
    )
    return Result(_VERDICTS[verdict], reason, valid_ms, frames, time_ms, connections, labels, _take_text(body))


def _pack_number(number: int | None) -> int:
    return _UNREAD if number is None or number > MOST_NUMBER else number


def _number(code: int) -> int | None:
    return None if code == _UNREAD else code


def _pack_text(text: str, most_bytes: int) -> bytes:
    content = text.encode("ascii", "replace")[:most_bytes]
    return _LENGTH.pack(len(content)) + content


def _take_text(body: BytesIO) -> str:
    (length,) = _take(body, _LENGTH)
    if len(content := body.read(length)) < length:
        raise Malformed
    return content.decode("ascii")
