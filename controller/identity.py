"""Keeps the finding for the container under the spreader, and judges it against the number that the job names."""

import math
from dataclasses import dataclass

from cranepilot.controller.estimator import Estimate
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.inspection import Finding, Inspection, Verdict
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Inputs
from cranepilot.controller.track import Track
from cranepilot.hal.messages import NUMBER_LENGTH, Locks, Status

_UNSENT = "?"
_PHOTOS = 3  # of a box whose number nobody waits for
_PAUSE_S = 3.0  # between further ones
_SWAP_S = 5.0  # out of sight for longer, and a truck may have brought another box to the same place
_LOWEST_M, _ABOVE_M, _ASIDE_M = 0.8, 0.5, 0.5  # where a photograph is worth taking; the second is over `number_from_m`


@dataclass
class _Box:
    """All that is known of one container."""

    since_s: float = math.inf  # when it was first tracked,
    readable_s: float = math.inf  # and first from low enough to read
    touched_s: float = math.inf  # when an empty spreader landed on it without ever having tracked it
    finding: Finding | None = None
    photos: int = 0
    photo_due_s: float = -math.inf
    overridden: bool = False

    @property
    def is_there(self) -> bool:
        return min(self.since_s, self.touched_s) < math.inf


class Identity:
    def __init__(self, settings: PilotSettings) -> None:
        self._read_within_s, self._advisory = settings.number_timeout_s, settings.mode == "advisory"
        self._from_m, self.wants_photo = settings.number_from_m, False
        self._found_s, self._kept_s, self._locked = -math.inf, -math.inf, False
        self._characters: dict[int, str] = {}
        self._expected: str | None = None
        self._pressed = True  # so that a button which is stuck, or held from the last box, overrides nothing
        self._box = _Box()
        self.inspection: Inspection | None = None

    @property
    def floor_m(self) -> float:
        """The lowest gap to come down to for now."""
        return 0.0 if self.allows_locking else self._from_m

    @property
    def allows_locking(self) -> bool:
        return self.inspection is None or self.inspection.verdict.allows_locking

    @property
    def notice(self) -> Notice | None:
        """Why locking must wait, once there is a container."""
        if not (inspection := self.inspection) or self.allows_locking or not self._box.is_there:
            return None
        if inspection.verdict is Verdict.PENDING:
            return Notice(Event.READING_NUMBER)
        if inspection.verdict is Verdict.UNREAD:
            return Notice(Event.NUMBER_UNREAD, inspection.expected or "")
        return Notice(Event.WRONG_NUMBER, f"{inspection.number} ≠ {inspection.expected}")

    def update(self, inputs: Inputs, track: Track | None) -> None:
        status, finding, now_s = inputs.status.message if inputs.status else None, inputs.inspection, inputs.time_s
        if track and (self._may_be_another_box(track, status) if self._advisory else self._was_away(track, now_s)):
            self._box = _Box()
        if self._advisory and status and self._box.since_s == math.inf:
            self._feel(status, now_s)
        box, estimate = self._box, track.estimate if track and not track.load else None
        if estimate:
            box.since_s = min(box.since_s, now_s)
            if estimate.gap_m < self._from_m + _ABOVE_M:
                box.readable_s = min(box.readable_s, now_s)
        if status:
            self._listen(status)
        # An earlier photograph may be of another box.
        if finding and finding.time_s >= box.since_s:
            box.photos += 1
            box.photo_due_s = now_s + _PAUSE_S * (box.photos >= _PHOTOS)
            box.finding = max(box.finding or finding, finding, key=_worth)
        self.inspection = None
        if box.finding or self._expected:
            fields = vars(box.finding) if box.finding else {}
            self.inspection = Inspection(**fields, expected=self._expected, verdict=self._verdict(now_s))
        unread = not (box.finding and box.finding.number) and (box.photos < _PHOTOS or not self.allows_locking)
        self.wants_photo = unread and now_s >= box.photo_due_s and estimate is not None and self._well_placed(estimate)

    def _well_placed(self, estimate: Estimate) -> bool:
        aside_m = max(abs(estimate.offset.x_m), abs(estimate.offset.y_m))
        return _LOWEST_M < estimate.gap_m < self._from_m + _ABOVE_M and aside_m < _ASIDE_M

    def _may_be_another_box(self, track: Track, status: Status | None) -> bool:
        """A person takes the spreader wherever they like, and only sight or touch shows that it stayed with one box."""
        found_anew, self._found_s = track.found_s != self._found_s, track.found_s
        released = False
        if status and status.locks is not Locks.NEITHER:
            released, self._locked = self._locked and status.locks is Locks.UNLOCKED, status.locks is Locks.LOCKED
        on_it = self._locked or track.hidden or bool(status and status.landed_pins)
        return found_anew or released or (track.lost and not on_it)

    def _was_away(self, track: Track, now_s: float) -> bool:
        """In auto mode this object lasts for one move, but a hold for a number is long enough to change trucks."""
        if track.lost and not track.hidden:
            return False
        away_s, self._kept_s = now_s - self._kept_s, now_s
        return away_s > _SWAP_S

    def _feel(self, status: Status, now_s: float) -> None:
        """A person can land on a box that the cameras never saw, and that is no leave to lock."""
        if not status.landed_pins:
            self._box = _Box()
        elif not self._locked:
            self._box.touched_s = min(self._box.touched_s, now_s)

    def _listen(self, status: Status) -> None:
        pressed, self._pressed = status.number_override and not self._pressed, status.number_override
        if not status.number_expected:
            # The button's bit is not sent either, so it cannot be known to be free.
            self._characters, self._expected, self._box.overridden, self._pressed = {}, None, False, True
            return
        character = chr(status.number_character).upper()
        character = character if character.isascii() and character.isalnum() else _UNSENT
        if self._characters.setdefault(status.number_place, character) != character:
            self._characters, self._box.overridden = {status.number_place: character}, False
        self._expected = "".join(self._characters.get(place, _UNSENT) for place in range(NUMBER_LENGTH))
        self._box.overridden |= pressed and self._box.is_there

    def _verdict(self, now_s: float) -> Verdict:
        number = self._box.finding.number if self._box.finding else None
        if self._expected is None:
            return Verdict.NOT_ASKED
        if number == self._expected:
            return Verdict.MATCH
        if self._box.overridden:
            return Verdict.OVERRIDDEN
        overdue = now_s - min(self._box.readable_s, self._box.touched_s) > self._read_within_s
        if number and (overdue or _UNSENT not in self._expected):
            return Verdict.MISMATCH
        return Verdict.UNREAD if overdue else Verdict.PENDING


def _worth(finding: Finding) -> tuple[bool, bool]:
    return finding.number is not None, finding.unconfirmed is not None
