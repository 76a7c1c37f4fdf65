import math
import zlib
from dataclasses import asdict, fields, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cranepilot.hal.codec import Receiver, Sender
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import Advice, Command, Job, Locks, Quality, State, Status
from cranepilot.hal.plc.layout import database
from cranepilot.sim.plc import Io, VirtualPlc

quick = settings(max_examples=60, deadline=None, derandomize=True)
metres, radians = st.floats(-3, 3), st.floats(-0.5, 0.5)
drives = {"gantry_mps": metres, "trolley_mps": metres, "hoist_mps": metres, "skew_radps": radians}
commands = st.builds(
    Command,
    **drives,
    drive=st.just(True),
    lock=...,
    unlock=...,
    test_pattern=...,
    state=...,
    quality=...,
    event=st.integers(0, 255),
    offset_x_m=metres,
    offset_y_m=metres,
    offset_z_m=st.floats(-30, 0),
    offset_yaw_rad=radians,
    sigma_m=st.floats(0, 1),
)
arrows = st.integers(-2, 2)
commands |= st.builds(
    replace,
    commands,
    drive=st.just(False),
    skew_radps=st.just(0.0),
    advice=st.sampled_from(Advice),
    arrow_x=arrows,
    arrow_y=arrows,
    arrow_yaw=arrows,
)
statuses = st.builds(
    Status,
    **drives,
    gantry_m=st.floats(-2000, 2000),
    trolley_m=st.floats(-2000, 2000),
    rope_m=st.floats(0, 60),
    skew_rad=radians,
    load_kg=st.integers(0, 6000).map(lambda tens: tens * 10.0),
    landed_pins=st.integers(0, 15),
    size_ft=st.sampled_from([20, 40, 45]),
    slack_rope=...,
    locks=...,
    job=...,
    consent=...,
    overload=...,
    twin_boxes=...,
    slewed=...,
    sway_valid=...,
    own_anti_sway=...,
    joystick_override=...,
    emergency_stop=...,
    sway_x_m=metres,
    sway_y_m=metres,
    sway_yaw_rad=radians,
    box_height_m=st.floats(0, 3),
    clear_rope_m=st.floats(0, 60),
    slot_gantry_m=st.integers(-300, 300).map(float),
    slot_trolley_m=st.integers(-300, 300).map(float),
    neighbour_height_m=st.integers(0, 12).map(float),
    neighbour_gap_m=st.sampled_from([0.075, 0.4]),
)
statuses |= st.builds(
    replace,
    statuses,
    number_expected=st.just(True),
    box_height_m=st.just(0.0),
    number_character=st.integers(0, 255),
    number_place=st.integers(0, 10),
    number_override=st.booleans(),
)


def resealed(packets, index, byte, value):
    """The cycle with one byte changed and a right CRC, as a sender that disagrees with us would make it."""
    data = bytearray(b"".join(packet.data for packet in packets))
    data[index * 8 + byte] = value
    data[-4:] = zlib.crc32(data[:-4]).to_bytes(4, "little")
    return [Packet(packet.id, bytes(data[row * 8 : row * 8 + 8])) for row, packet in enumerate(packets)]


@quick
@given(commands | statuses)
def test_a_message_arrives_within_half_a_step(message):
    kind = type(message)
    received = Receiver(kind).poll(Sender(kind).pack(message, 0), 0).message
    assert asdict(received) == pytest.approx(asdict(message), abs=0.000501)


@quick
@given(commands | statuses)
def test_cantools_packs_the_same_bytes(message):
    for packet in Sender(type(message)).pack(message, 0)[:-1]:
        signals = database().decode_message(*packet, decode_choices=False)
        assert database().encode_message(packet.id, signals) == packet.data
        for name, value in signals.items():
            if name.endswith(("_mm", "_mmps")):
                assert value == pytest.approx(1000 * getattr(message, name.replace("_mm", "_m")), abs=0.501)


@quick
@given(commands, st.integers(0, 3), st.binary(min_size=8, max_size=8).filter(any))
def test_a_corrupted_frame_spoils_its_cycle(command, index, noise):
    packets = Sender(Command).pack(command, 0)
    packets[index] = Packet(packets[index].id, bytes(a ^ b for a, b in zip(packets[index].data, noise, strict=True)))
    assert Receiver(Command).poll(packets, 0) is None


@quick
@given(st.lists(st.builds(Packet, st.integers(0x17F, 0x190), st.binary(max_size=9))))
def test_noise_is_never_accepted_and_does_not_block_the_next_cycle(noise):
    receiver = Receiver(Command)
    assert receiver.poll(noise, 0) is None
    assert receiver.poll(Sender(Command).pack(Command(event=7), 0), 0).message.event == 7


@quick
@given(st.lists(st.integers(0, 11), max_size=40))
def test_lost_repeated_and_reordered_frames_never_mix_cycles_or_go_back(order):
    sender, receiver = Sender(Command), Receiver(Command)
    sent = [Command(event=number, offset_z_m=-number) for number in (1, 2, 3)]
    packets = [packet for command in sent for packet in sender.pack(command, 0)]
    polls = [receiver.poll([packets[index]], 0) for index in [4, 5, 6, 7, *order, 0, 1, 2, 3]]
    heard = [sent.index(received.message) for received in polls if received]
    assert heard[0] == 1
    assert heard == sorted(heard)


def test_a_repeated_cycle_does_not_keep_the_link_alive():
    receiver, packets = Receiver(Command), Sender(Command).pack(Command(), 0)
    assert [bool(receiver.poll(packets, now_s)) for now_s in (0, 0.1, 0.15, 5)] == [True, True, False, False]


