"""Which numbers a run of frames shows. Containers may pass one after another, even with neighbouring numbers."""

from collections import Counter
from dataclasses import dataclass, field, replace

from cranepilot.core.arrays import Floats
from cranepilot.vision.inspection.code import Decoded, decode, differences
from cranepilot.vision.inspection.number import Number, Reading

_GAP_S = 3.0  # unseen for longer, and it has gone
_MOST_DIFFERENCES = 3  # between reads that could be of one number
_MAJORITY = 3  # how many times more frames it takes to outvote a rival
_CLEAR = 0.9


@dataclass(frozen=True)
class Voted:
    best: Number  # its box is in the frame at `time_s`
    time_s: float
    first_s: float
    last_s: float
    frames: int


@dataclass(frozen=True)
class Verdict:
    """Each with the most frames first."""

    numbers: tuple[Voted, ...]
    unconfirmed: tuple[Voted, ...]


@dataclass(eq=False)
class _Tally:
    """The frames that confirmed one number, or that gave doubtful reads of much the same text."""

    voted: Voted
    weighted: Floats  # the sum of each character's chances, by how plainly it showed
    weights: Floats
    beside: set[str] = field(default_factory=set)  # numbers in the same frames, which are therefore no misreads of it
    plain: Counter[tuple[int, str]] = field(default_factory=Counter)  # how many frames showed each, by place

    @property
    def pooled(self) -> Floats:
        return self.weighted / self.weights

    @property
    def confirmed(self) -> bool:
        return self.voted.best.decoded.confirmed

    @property
    def torn(self) -> bool:
        """Whether frames plainly show two characters in one place, as two containers would."""
        return any(
            place == other_place and one != other and count <= other_count < _MAJORITY * count
            for (place, one), count in self.plain.items()
            for (other_place, other), other_count in self.plain.items()
        )

    def near(self, other: Voted) -> bool:
        apart_s = max(self.voted.first_s, other.first_s) - min(self.voted.last_s, other.last_s)
        return apart_s <= _GAP_S and differences(self.voted.best.number, other.best.number) <= _MOST_DIFFERENCES


class Vote:
    """Add each frame's reading in order of time. Its memory grows with the containers, and not with the frames."""

    def __init__(self) -> None:
        self._open: list[_Tally] = []
        self._closed: list[_Tally] = []

    def add(self, reading: Reading, time_s: float) -> None:
        self._closed += [tally for tally in self._open if time_s - tally.voted.last_s > _GAP_S]
        self._open = [tally for tally in self._open if time_s - tally.voted.last_s <= _GAP_S]
        counted: list[_Tally] = []
        for own in (*reading.numbers, *reading.unconfirmed):
            vote, weights = Voted(own, time_s, time_s, time_s, 1), 1.001 - own.decoded.chances[:, -1:]
            tally = next((tally for tally in self._open if tally not in counted and _belongs(vote, tally)), None)
            if tally:
                tally.voted = _joined(tally.voted, vote)
                tally.weighted, tally.weights = tally.weighted + weights * own.decoded.chances, tally.weights + weights
            else:
                self._open.append(tally := _Tally(vote, weights * own.decoded.chances, weights))
            tally.beside.update(other.number for other in reading.numbers if other is not own)
            tally.plain.update(_plain(own.decoded))
            counted.append(tally)

    def verdict(self) -> Verdict:
        tallies = self._closed + self._open
        numbers: dict[str, Voted] = {}
        doubts: dict[str, Voted] = {}
        for tally in tallies:
            rivals = [other for other in tallies if other is not tally and other.near(tally.voted)]
            if voted := _judged(tally, rivals):
                into, text = numbers if voted.best.decoded.confirmed else doubts, voted.best.number
                into[text] = _joined(into[text], voted) if text in into else voted
        unconfirmed = [voted for text, voted in doubts.items() if text not in numbers]
        return Verdict(*(tuple(sorted(own, key=_rank, reverse=True)) for own in (numbers.values(), unconfirmed)))


def _judged(tally: _Tally, rivals: list[_Tally]) -> Voted | None:
    """None if it is just a poor view of a rival."""
    voted = tally.voted
    if not tally.confirmed:
        if any(rival.confirmed and not _contradicts(tally, rival) for rival in rivals):
            return None
        # Each character may have shown plainly in some frame, though no frame showed them all.
        pooled = decode(tally.pooled) if voted.frames > 1 and not (rivals or tally.torn) else voted.best.decoded
        return replace(voted, best=Number(pooled, voted.best.box_px))
    for rival in rivals:
        other = rival.voted
        if rival.confirmed and other.best.number in tally.beside:
            continue
        interleaved = max(voted.first_s, other.first_s) <= min(voted.last_s, other.last_s)
        outvoted = other.frames >= _MAJORITY * voted.frames
        if rival.confirmed and interleaved and outvoted:
            return None
        if rival.confirmed:
            contested = voted.frames < _MAJORITY * other.frames if interleaved else outvoted and voted.frames == 1
        else:
            contested = outvoted and _contradicts(rival, tally) and voted.best.number not in rival.beside
        if contested:
            return replace(voted, best=Number(replace(voted.best.decoded, confirmed=False), voted.best.box_px))
    return voted


def _contradicts(doubts: _Tally, confirmed: _Tally) -> bool:
    """Whether doubtful reads nevertheless show plainly that some character is another."""
    return any(ours != confirmed.voted.best.number[place] for place, ours in _plain(decode(doubts.pooled)))


def _plain(decoded: Decoded) -> list[tuple[int, str]]:
    """The places and characters that show clearly."""
    return [(place, ours) for place, ours in enumerate(decoded.number) if decoded.chances[place, :-1].max() > _CLEAR]


def _belongs(vote: Voted, tally: _Tally) -> bool:
    if vote.best.decoded.confirmed:
        return tally.confirmed and tally.voted.best.number == vote.best.number
    return not tally.confirmed and tally.near(vote)


def _joined(earlier: Voted, later: Voted) -> Voted:
    best = max(earlier, later, key=lambda voted: (voted.best.score, voted.best.decoded.legibility))
    first_s, last_s = min(earlier.first_s, later.first_s), max(earlier.last_s, later.last_s)
    return replace(best, first_s=first_s, last_s=last_s, frames=earlier.frames + later.frames)


def _rank(voted: Voted) -> tuple[int, float]:
    return voted.frames, voted.best.score
