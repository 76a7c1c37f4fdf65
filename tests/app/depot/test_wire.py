import re
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cranepilot.app.depot.messages import (
    Connection,
    Counts,
    Doubt,
    Kind,
    Label,
    Outcome,
    Reply,
    Request,
    Result,
    State,
    Trouble,
)
from cranepilot.app.depot.rows import reply_row, reply_text
from cranepilot.app.depot.wire import MOST_BYTES, Malformed, pack_reply, pack_request, unpack_reply, unpack_request
from cranepilot.vision.inspection.hookup import Reason

MANUAL = (Path(__file__).parents[3] / "docs/depot.md").read_text()
START = Request(Kind.START, 41, 0x3000000000001000, 1234, order=((1, 3), (2, 1)), compartments=4)
QUESTION = Request(Kind.RESULT, 42, load=1234)
RESULT = Result(
    "wrong",
    Reason.WRONG_KIND_OF_PORT,
    frame_time_ms=1_799_999_999_940,
    connections=(Connection(0, "liquid", 2, True, (400, 300, 440, 350)),),
    labels=(Label("arm_0", 0.97, (410, 280, 430, 300)),),
)
ANSWER = Reply(
    Kind.RESULT, 42, 0x3000000000200000, 1234, 1_800_000_000_000, Outcome.DONE, State.DETECTING, Trouble(0), "Arm 0"
)
STATUS = replace(ANSWER, kind=Kind.STATUS, counts=Counts(*range(7)), trouble=Trouble.CAMERA | Trouble.IMAGES)
ANSWER = replace(ANSWER, result=RESULT)
DATAGRAMS = [pack_request(START), pack_request(QUESTION), pack_reply(ANSWER), pack_reply(STATUS)]


def sealed(content):
    content = content[:6] + (len(content) + 4).to_bytes(2) + content[8:]
    return content + zlib.crc32(content).to_bytes(4)


def test_the_manuals_examples_are_what_goes_on_the_wire():
    blocks = re.findall(r"```hex\n(.*?)```", MANUAL, re.DOTALL)
    shown = [bytes.fromhex(re.sub("#.*", "", block)) for block in blocks]
    assert shown == DATAGRAMS[:3]
    assert [unpack_request(shown[0]), unpack_request(shown[1]), unpack_reply(shown[2])] == [START, QUESTION, ANSWER]


@pytest.mark.parametrize("codes", [Kind, Outcome, Reason, Doubt])
def test_the_manual_gives_every_code(codes):
    for code in codes:
        assert f"| {code.value} | `{code.name.lower()}` |" in MANUAL


def test_messages_come_back_as_they_went():
    for request in (Request(Kind.SYNC, 2**32 - 1, 2**64 - 1, time_ms=5), Request(Kind.START, 1, 2, 3)):
        assert unpack_request(pack_request(request)) == request
    unread = replace(RESULT, connections=(Connection(None, "vapour", None, False, (0, 0, 1, 1)),), image="a.jpg")
    for reply in (STATUS, replace(ANSWER, result=unread)):
        assert unpack_reply(pack_reply(reply)) == reply


def test_the_largest_reply_fits_one_packet():
    crowded = replace(RESULT, connections=RESULT.connections * 100, labels=RESULT.labels * 100, image="i" * 999)
    datagram = pack_reply(replace(ANSWER, result=replace(crowded, frames=10**6), text="é" * 999))
    assert len(datagram) <= MOST_BYTES
    assert len(unpack_reply(datagram).result.labels) == 48


@pytest.mark.parametrize(("datagram", "unpack"), [(DATAGRAMS[0], unpack_request), (DATAGRAMS[2], unpack_reply)])
def test_every_flipped_bit_cut_and_other_version_is_malformed(datagram, unpack):
    number, content = int.from_bytes(datagram), datagram[:-4]
    flipped = [(number ^ 1 << bit).to_bytes(len(datagram)) for bit in range(8 * len(datagram))]
    cut = [datagram[:length] for length in range(len(datagram))]
    resealed = [sealed(content[:length]) for length in range(len(content))]
    others = [sealed(content + b"\0"), sealed(content[:4] + b"\2" + content[5:]), datagram + b"\0"]
    for broken in (*flipped, *cut, *resealed, *others):
        with pytest.raises(Malformed):
            unpack(broken)


@settings(max_examples=600, deadline=None, database=None)
@given(st.sampled_from(DATAGRAMS), st.dictionaries(st.integers(4, 100), st.integers(0, 255), max_size=4), st.binary())
def test_behind_a_good_checksum_anything_is_a_message_or_malformed(make_depot, datagram, changes, tail):
    content = bytes(changes.get(place, byte) for place, byte in enumerate(datagram[:-4]))
    depot = make_depot(Path())
    for fuzzed in (sealed(content), sealed(content + tail), sealed(content[:12] + tail), tail):
        with suppress(Malformed):
            assert pack_request(unpack_request(fuzzed)) == fuzzed
        with suppress(Malformed):
            reply = unpack_reply(fuzzed)
            assert reply_row(reply) and isinstance(reply_text(reply), str)
        depot.desk.answer(fuzzed, "127.0.0.1")
    assert depot.bay.state is State.IDLE
