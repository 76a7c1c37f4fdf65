"""Everything that can happen to a move: its consequence, and the words that the operator sees."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple


class Action(IntEnum):
    """In rising order of severity; the worst one in a tick wins."""

    INFORM = 0
    HOLD = 1
    RETREAT = 2
    FAULT = 3


class Event(IntEnum):
    """The values go to the PLC."""

    WAITING_FOR_PLC = 1
    WAITING_FOR_CONSENT = 2
    SEARCHING = 3
    CAMERA_BLIND = 4
    LOCKED = 5
    LIFTED = 6
    RELEASED = 7
    ASK_ANEW = 8
    READING_NUMBER = 9
    VISION_STALE = 10
    FAR_CORNERS_UNCERTAIN = 11
    OFFSET_UNCERTAIN = 12
    CARRYING = 13
    WRONG_NUMBER = 16
    NUMBER_UNREAD = 17
    DRIFTED = 20
    MISSED = 21
    LINK_STALE = 30
    CONSENT_WITHDRAWN = 31
    BAD_STATUS = 32
    NOT_READY = 33
    NO_TARGET = 34
    UNSEATED = 35
    LOCKS_STUCK = 36
    OUT_OF_ATTEMPTS = 37
    OUT_OF_TIME = 38
    TWIN_BOXES = 39
    NO_ROOM = 40
    OVERLOAD = 41
    WOULD_SWING = 42
    SWAY_LOST = 43
    TOO_WINDY = 44
    EMERGENCY_STOP = 45
    JOYSTICK_OVERRIDE = 46
    OWN_ANTI_SWAY = 47
    SHUTTING_DOWN = 48
    CAMERAS_LOST = 49
    NUMBER_CHANGED = 55
    TELESCOPING = 60
    MAY_CARRY = 61
    PIN_PRESSED = 62
    SWING_GROWS = 63
    ARROW_FUTILE = 64
    CALIBRATING = 70
    CAMERA_KNOCKED = 71
    CAMERA_DELAY_CHANGED = 72


class Response(NamedTuple):
    action: Action
    what: str
    cure: str = ""


RESPONSES = {
    Event.WAITING_FOR_PLC: Response(Action.INFORM, "Waiting for the PLC", "Check the link"),
    Event.WAITING_FOR_CONSENT: Response(Action.INFORM, "Waiting for a job and the operator's consent"),
    Event.SEARCHING: Response(Action.INFORM, "Looking for the container"),
    Event.CAMERA_BLIND: Response(Action.INFORM, "A camera sees no lockhole", "Check its lens and cable"),
    Event.LOCKED: Response(Action.INFORM, "All four twistlocks are locked"),
    Event.LIFTED: Response(Action.INFORM, "The box hangs clear"),
    Event.RELEASED: Response(Action.INFORM, "The box is stacked and released"),
    Event.ASK_ANEW: Response(
        Action.INFORM, "Consent has been held since before a start or a stop", "Let go and ask again"
    ),
    Event.READING_NUMBER: Response(Action.INFORM, "Reading the container's number"),
    Event.VISION_STALE: Response(Action.HOLD, "Cameras lost the lockholes", "Check lenses and lighting"),
    Event.FAR_CORNERS_UNCERTAIN: Response(
        Action.HOLD, "The far corners are too uncertain to land", "Landing needs a lockhole in sight at each end"
    ),
    Event.OFFSET_UNCERTAIN: Response(Action.HOLD, "The offset is too uncertain to land", "Calibrate the cameras"),
    Event.CARRYING: Response(Action.INFORM, "A box is locked on, and advisory offsets are for an empty spreader"),
    Event.WRONG_NUMBER: Response(
        Action.HOLD,
        "This is not the container that the job names",
        "Go to the right one, or check it by eye and override",
    ),
    Event.NUMBER_UNREAD: Response(
        Action.HOLD,
        "The container's number cannot be read",
        "Check it by eye and override, or clean the inspection camera",
    ),
    Event.DRIFTED: Response(Action.RETREAT, "Drifted off the holes during the drop; lifting to try again"),
    Event.MISSED: Response(Action.RETREAT, "The spreader did not seat; lifting clear"),
    Event.LINK_STALE: Response(Action.FAULT, "The PLC went silent", "Check the link"),
    Event.CONSENT_WITHDRAWN: Response(Action.FAULT, "The job or the operator's consent was withdrawn"),
    Event.BAD_STATUS: Response(
        Action.FAULT, "The PLC's status is unusable", "Check the telescope, the job and the PLC's scaling"
    ),
    Event.NOT_READY: Response(
        Action.FAULT,
        "The spreader is not hanging free, or its twistlocks do not suit the job",
        "Hoist clear and check them",
    ),
    Event.NO_TARGET: Response(
        Action.FAULT, "Cameras found no container", "Check lenses, lighting and the spreader's size"
    ),
    Event.UNSEATED: Response(
        Action.FAULT, "The spreader came unseated while the twistlocks turned", "Check the landed pins"
    ),
    Event.LOCKS_STUCK: Response(Action.FAULT, "The twistlocks did not finish turning", "Check them before hoisting"),
    Event.OUT_OF_ATTEMPTS: Response(
        Action.FAULT, "No attempt seated the spreader", "Check the holes and the landed pins, and land by hand"
    ),
    Event.OUT_OF_TIME: Response(
        Action.FAULT, "The spreader would not hold still over the holes", "Wait for less wind or land by hand"
    ),
    Event.TWIN_BOXES: Response(Action.FAULT, "There are two 20 ft boxes under the spreader", "Pick them one by one"),
    Event.NO_ROOM: Response(
        Action.FAULT, "The spreader and its cameras do not fit between the neighbours", "Move the taller box first"
    ),
    Event.OVERLOAD: Response(
        Action.FAULT, "The hoist is overloaded", "Lower, and check whether the box is still locked down"
    ),
    Event.WOULD_SWING: Response(Action.FAULT, "The box could swing into its neighbours as it lifts", "Lift by hand"),
    Event.SWAY_LOST: Response(Action.FAULT, "The sway sensor is silent or makes no sense", "Check it and its marker"),
    Event.TOO_WINDY: Response(
        Action.FAULT,
        "The wind gives no lull to land in",
        "Wait for less wind or land by hand. In still air, check the link's delay",
    ),
    Event.EMERGENCY_STOP: Response(Action.FAULT, "An emergency stop is pressed"),
    Event.JOYSTICK_OVERRIDE: Response(Action.FAULT, "The operator took over with a joystick"),
    Event.OWN_ANTI_SWAY: Response(
        Action.FAULT, "The crane's own anti-sway is on", "Turn it off, or the two will fight"
    ),
    Event.SHUTTING_DOWN: Response(Action.FAULT, "The controller is shutting down"),
    Event.CAMERAS_LOST: Response(Action.FAULT, "Too few cameras are working"),
    Event.TELESCOPING: Response(
        Action.INFORM, "The spreader is between sizes", "If it is not, check the size that the PLC sends"
    ),
    Event.MAY_CARRY: Response(Action.INFORM, "The PLC does not say whether a box hangs below", "Lower by eye"),
    Event.PIN_PRESSED: Response(
        Action.HOLD, "A landed pin is pressed, but the spreader has not landed", "Check the landed pins"
    ),
    Event.SWING_GROWS: Response(
        Action.HOLD, "The swing grew with the arrows", "Steady it by eye, and have the cue's settings checked"
    ),
    Event.ARROW_FUTILE: Response(
        Action.INFORM, "An arrow has had no effect", "If you followed it, check that drive and its end stop"
    ),
    Event.CALIBRATING: Response(Action.INFORM, "The cameras are being calibrated, so there are no offsets"),
    Event.CAMERA_KNOCKED: Response(Action.INFORM, "A camera has moved", "Fasten it, and calibrate the mounts again"),
    Event.CAMERA_DELAY_CHANGED: Response(
        Action.INFORM, "A camera's delay has changed", "Check its settings and the network"
    ),
    Event.NUMBER_CHANGED: Response(
        Action.FAULT, "The job's container number changed during the landing", "Hoist clear and ask again"
    ),
}
# A person must look and decide, so these holds last longer than the others.
FOR_THE_OPERATOR = (Event.WRONG_NUMBER, Event.NUMBER_UNREAD)


@dataclass(frozen=True)
class Notice:
    """An event as it happened."""

    event: Event
    detail: str = ""

    @property
    def action(self) -> Action:
        return RESPONSES[self.event].action

    @property
    def text(self) -> str:
        _, what, cure = RESPONSES[self.event]
        return what + (f" ({self.detail})" if self.detail else "") + (f". {cure}" if cure else "")
