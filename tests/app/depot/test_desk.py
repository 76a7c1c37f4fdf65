import random
import time
from dataclasses import replace

import pytest

from cranepilot.app.depot.desk import REMEMBERED
from cranepilot.app.depot.load import Fault
from cranepilot.app.depot.messages import Counts, Doubt, Kind, Outcome, State, Trouble
from cranepilot.app.depot.wire import pack_request

NOON_MS = 1_900_000_000_000


def test_the_three_states(make_depot, tmp_path):
    depot = make_depot(tmp_path)
    assert depot.verdict() == ("unknown", Doubt.NO_LOAD)
    for kind, load, outcome, state in (
        (Kind.PAUSE, 7, Outcome.OTHER_LOAD, State.IDLE),
        (Kind.STOP, 0, Outcome.OTHER_LOAD, State.IDLE),
        (Kind.START, 7, Outcome.DONE, State.DETECTING),
        (Kind.RESUME, 7, Outcome.DONE, State.DETECTING),
        (Kind.PAUSE, 7, Outcome.DONE, State.PAUSED),
        (Kind.RESUME, 8, Outcome.OTHER_LOAD, State.PAUSED),
        (Kind.START, 8, Outcome.DONE, State.DETECTING),
        (Kind.STOP, 7, Outcome.OTHER_LOAD, State.DETECTING),
        (Kind.STOP, 8, Outcome.DONE, State.IDLE),
    ):
        reply = depot.ask(kind, load=load)
        assert (reply.outcome, reply.state) == (outcome, state)


def test_a_verdict_is_only_for_its_own_load(depot):
    depot.show("correct", 5)
    assert depot.verdict(8) == depot.verdict(0) == ("unknown", Doubt.OTHER_LOAD)
    depot.ask(Kind.STOP)
    assert depot.verdict() == ("unknown", Doubt.NO_LOAD)


@pytest.mark.parametrize(
    "fields",
    [{"order": ()}, {"order": ((0, 1),)}, {"order": ((1, 1), (1, 2))}, {"order": ((1, 2), (2, 2))}, {"load": 0}],
)
def test_a_refused_order_leaves_no_verdict_by_the_old_one(depot, fields):
    depot.show("correct", 5)
    assert depot.ask(Kind.START, **fields).outcome is Outcome.BAD_ORDER
    assert depot.verdict() == ("unknown", Doubt.NO_LOAD)


def test_a_repeated_command_is_answered_the_same_and_acts_once(depot):
    start = depot.request(Kind.START)
    first = depot.deliver(start)
    depot.show("correct", 100)
    for _ in range(REMEMBERED + 1):
        depot.ask(Kind.STATUS)
    assert depot.deliver(start) == first
    depot.show("correct", 600)
    assert depot.send(start).outcome is Outcome.OLD_TICKET
    assert depot.verdict()[0] == "correct"
    assert depot.said == ["start", "start"]


@pytest.mark.parametrize("kind", [Kind.START, Kind.PAUSE, Kind.STOP])
def test_a_delayed_command_does_not_touch_a_newer_load_even_of_the_same_number(depot, kind):
    delayed = depot.request(kind)
    depot.ask(Kind.START, order=((1, 2),))
    depot.show("correct", 5)
    assert depot.send(delayed).outcome is Outcome.OLD_TICKET
    assert depot.verdict()[0] == "correct"


def test_a_start_that_its_own_stop_overtook_starts_nothing(depot):
    start = depot.request(Kind.START, load=8)
    depot.ask(Kind.STOP, load=8)
    assert depot.send(start).load == 7


def test_however_commands_are_shuffled_and_repeated_the_last_start_stands(make_depot, tmp_path):
    for seed in range(100):
        depot, dice = make_depot(tmp_path), random.Random(seed)
        kinds = dice.choices([Kind.START, Kind.PAUSE, Kind.RESUME, Kind.STOP], k=6)
        requests = [depot.request(kind, load=dice.choice([7, 8])) for kind in kinds]
        requests.append(depot.request(Kind.START, order=((2, 4),)))
        replies = {}
        for request in dice.sample(requests * 2, 14):
            assert replies.setdefault(request, reply := depot.deliver(request)) == reply
        assert (depot.bay.state, depot.bay.load.order.compartment_by_arm) == (State.DETECTING, {2: 4})


