"""The one thing that the operator must take in: a title, a hint under it, and the look that goes with them."""

from typing import Literal, NamedTuple

from cranepilot.controller.events import Action, Event, Notice
from cranepilot.controller.tick import Tick
from cranepilot.hal.messages import Advice, Locks, State

Look = Literal["move", "wait", "lower", "aligned", "raise", "landed", "locked", "calm", "none", "alarm"]


class Banner(NamedTuple):
    look: Look
    title: str
    hint: str = ""


NO_OFFSET = Banner("none", "No offset", "Land by eye")
ADVICE = {
    Advice.NONE: Banner("calm", "Measuring"),
    Advice.MOVE: Banner("move", "Move", "Follow the arrows"),
    Advice.CATCH: Banner("move", "Catch the swing", "Jog while an arrow is lit"),
    Advice.WAIT: Banner("wait", "Wait", "Hold the sticks still"),
    Advice.LOWER: Banner("lower", "Lower", "Come down towards the box"),
    Advice.ALIGNED: Banner("aligned", "Aligned", "Lower slowly"),
    Advice.BLIND: Banner("aligned", "Last 0.2 m", "Holes hidden. Keep lowering"),
    Advice.LANDED: Banner("landed", "Landed"),
    Advice.RAISE: Banner("raise", "Raise", "Lift clear and try again"),
    Advice.CARRYING: Banner("calm", "Carrying", "No offset while a box is locked on"),
    Advice.TRAVELLING: Banner("calm", "Travelling", "No offset until a box is below"),
}
# Nothing here is an order, since touching a stick ends an automatic move.
AUTOMATIC = {
    State.IDLE: Banner("calm", "Ready"),
    State.ACQUIRE: Banner("calm", "Searching"),
    State.ALIGN: Banner("move", "Aligning", "Automatic. Hands off the sticks"),
    State.DESCEND: Banner("lower", "Lowering", "Automatic. Hands off the sticks"),
    State.LAND: Banner("aligned", "Landing", "Automatic. Hands off the sticks"),
    State.LOCK: Banner("landed", "Locking"),
    State.UNLOCK: Banner("landed", "Unlocking"),
    State.TRIAL: Banner("calm", "Trial lift"),
    State.HOIST: Banner("calm", "Hoisting"),
    State.TRAVEL: Banner("calm", "Travelling"),
    State.RETREAT: Banner("raise", "Lifting clear", "Automatic. Hands off the sticks"),
    State.HOLD: Banner("wait", "Holding"),
    State.DONE: Banner("landed", "Done"),
}
STOPPED = Banner("alarm", "Stopped", "Let go and ask again, or drive by hand")
WAITING_FOR_LULL = Banner("wait", "Waiting", "For a quiet moment to drop")
BLIND_WITH_NO_OFFSET = Banner("calm", "Last 0.2 m", "No offset while the holes are hidden")
LOCKED = Banner("locked", "Locked")
# In advisory mode these say more than "Wait" or "No offset" would.
CAUTIONS = {
    Event.TELESCOPING: Banner("calm", "Telescoping", "No offset between sizes"),
    Event.MAY_CARRY: Banner("calm", "Lower by eye", "The height is the spreader's, not a box's"),
    Event.SWING_GROWS: Banner("none", "No arrows", "Steady the swing by eye"),
    Event.TWIN_BOXES: Banner("alarm", "Two boxes", "Do not land or lock"),
}
_CALM = (Advice.LANDED, Advice.CARRYING, Advice.TRAVELLING)


def is_alarm(notice: Notice) -> bool:
    return notice.action is not Action.INFORM or notice.event is Event.CAMERA_KNOCKED


def banner(tick: Tick, auto: bool) -> Banner:
    advice, status = tick.cue.advice, tick.inputs.status
    if tick.state is State.FAULT:
        return STOPPED if auto else NO_OFFSET._replace(look="alarm")
    if status is None:
        return NO_OFFSET
    if auto and tick.state is State.DONE and status.message.locks is Locks.LOCKED:
        return AUTOMATIC[State.DONE]._replace(look="locked")
    if auto:
        return WAITING_FOR_LULL if tick.state is State.DESCEND and advice is Advice.WAIT else AUTOMATIC[tick.state]
    if status.message.locks is Locks.LOCKED and status.message.seated:
        return LOCKED
    if tick.notices and tick.notices[0].event in CAUTIONS and advice in (Advice.NONE, Advice.WAIT):
        return CAUTIONS[tick.notices[0].event]
    if tick.offset or advice in _CALM:
        return ADVICE[advice]
    return {Advice.BLIND: BLIND_WITH_NO_OFFSET, Advice.RAISE: ADVICE[advice]}.get(advice, NO_OFFSET)
