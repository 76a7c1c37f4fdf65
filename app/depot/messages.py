"""What the depot's main system and the service say to each other. The numbers are on the wire, and never change."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag

from cranepilot.vision.inspection.hookup import Verdict
from cranepilot.vision.inspection.ports import PortKind

Box = tuple[int, ...]  # x0, y0, x1, y1 in whole pixels


class Kind(IntEnum):
    STATUS = 1
    RESULT = 2
    START = 3
    PAUSE = 4
    RESUME = 5
    STOP = 6
    SYNC = 7

    @property
    def is_command(self) -> bool:
        return self >= Kind.START


class State(IntEnum):
    IDLE = 0
    DETECTING = 1
    PAUSED = 2


class Outcome(IntEnum):
    DONE = 0
    OLD_TICKET = 1
    OTHER_LOAD = 2
    BAD_ORDER = 3
    BAD_TIME = 4


class Trouble(IntFlag):
    CAMERA = 1
    DETECTOR = 2
    IMAGES = 4
    UNSYNCED = 8


class Doubt(IntEnum):
    """The service's own reasons for `unknown`. Those below 100 are a single picture's."""

    NO_LOAD = 100
    OTHER_LOAD = 101
    PAUSED = 102
    CONFIRMING = 103
    STALE = 104
    CAMERA = 105
    DETECTOR = 106
    TRUCK_LEFT = 107
    UNWATCHED = 108


@dataclass(frozen=True)
class Request:
    kind: Kind
    id: int
    ticket: int = 0
    load: int = 0
    time_ms: int = 0  # of a sync: the main system's clock when the ticket reached it
    order: tuple[tuple[int, int], ...] | None = None  # of a start: arm and compartment. None checks only the ports
    compartments: int = 0  # of a start; 0 if not known


@dataclass(frozen=True)
class Counts:
    answered: int = 0
    repeated: int = 0
    malformed: int = 0
    foreign: int = 0
    frames: int = 0
    images_written: int = 0
    images_lost: int = 0


@dataclass(frozen=True)
class Connection:
    arm: int | None
    port: PortKind
    compartment: int | None
    sure: bool
    box_px: Box


@dataclass(frozen=True)
class Label:
    label: str
    score: float
    box_px: Box


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    reason: int
    valid_ms: int = 0  # how long `correct` holds, from when the request was first sent
    frames: int = 0  # correct ones running
    frame_time_ms: int = 0
    connections: tuple[Connection, ...] = ()
    labels: tuple[Label, ...] = ()
    image: str = ""


@dataclass(frozen=True)
class Reply:
    kind: Kind
    id: int
    ticket: int
    load: int
    time_ms: int
    outcome: Outcome
    state: State
    trouble: Trouble
    text: str = ""
    counts: Counts | None = None  # of a status
    result: Result | None = None  # of a result
