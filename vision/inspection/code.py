"""From what each character looks like to an ISO 6346 number, or to doubt."""

import string
from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np
from stdnum import iso6346

from cranepilot.core.arrays import Floats

ALPHABET = string.digits + string.ascii_uppercase
UNSEEN = "?"
_FORMAT = (*[string.ascii_uppercase] * 3, "UJZ", *[string.digits] * 7)
_ALLOWED = np.array([[character in allowed for character in ALPHABET] for allowed in _FORMAT])
_TWINS = ("0O", "1I")  # painted alike, so only their place tells them apart
_OUT_OF_FORMAT_WEIGHT = 0.1

# The check digit may choose between shapes that were seen. It may not supply one that was not.
_LEAST_CHANCE, _LEAST_PAIR = 0.03, 0.6
_MOST_SECOND_CHOICES = 2
# Stands for every way in which the truth is not among the candidates: a misprint, or text that is no number.
_ELSE = 0.01
_KNOWN_OWNER_ODDS = 30
_SURE = 0.8
_LEAST_LEGIBILITY = 0.85  # with more doubt than this, some wrong text passes the check too
_MOST_CANDIDATES = 80


@dataclass(frozen=True)
class Decoded:
    number: str  # unless it is confirmed, just what was seen, with UNSEEN for a character that was not
    score: float
    confirmed: bool
    legibility: float
    chances: Floats = field(repr=False, compare=False)


def decode(chances: Floats, owners: Container[str] = ()) -> Decoded:
    """`chances` has a row for each character: its chance of being each of the alphabet, and last, of being none.

    Where the shapes leave a choice, an owner code among `owners` is the likelier.
    """
    fitting = _in_format(chances)
    seen = "".join(ALPHABET[row.argmax()] if row.sum() > 0.5 else UNSEEN for row in fitting)
    candidates = [] if UNSEEN in seen else _candidates(fitting)
    texts = [(chance * (_KNOWN_OWNER_ODDS if text[:4] in owners else 1), text) for chance, text in candidates]
    if not (valid := [(weight, text) for weight, text in texts if iso6346.is_valid(text)]):
        return Decoded(seen, 0.0, False, legibility(chances), chances)
    weight, number = max(valid)
    otherwise = _ELSE * max(sum(weight for weight, _ in texts) / fitting.sum(axis=1).prod(), 1)
    score = float(weight / (sum(weight for weight, _ in valid) + otherwise))
    legible = legibility(chances)
    confirmed = (
        score >= _SURE
        and legible >= _LEAST_LEGIBILITY
        and all(map(_was_seen, number, fitting))
        and differences(number, seen) <= _MOST_SECOND_CHOICES
    )
    return Decoded(number if confirmed else seen, score, bool(confirmed), legible, chances)


def legibility(chances: Floats) -> float:
    """The mean chance of the likeliest characters that the format allows. It is low for what is no number at all."""
    return float(_in_format(chances).max(axis=1).mean())


def differences(one: str, other: str) -> int:
    return sum(ours != theirs and UNSEEN not in (ours, theirs) for ours, theirs in zip(one, other, strict=True))


def _was_seen(character: str, fitting: Floats) -> bool:
    """Whether the shape alone narrows it down to two characters, of which this is one."""
    fitting = fitting / fitting.sum()
    second, first = np.sort(fitting)[-2:]
    return bool(first + second >= _LEAST_PAIR and fitting[ALPHABET.index(character)] >= max(second, _LEAST_CHANCE))


def _in_format(chances: Floats) -> Floats:
    """Each character's chances, given that its place allows only some. What a row lacks of 1 is doubt."""
    shapes = chances[:, :-1].astype(float)
    for twins in _TWINS:
        columns = [ALPHABET.index(character) for character in twins]
        shapes[:, columns] = shapes[:, columns].sum(axis=1, keepdims=True) * _ALLOWED[:, columns]
    allowed = shapes * _ALLOWED
    others = np.maximum(1 - chances[:, -1] - allowed.sum(axis=1), 0)
    fitting: Floats = allowed / (allowed.sum(axis=1) + _OUT_OF_FORMAT_WEIGHT * others + chances[:, -1])[:, None]
    return fitting


def _candidates(fitting: Floats) -> list[tuple[float, str]]:
    """The likeliest texts, best first."""
    texts = [(1.0, "")]
    for row in fitting:
        options = [(float(row[index]), ALPHABET[index]) for index in np.flatnonzero(row > _ELSE / 4)]
        longer = ((chance * more, text + next_) for chance, text in texts for more, next_ in options)
        texts = sorted(longer, reverse=True)[:_MOST_CANDIDATES]
    return [(chance, text) for chance, text in texts if chance > texts[0][0] * _ELSE / _KNOWN_OWNER_ODDS]
