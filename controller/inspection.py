"""What is known of the container under the spreader, and whether it is the one that the job names."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from cranepilot.vision.lockholes.sighting import Predict

BoxPx = tuple[float, float, float, float]


@dataclass(frozen=True)
class Damage:
    label: str
    box_px: BoxPx
    score: float


@dataclass(frozen=True)
class Finding:
    """What one photograph shows of the target's roof. Boxes are in the photograph's pixels."""

    time_s: float = 0.0  # when it was exposed
    number: str | None = None
    unconfirmed: str | None = None  # a doubtful read, where there is no number
    number_box_px: BoxPx | None = None  # of either
    damage: tuple[Damage, ...] = ()
    photo_jpeg: bytes = b""
    photo_size_px: tuple[int, int] = (0, 0)


class Verdict(Enum):
    NOT_ASKED = auto()  # the job names no number
    PENDING = auto()
    MATCH = auto()
    OVERRIDDEN = auto()
    MISMATCH = auto()
    UNREAD = auto()

    @property
    def allows_locking(self) -> bool:
        return self in (Verdict.NOT_ASKED, Verdict.MATCH, Verdict.OVERRIDDEN)


@dataclass(frozen=True)
class Inspection(Finding):
    """The best finding for the present container, against the job. Until there is one, it has no photograph."""

    expected: str | None = None  # with a ? for each character that the PLC has yet to send
    verdict: Verdict = Verdict.NOT_ASKED


class Inspector(Protocol):
    def inspect(self, size_ft: int | None, predict: Predict) -> Finding | None:
        """Called once a tick, with a size while a photograph is wanted. Returns a finding once; never blocks."""