def test_a_ticket_that_is_old_made_up_or_from_before_a_restart_is_refused(depot, make_depot, tmp_path):
    start, restarted = depot.request(Kind.START, load=8), make_depot(tmp_path)
    restarted.ask(Kind.STATUS)
    assert restarted.send(start).outcome is Outcome.OLD_TICKET
    assert restarted.verdict(8) == ("unknown", Doubt.NO_LOAD)
    for ticket in (0, start.ticket + 1000, 2**64 - 1):
        assert depot.send(replace(start, ticket=ticket)).outcome is Outcome.OLD_TICKET
    depot.wait(5.1)
    refusal = depot.send(start)
    assert (refusal.outcome, refusal.load) == (Outcome.OLD_TICKET, 7)
    assert depot.send(replace(start, ticket=refusal.ticket)).load == 8


def test_a_repeated_question_gets_the_same_bytes(depot):
    early = depot.request(Kind.RESULT)
    unknown = depot.deliver(early)
    depot.show("correct", 5)
    late = depot.request(Kind.RESULT)
    correct = depot.deliver(late)
    depot.show("correct", 5)
    assert (depot.deliver(early), depot.deliver(late)) == (unknown, correct)


@pytest.mark.parametrize(
    "change",
    [
        lambda depot: depot.show("wrong"),
        lambda depot: depot.show("empty"),
        lambda depot: depot.wait(1),
        lambda depot: depot.ask(Kind.PAUSE),
        lambda depot: depot.ask(Kind.STOP),
        lambda depot: depot.ask(Kind.START),
        lambda depot: depot.bay.report(Fault(Doubt.CAMERA, "Frozen")),
    ],
)
def test_a_remembered_correct_is_not_repeated_once_it_has_fallen(depot, change):
    depot.show("correct", 5)
    question = depot.request(Kind.RESULT)
    assert depot.send(question).result.verdict == "correct"
    change(depot)
    assert depot.send(question).result.verdict != "correct"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda depot: depot.show("empty", 7), Doubt.TRUCK_LEFT),
        (lambda depot: depot.wait(4), Doubt.UNWATCHED),
        (lambda depot: depot.ask(Kind.STOP), Doubt.NO_LOAD),
        (lambda depot: depot.ask(Kind.START), Doubt.STALE),
    ],
)
def test_a_remembered_wrong_is_repeated_until_its_load_ends(depot, change, reason):
    depot.show("wrong", 5)
    question = depot.request(Kind.RESULT)
    first = depot.deliver(question)
    depot.show("correct", 20)
    assert depot.deliver(question) == first
    change(depot)
    again = depot.send(question).result
    assert (again.verdict, again.reason, again.connections) == ("unknown", reason, ())


@pytest.mark.parametrize("frames", [["correct"] * 10, ["hidden", *["correct"] * 5]])
def test_a_remembered_correct_that_is_old_or_was_interrupted_gives_way_to_the_newest_frame(depot, frames):
    depot.ask(Kind.SYNC, time_ms=NOON_MS)
    depot.show("correct", 5)
    question = depot.request(Kind.RESULT)
    first = depot.send(question).result
    for name in frames:
        depot.show(name)
    again = depot.send(question).result
    assert again.verdict == "correct"
    assert again.frame_time_ms == first.frame_time_ms + 100 * len(frames)


def test_a_sync_is_an_offset_that_a_delay_does_not_spoil_and_that_ages_nothing(depot):
    before = depot.ask(Kind.STATUS)
    assert Trouble.UNSYNCED in before.trouble
    assert before.time_ms == pytest.approx(1000 * time.time(), abs=60_000)
    sync = depot.request(Kind.SYNC, time_ms=NOON_MS)
    depot.show("correct", 30)
    depot.send(sync)
    after = depot.ask(Kind.RESULT)
    assert (after.time_ms, after.result.frame_time_ms) == (NOON_MS + 3000, NOON_MS + 2980)
    assert (after.result.verdict, after.trouble) == ("correct", Trouble(0))
    for time_ms in (0, NOON_MS // 1000, 2**64 - 1):
        assert depot.ask(Kind.SYNC, time_ms=time_ms).outcome is Outcome.BAD_TIME
    assert depot.ask(Kind.STATUS).time_ms == after.time_ms


def test_malformed_and_foreign_packets_are_counted_and_get_no_answer(make_depot, tmp_path):
    depot = make_depot(tmp_path)
    status = depot.request(Kind.STATUS)
    assert depot.desk.answer(pack_request(status), "127.0.0.2") is None
    for datagram in (b"", pack_request(status)[:-1], depot.deliver(status)):
        assert depot.desk.answer(datagram, "127.0.0.1") is None
    depot.deliver(status)
    assert depot.ask(Kind.STATUS).counts == Counts(answered=3, repeated=1, malformed=3, foreign=1)


def test_a_flood_of_requests_is_forgotten(depot):
    question = depot.request(Kind.STATUS)
    first = depot.deliver(question)
    for _ in range(REMEMBERED):
        depot.ask(Kind.STATUS)
    assert depot.deliver(question) != first
