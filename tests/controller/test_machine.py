from hypothesis import given, settings
from hypothesis import strategies as st

from cranepilot.controller.events import RESPONSES, Action, Event, Notice
from cranepilot.controller.machine import FINAL, MoveMachine
from cranepilot.hal.messages import Job, State


def machine_in(state, **more):
    machine = MoveMachine(hold_timeout_s=4, **more)
    while machine.state is not state:
        machine.step([], True, 0)
    return machine


def test_the_stages_come_in_order():
    machine, names = MoveMachine(4), []
    for _ in range(7):
        machine.step([Notice(Event.CAMERA_BLIND)], True, 0)
        names.append(machine.state.name.lower())
    assert names == ["acquire", "align", "descend", "land", "lock", "done", "done"]


def test_the_worst_event_wins():
    machine = machine_in(State.LAND)
    machine.step([Notice(Event.VISION_STALE), Notice(Event.LINK_STALE), Notice(Event.MISSED)], True, 0)
    assert (machine.state, machine.cause.event) == (State.FAULT, Event.LINK_STALE)


def test_a_hold_that_clears_starts_again_from_acquire():
    machine = machine_in(State.DESCEND)
    machine.step([Notice(Event.VISION_STALE)], True, 0)
    assert machine.state is State.HOLD
    machine.step([], True, 1)
    assert (machine.state, machine.cause) == (State.ACQUIRE, None)


def test_a_calm_loss_of_the_target_goes_back_to_searching_but_never_out_of_a_landing():
    for state, then in ((State.ALIGN, State.ACQUIRE), (State.LAND, State.LAND)):
        machine = machine_in(state)
        machine.look_again(1)
        assert (machine.state, machine.cause) == (then, None)


def test_a_hold_for_the_operator_has_its_own_time_and_its_words_follow_the_cause():
    machine, seen = machine_in(State.ALIGN, override_timeout_s=60), []
    steps = [(0, Event.VISION_STALE), (3, Event.NUMBER_UNREAD), (62, Event.WRONG_NUMBER), (64, Event.WRONG_NUMBER)]
    for now_s, event in steps:
        machine.step([Notice(event)], False, now_s)
        seen.append((machine.state, machine.cause.event))
    assert seen == [*((State.HOLD, event) for _, event in steps[:3]), (State.FAULT, Event.WRONG_NUMBER)]


def test_a_hold_that_lasts_becomes_a_fault_with_the_same_words():
    machine, states = machine_in(State.ALIGN), []
    for now_s in (1, 4.9, 5.1):
        machine.step([Notice(Event.VISION_STALE, "fog")], False, now_s)
        states.append(machine.state)
    assert states == [State.HOLD, State.HOLD, State.FAULT]
    assert machine.cause.text == "Cameras lost the lockholes (fog). Check lenses and lighting"


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from([State.IDLE, State.DESCEND, State.LAND, State.LOCK]),
    st.lists(st.tuples(st.lists(st.sampled_from(Event), max_size=1), st.booleans()), max_size=30),
)
def test_ends_are_latched_and_every_stop_has_a_cause(start, steps):
    machine = machine_in(start)
    for now_s, (events, complete) in enumerate(steps):
        before = machine.state
        machine.step([Notice(event) for event in events], complete, now_s)
        assert before not in FINAL or machine.state is before
        assert machine.state is not State.LOCK or before in (State.LAND, State.LOCK)
        assert (machine.cause is not None) == (machine.state in (State.HOLD, State.RETREAT, State.FAULT))


def test_every_event_has_a_response():
    assert set(RESPONSES) == set(Event)


# What must come just before each stage that drops, locks or lifts.
LEADS_TO = {
    State.LAND: {State.DESCEND},
    State.LOCK: {State.LAND},
    State.UNLOCK: {State.LAND},
    State.TRIAL: {State.LOCK},
    State.HOIST: {State.TRIAL, State.IDLE},
    State.TRAVEL: {State.HOIST},
    State.DONE: {State.LOCK, State.UNLOCK, State.HOIST},
}


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from([job for job in Job if job]),
    st.integers(0, 8),
    st.lists(st.tuples(st.lists(st.sampled_from(Event), max_size=2), st.booleans()), max_size=12),
)
def test_in_any_job_no_stage_is_skipped_and_no_trouble_is_driven_through(job, healthy_steps, steps):
    machine = MoveMachine(hold_timeout_s=2)
    for now_s, (events, complete) in enumerate([([], True)] * healthy_steps + steps):
        before, worst = machine.state, max((RESPONSES[event].action for event in events), default=Action.INFORM)
        machine.step([Notice(event) for event in events], complete, now_s, job)
        if before in FINAL or not (worst or complete):
            assert machine.state is before
        elif worst is Action.FAULT:
            assert machine.state is State.FAULT
        elif worst:
            assert machine.state in (before, State.HOLD, State.RETREAT, State.FAULT)
        else:
            assert machine.state is not before and before in LEADS_TO.get(machine.state, State)
