"""The exported Structured Text, run against the Python codec."""

import random
import zlib
from dataclasses import replace

import pytest

from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.blocks import Block
from cranepilot.hal.links.modbus import Changes, to_registers
from cranepilot.hal.links.serial import framed
from cranepilot.hal.messages import Advice, Command, Locks, Quality, Status
from cranepilot.hal.plc.export import plc_files
from cranepilot.hal.plc.layout import database
from cranepilot.hal.plc.pattern import STEPS

from .evaluator import Plc

MEASURED = Command(hoist_mps=-0.2, drive=True, quality=Quality.MEASURED, offset_x_m=0.0123)
COMMAND, STATUS = Block(Command), Block(Status, 100)


@pytest.fixture(scope="module")
def source():
    return "".join(text for name, text in plc_files(COMMAND, STATUS, 0.14).items() if name.endswith(".st"))


@pytest.fixture(scope="module")
def plc(source):
    return Plc(source)


@pytest.fixture
def scan(plc):
    """Call one CranepilotReceive at a time in ms."""
    block = plc.new("CranepilotReceive")

    def call(octets, time_ms, now_ms=None):
        plc.time_ms = time_ms
        return plc.call("CranepilotReceive", block, octets=octets, now_ms=time_ms % 65536 if now_ms is None else now_ms)

    return call


def cycles(count, command=MEASURED, from_s=0.0):
    sender = Sender(Command)
    return [COMMAND.join(sender.pack(command, from_s + 0.05 * index))[0] for index in range(count)]


def signals(packets):
    decoded = {}
    for packet in packets[:-1]:
        decoded |= database().decode_message(*packet, decode_choices=False)
    del decoded["counter"]
    return decoded


def self_test(plc, scan_ms=20):
    """Scans come seldom once the watchdog is due, which is quicker."""
    program = plc.new("CranepilotSelfTest")
    for plc.time_ms in (*range(0, 200, scan_ms), *range(1000, 60000, 2000), 60000, 61000, 61020):
        assert program["finished"] == (plc.time_ms > 61000)
        if plc.call("CranepilotSelfTest", program)["failed_check"]:
            break
    return program["passed"], program["failed_check"]


@pytest.mark.parametrize("scan_ms", [7, 200])
def test_the_self_test_passes(plc, scan_ms):
    assert self_test(plc, scan_ms) == (True, 0)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("16#EDB88320", "16#EDB88321"),
        ("* 0.1;", "* 1.0;"),
        ("code_at := 1", "code_at := 0"),
        ("PT := TIMEOUT_TIME", "PT := T#2m"),
        ("PT := TIMEOUT_TIME", "PT := T#50ms"),
        ("(now_ms + 1) MOD", "(now_ms + 2) MOD"),
        ("(now_ms + 1) MOD", "now_ms MOD"),
        ("running(IN := FALSE, PT := T#2m);", ""),
    ],
)
def test_the_self_test_notices_a_wrong_block(source, right, wrong):
    assert right in source
    passed, failed_check = self_test(Plc(source.replace(right, wrong)))
    assert (passed, failed_check > 0) == (False, True)


@pytest.mark.parametrize(
    "statement", ["b := i;", "b := b + b;", "i := i AND i;", "r := i;", "r := 1;", "i := 32767 + 1;"]
)
def test_the_evaluator_refuses_what_the_standard_does(statement):
    with pytest.raises(AssertionError):
        plc = Plc(f"PROGRAM P VAR b : BYTE; i : INT; r : REAL; END_VAR {statement} END_PROGRAM")
        plc.call("P", plc.new("P"))