def test_a_cycle_that_was_held_up_counts_as_old():
    sender, receiver = Sender(Status), Receiver(Status)
    receiver.poll(sender.pack(Status(), 1000.0), 0.0)
    assert receiver.poll(sender.pack(Status(), 1000.02), 0.05).sent_s == pytest.approx(0.02)
    assert receiver.poll(sender.pack(Status(), 1000.04), 18.0) is None


@pytest.mark.parametrize("apart_s", [0, 0.015])
def test_a_long_queue_stays_old_until_it_has_drained(apart_s):
    sender, receiver = Sender(Status), Receiver(Status)
    receiver.poll(sender.pack(Status(), 0), 0)
    for scan in range(1, 500):
        sent_s, now_s = 0.02 * scan, max(2.001 + apart_s * scan, 0.02 * scan)
        assert bool(receiver.poll(sender.pack(Status(), sent_s), now_s)) == (now_s - sent_s < 0.14)


@pytest.mark.parametrize("held_s", [31, 40, 65.5, 70])
def test_a_queue_held_for_as_long_as_the_clock_takes_to_wrap_stays_old(held_s):
    sender, receiver, fresh = Sender(Command), Receiver(Command), []
    receiver.poll(sender.pack(Command(), 0), 0)
    for tick in range(1, round(23 * held_s) + 30):
        sent_s, now_s = 0.05 * tick, max(held_s + 0.005 * tick, 0.05 * tick)
        fresh.append(bool(receiver.poll(sender.pack(Command(), sent_s), now_s)))
        assert not fresh[-1] or now_s - sent_s < 0.14
    assert fresh[-1]


@pytest.mark.parametrize("uptime_s", [0, 2**31 / 1000, 2**32 / 1000, 10 * 365 * 86400])
def test_the_virtual_plc_keeps_driving_as_every_counter_and_clock_wraps(uptime_s):
    plc, sender, receiver = VirtualPlc(), Sender(Command), Receiver(Status)
    for scan in range(3400):  # 68 s, from just before a 32-bit count of milliseconds would overflow
        io = Io(uptime_s - 1 + 0.02 * scan, Status(consent=True))
        pilot_s = 12345.678 + 0.02 * scan + 0.003 * (scan % 3)
        heard = receiver.poll(plc.scan(io, sender.pack(Command(0.1, drive=True), pilot_s)), pilot_s)
        assert io.speeds[0] and heard.message.consent and pilot_s - heard.sent_s < 0.01


def test_a_wrong_crc_and_a_stuck_counter_are_named():
    receiver, packets = Receiver(Command), Sender(Command).pack(Command(), 0)
    receiver.poll(packets[1:], 0)
    assert "CRC" in receiver.problem
    receiver.poll(packets * 2, 0)
    assert "counter" in receiver.problem


def test_counter_and_clock_wrap_and_a_restarted_sender_is_heard_again():
    sender, receiver = Sender(Status), Receiver(Status)
    assert all(receiver.poll(sender.pack(Status(), 60 + scan * 0.02), scan * 0.02) for scan in range(300))
    restarted = Sender(Status)
    polls = [receiver.poll(restarted.pack(Status(), scan * 0.02), 10 + scan * 0.02) for scan in range(30)]
    assert polls[-1]


@pytest.mark.parametrize(
    ("frame", "value", "problem"), [(3, 0x21, "version is 2"), (3, 0x12, "sender is 2"), (0, 9, "Quality")]
)
def test_a_sound_cycle_in_another_dialect_is_turned_away_with_the_reason(frame, value, problem):
    receiver = Receiver(Command)
    assert receiver.poll(resealed(Sender(Command).pack(Command(), 0), frame, 1, value), 0) is None
    assert problem in receiver.problem


def test_values_out_of_range_saturate():
    packets = Sender(Command).pack(Command(offset_x_m=-50, sigma_m=50), 0)
    command = Receiver(Command).poll(packets, 0).message
    assert (command.offset_x_m, command.sigma_m) == pytest.approx((-3.2768, 6.5535))


def test_the_worked_bytes_in_the_manual():
    command = Command(quality=Quality.MEASURED, offset_x_m=0.0123, offset_y_m=-0.004, offset_z_m=-1.5)
    assert Sender(Command).pack(command, 0)[0] == Packet(0x180, bytes.fromhex("01 02 7b 00 d8 ff 24 fa"))
    status = Sender(Status).pack(Status(skew_rad=math.radians(1)), 0)[3]
    assert database().decode_message(*status)["skew_deg"] == pytest.approx(1)


def test_the_cue_and_the_number_use_only_bits_that_older_plc_programs_ignore_or_leave_at_zero():
    plain, lit = (Sender(Command).pack(Command(**cue), 0) for cue in ({}, {"advice": Advice.CATCH, "arrow_y": -2}))
    assert [packet.data for packet in lit[:-1]] == [plain[0].data, plain[1].data[:6] + b"\x02\x0e", plain[2].data]
    driving = Command(skew_radps=0.01, drive=True)
    assert Sender(Command).pack(replace(driving, advice=Advice.MOVE, arrow_x=1), 0) == Sender(Command).pack(driving, 0)
    assert Sender(Status).pack(Status(box_height_m=2.591), 0)[3].data.hex(" ") == "01 00 00 00 00 00 1f 0a"


def test_the_dbc_and_the_messages_agree():
    signals = [signal for frame in database().messages if "Seal" not in frame.name for signal in frame.signals]
    assert sum(signal.name != "counter" for signal in signals) == len(fields(Command)) + len(fields(Status))
    choices = {s.name: {code: str(name) for code, name in s.choices.items()} for s in signals if s.choices}
    enums = {"quality": Quality, "state": State, "job": Job, "locks": Locks, "advice": Advice}
    assert choices == {name: {member.value: member.name for member in enum} for name, enum in enums.items()}
