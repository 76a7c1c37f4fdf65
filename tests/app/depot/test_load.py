import pytest

from cranepilot.app.depot.load import Fault, Seen
from cranepilot.app.depot.messages import Doubt, Kind
from cranepilot.vision.inspection.hookup import Reason

CORRECT, CONFIRMING = ("correct", Reason.OK), ("unknown", Doubt.CONFIRMING)


def needs_five_more(depot):
    depot.show("correct", 4)
    before = depot.verdict()
    depot.show("correct")
    return (before, depot.verdict()) == (CONFIRMING, CORRECT)


def test_correct_needs_five_frames_running(depot):
    assert depot.verdict() == ("unknown", Doubt.STALE)
    assert needs_five_more(depot)
    result = depot.ask(Kind.RESULT).result
    assert [(each.arm, each.port, each.compartment) for each in result.connections] == [
        (0, "vapour", None),
        (1, "liquid", 3),
    ]
    assert (result.labels[0].label, result.frames) == ("arm_1", 5)
    assert result.valid_ms == pytest.approx(980, abs=1)


@pytest.mark.parametrize("other", ["wrong", "hidden", "empty"])
def test_any_other_frame_ends_correct_at_once(depot, other):
    depot.show("correct", 8)
    depot.show(other)
    assert depot.verdict() == (depot.judgements[other].verdict, depot.judgements[other].reason)
    assert needs_five_more(depot)


@pytest.mark.parametrize("verdict", ["correct", "wrong"])
def test_a_verdict_lapses_with_its_frame(depot, verdict):
    depot.show(verdict, 5)
    depot.wait(0.97)
    assert depot.verdict()[0] == verdict
    depot.wait(0.02)
    assert depot.verdict() == ("unknown", Doubt.STALE)
    assert not depot.ask(Kind.RESULT).result.labels


def test_a_gap_that_nobody_asked_about_still_breaks_the_run(depot):
    depot.show("correct", 5)
    depot.wait(1)
    assert needs_five_more(depot)


def test_old_frames_never_count(depot):
    depot.show("correct", 30, age_s=1.01)
    assert depot.verdict() == ("unknown", Doubt.STALE)


def test_one_frame_seen_five_times_is_not_five_frames(depot):
    depot.wait(0.1)
    for _ in range(9):
        assert depot.bay.see(depot.bay.load, Seen(depot.judgements["correct"], depot.time_s)).frames <= 1


@pytest.mark.parametrize("commands", [(Kind.START,), (Kind.PAUSE, Kind.RESUME)])
def test_frames_from_before_a_start_or_a_resume_do_not_count(depot, commands):
    depot.show("correct", 10, age_s=0.35)
    for kind in commands:
        depot.ask(kind)
    depot.show("correct", 3 + 4, age_s=0.35)
    assert depot.verdict() == CONFIRMING
    depot.show("correct", age_s=0.35)
    assert depot.verdict() == CORRECT


def test_a_frame_judged_by_the_last_order_does_not_count_for_the_next(depot):
    old = depot.bay.load
    depot.ask(Kind.START, order=((1, 2),))
    for _ in range(6):
        depot.wait(0.1)
        depot.bay.see(old, Seen(depot.judgements["correct"], depot.time_s))
    assert depot.verdict() == ("unknown", Doubt.STALE)


def test_a_pause_gives_no_verdict_and_keeps_a_truck_that_stays(depot):
    depot.show("correct", 5)
    depot.ask(Kind.PAUSE)
    assert depot.verdict() == ("unknown", Doubt.PAUSED)
    depot.show("correct", 300)
    assert depot.verdict() == ("unknown", Doubt.PAUSED)
    depot.ask(Kind.RESUME)
    assert needs_five_more(depot)


def test_a_camera_fault_ends_correct_at_once(depot):
    depot.show("correct", 5)
    depot.bay.report(Fault(Doubt.CAMERA, "Black"))
    assert depot.verdict() == ("unknown", Doubt.CAMERA)
    assert needs_five_more(depot)


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize(
    ("between", "reason"),
    [
        (lambda depot: depot.show("empty", 7), Doubt.TRUCK_LEFT),
        (lambda depot: depot.wait(3.1), Doubt.UNWATCHED),
        (lambda depot: (depot.show("empty"), depot.wait(2)), Doubt.TRUCK_LEFT),
        (lambda depot: depot.show("stray", 7), Doubt.TRUCK_LEFT),
    ],
)
def test_the_next_truck_cannot_inherit_a_load(depot, paused, between, reason):
    depot.show("hidden", 5)
    depot.ask(Kind.PAUSE if paused else Kind.STATUS)
    between(depot)
    depot.ask(Kind.RESUME)
    depot.show("correct", 20)
    assert depot.verdict() == ("unknown", reason)
    depot.ask(Kind.START)
    assert needs_five_more(depot)


def test_a_camera_that_is_out_from_the_start_ends_the_load_too(depot):
    depot.wait(3.1)
    depot.show("correct", 20)
    assert depot.verdict() == ("unknown", Doubt.UNWATCHED)


def test_a_load_waits_for_its_truck_and_outlasts_a_passer_by_and_a_short_outage(depot):
    for name, frames in (("empty", 200), ("hidden", 2), ("empty", 200), ("hidden", 200), ("empty", 4)):
        depot.show(name, frames)
    depot.show("hidden")
    depot.wait(2.5)
    assert needs_five_more(depot)