def test_every_command_is_read_as_it_was_sent(scan, any_message):
    rng, sender = random.Random(1), Sender(Command)
    scan(COMMAND.join(sender.pack(Command(), 0))[0], 0)
    for time_ms in range(50, 2000, 50):
        command = replace(any_message(Command, rng), test_pattern=False, quality=Quality(1 + time_ms % 100 // 50))
        if not command.drive:
            command = replace(command, gantry_mps=0, trolley_mps=0, hoist_mps=0, lock=False, unlock=False)
        packets = sender.pack(command, time_ms / 1000)
        heard = scan(COMMAND.join(packets)[0], time_ms)["command"]
        assert heard == pytest.approx(dict.fromkeys(heard, 0) | signals(packets))


def test_every_status_is_packed_into_the_same_bytes(plc, any_message):
    rng, sender, block = random.Random(2), Sender(Status), plc.new("CranepilotSend")
    for now_ms in range(1600, 65536, 1600):
        packets = sender.pack(any_message(Status, rng), now_ms / 1000)
        # Whatever the members on the other page hold must not get through.
        given = {"box_height_mm": 2591, "number_place": 7, "number_character": 65, "number_override": 1} | signals(
            packets
        )
        status = {name: type(block["status"][name])(value) for name, value in given.items()}
        octets = plc.call("CranepilotSend", block, status=status, now_ms=now_ms)["octets"]
        assert bytes(octets) == STATUS.join(packets)[0]
        frame = plc.call("CranepilotToSerial", plc.new("CranepilotToSerial"), octets=octets)["frame"]
        assert bytes(frame) == framed(bytes(octets))


def test_a_status_out_of_range_saturates(plc):
    status = plc.new("CranepilotStatus") | {"rope_mm": -5.0, "hoist_mmps": 1e9, "landed_pins": 99}
    octets = plc.call("CranepilotSend", plc.new("CranepilotSend"), status=status, now_ms=20)["octets"]
    heard = Receiver(Status).poll(STATUS.split(bytes(octets)), 0).message
    assert (heard.rope_m, heard.hoist_mps, heard.landed_pins, heard.consent) == (0, pytest.approx(3.2767), 15, False)


def test_values_that_may_not_be_acted_on_are_zero(scan):
    sender = Sender(Command)
    messages = [Command(), replace(MEASURED, drive=False, lock=True), replace(MEASURED, quality=Quality.NONE)]
    outputs = [dict(scan(COMMAND.join(sender.pack(message, 0))[0], 0)["command"]) for message in messages]
    assert [(out["hoist_mmps"], out["lock"], round(out["offset_x_mm"])) for out in outputs[1:]] == [
        (0, False, 12),
        (-200, False, 0),
    ]


@pytest.mark.parametrize("command", [STEPS[-1].command, replace(MEASURED, lock=True, test_pattern=True)])
def test_a_test_pattern_is_shown_but_moves_nothing(scan, command):
    block = [scan(octets, 50 * index) for index, octets in enumerate(cycles(2, command))][-1]
    assert (block["pattern_active"], block["offset_valid"], any(block["command"].values())) == (True, False, False)
    assert block["pattern"]["offset_x_mm"] == pytest.approx(1000 * command.offset_x_m)


@pytest.mark.parametrize("now_ms", [None, 0], ids=["with a clock", "with the clock unwired"])
def test_validity_drops_by_itself_when_the_pilot_freezes(scan, now_ms):
    first, second = cycles(2)
    assert not scan(first, 0, now_ms)["alive"]
    valid = [scan(second, time_ms, now_ms)["offset_valid"] for time_ms in range(50, 500, 20)]
    assert valid == [True] * 8 + [False] * 15
    assert not any(scan(second, 65536 + 50, now_ms)["command"].values())


def test_skipped_and_reread_cycles_are_tolerated_as_the_counter_and_both_clocks_wrap(scan):
    sent = cycles(280, from_s=52)[240:]
    alive = [scan(sent[time_ms // 90 * 90 // 50], 65000 + time_ms)["alive"] for time_ms in range(0, 1980, 30)]
    assert all(alive[3:])


def test_a_queue_of_old_cycles_never_counts_but_a_restarted_pilot_does(scan):
    sent = cycles(62)
    assert [scan(sent[index], 50 * index)["alive"] for index in range(2)] == [False, True]
    assert not any(scan(octets, 18000 + 20 * index)["alive"] for index, octets in enumerate(sent[2:]))
    assert [scan(octets, 30000 + 50 * index)["alive"] for index, octets in enumerate(cycles(50))][-1]


@pytest.mark.parametrize("held_ms", [40_000, 65_600])
def test_a_queue_held_for_as_long_as_the_clock_takes_to_wrap_never_counts(scan, held_ms):
    sent = cycles(42)
    assert [scan(sent[index], 50 * index)["alive"] for index in range(2)] == [False, True]
    assert not scan(sent[1], 20_000)["alive"]
    assert not any(scan(octets, held_ms + 10 * index)["alive"] for index, octets in enumerate(sent[2:]))
    assert [scan(octets, 90_000 + 50 * index)["alive"] for index, octets in enumerate(cycles(25))][-2:] == [False, True]


@pytest.mark.parametrize(("seal", "resealed", "problem"), [(0x10, False, 2), (0x12, True, 3), (0x21, True, 4)])
def test_a_refused_cycle_is_given_its_reason(scan, seal, resealed, problem):
    for octets in map(bytearray, cycles(2)):
        octets[25] = seal
        if resealed:
            octets[28:] = zlib.crc32(octets[:28]).to_bytes(4, "little")
        block = scan(octets, 0)
    assert (block["alive"], block["problem"]) == (False, problem)


def test_the_serial_block_finds_frames_among_noise(plc):
    rng, block = random.Random(3), plc.new("CranepilotFromSerial")
    for cycle in cycles(20):
        for octet in rng.randbytes(rng.randrange(100)) + framed(cycle):
            plc.call("CranepilotFromSerial", block, octet=octet)
        assert bytes(block["octets"]) == cycle


def test_the_can_block_keeps_a_cycle_until_the_next_is_whole(plc):
    block, sent, seen = plc.new("CranepilotFromCan"), cycles(2), []
    for can_id, payload in [*COMMAND.split(sent[0]), (0x123, bytes(8)), *reversed(COMMAND.split(sent[1]))]:
        seen.append(bytes(plc.call("CranepilotFromCan", block, can_id=can_id, payload=payload)["octets"]))
    assert seen[3:] == [sent[0]] * 5 + [sent[1]]


@pytest.mark.parametrize("cause", ["own_anti_sway", "joystick_override", "emergency_stop", "alive"])
def test_after_any_takeover_the_operator_must_ask_anew(plc, cause):
    block = plc.new("CranepilotConsent")
    usual = dict(block, held=True, alive=True, drive=True)
    usual = {name: usual[name] for name in ("held", "drive", cause, "alive")}
    scans = [{}, {"held": False}, {}, {cause: not usual[cause]}, {}, {"held": False}, {}]
    follows = [plc.call("CranepilotConsent", block, **usual | change)["follow"] for change in scans]
    assert follows == [False, False, True, False, False, False, True]


def test_the_number_is_spelt_out_within_1100_ms(plc):
    block, spelt = plc.new("CranepilotNumber"), {}
    assert not plc.call("CranepilotNumber", block, now_ms=0)["number_expected"]
    for now_ms in range(30000, 31100, 50):
        plc.call("CranepilotNumber", block, characters=b"CSQU3054383", now_ms=now_ms)
        spelt[block["number_place"]] = chr(block["number_character"])
    assert (block["number_expected"], "".join(spelt[place] for place in range(11))) == (True, "CSQU3054383")


def test_the_number_is_spelt_out_within_1700_ms_as_the_clock_wraps(plc):
    block, times_ms = plc.new("CranepilotNumber"), range(65_000, 66_700, 50)
    assert len({plc.call("CranepilotNumber", block, now_ms=ms % 65536)["number_place"] for ms in times_ms}) == 11


def test_the_clock_keeps_time_as_it_wraps(plc):
    block = plc.new("CranepilotClock")
    for plc.time_ms in range(0, 70000, 23):
        assert plc.call("CranepilotClock", block)["now_ms"] == plc.time_ms % 65536


def test_the_example_shows_offsets_and_unwired_sends_only_the_size(plc):
    program, receiver, changes = plc.new("CranepilotAdvisory"), Receiver(Status), Changes(STATUS)
    assert program["spreader_ft"] == 0
    for index, octets in enumerate(cycles(3)):
        plc.time_ms = 50 * index
        plc.call("CranepilotAdvisory", program, from_pilot=to_registers(octets), spreader_ft=45)
        heard = receiver.poll(changes.packets(program["to_pilot"]), 0.05 * index)
    assert (program["show_offsets"], program["x_mm"]) == (True, pytest.approx(12.3))
    assert heard.message == Status(size_ft=45)


@pytest.mark.parametrize(
    ("arrows", "lit", "wired", "status"),
    [
        ((1, 0), "right", ("all_locked", "pin_front_left", "pin_rear_left"), Status(locks=Locks.LOCKED, landed_pins=5)),
        ((-2, 0), "left", ("all_unlocked", "pin_front_right"), Status(locks=Locks.UNLOCKED, landed_pins=2)),
        ((0, 1), "forward", ("pin_rear_right", "slack_rope"), Status(landed_pins=8, slack_rope=True)),
        ((0, -1), "back", (), Status()),
    ],
)
def test_the_example_faces_left_and_sends_the_spreaders_switches(plc, arrows, lit, wired, status):
    program, receiver, changes = plc.new("CranepilotAdvisory"), Receiver(Status), Changes(STATUS)
    command = Command(quality=Quality.MEASURED, advice=Advice.MOVE, arrow_x=arrows[0], arrow_y=arrows[1])
    for index, octets in enumerate(cycles(3, command)):
        plc.time_ms = 50 * index
        plc.call("CranepilotAdvisory", program, from_pilot=to_registers(octets), **dict.fromkeys(wired, True))
        heard = receiver.poll(changes.packets(program["to_pilot"]), 0.05 * index)
    assert [way for way in ("left", "right", "forward", "back") if program[f"lamp_{way}"]] == [lit]
    assert heard.message == status
