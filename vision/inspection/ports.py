"""A tanker's ports from the detector's boxes: each with its arm and its compartment, where these are beyond doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.vision.boxes import centre_of, overlaps, size_of
from cranepilot.vision.detector import Found

PortKind = Literal["liquid", "vapour"]
LOOSE = "loose_coupler"
# Each label's kind of port, and whether a coupler is on it.
PORT_LABELS: dict[str, tuple[PortKind, bool]] = {
    "liquid_port": ("liquid", False),
    "vapour_port": ("vapour", False),
    "coupler_on_liquid": ("liquid", True),
    "coupler_on_vapour": ("vapour", True),
}
ARM, COMPARTMENT = "arm_", "compartment_"
# A box counts from the first score. It is sure from the second, if no other label there has this share of its score.
LEAST_SCORE, _SURE_SCORE, _RIVAL_SHARE = 0.3, 0.55, 0.35
LEAST_RIVAL_SCORE = _SURE_SCORE * _RIVAL_SHARE
_SAME_THING_IOU = 0.5
# How far a plate may be from its port, in heights of the port's box: to the side, and up or down.
_REACH = {ARM: (0.6, 1.3), COMPARTMENT: (0.7, 2.8)}
_NEARER_SHARE = 0.6  # of the distance to the next port


@dataclass(frozen=True, eq=False)
class Port:
    kind: PortKind
    box_px: Floats
    coupled: bool
    arm: int | None
    compartment: int | None
    sure: bool  # of its kind, and of whether it is coupled


@dataclass(frozen=True)
class Bay:
    ports: tuple[Port, ...] = ()  # from left to right
    loose_arms: tuple[int, ...] = ()  # seen on couplers that are on no port
    found: tuple[Found, ...] = ()  # one label for each thing


@dataclass(frozen=True, eq=False)
class _Thing:
    found: Found
    sure: bool


def read_bay(found: Sequence[Found]) -> Bay:
    """`found` holds every box from LEAST_RIVAL_SCORE, best first."""
    fittings = _things([own for own in found if own.label in PORT_LABELS or own.label == LOOSE])
    plates = _things([own for own in found if own.label.startswith((ARM, COMPARTMENT))])
    on_truck = [own for own in fittings if own.found.label != LOOSE]
    couplers = [own for own in fittings if own.found.label == LOOSE or PORT_LABELS[own.found.label][1]]
    arms, compartments = _numbers(couplers, plates, ARM), _numbers(on_truck, plates, COMPARTMENT)
    ports = []
    for thing in sorted(on_truck, key=lambda own: centre_of(own.found.box_px)[0]):
        (kind, coupled), compartment = PORT_LABELS[thing.found.label], compartments.get(thing)
        sure = thing.sure and not (kind == "vapour" and thing in compartments)
        ports.append(Port(kind, thing.found.box_px, coupled, arms.get(thing), compartment, sure))
    loose = [arm for own, arm in arms.items() if own.found.label == LOOSE and own.sure and arm is not None]
    return Bay(tuple(ports), tuple(loose), tuple(own.found for own in (*fittings, *plates)))


def _things(found: Sequence[Found]) -> list[_Thing]:
    """The best label at each place."""
    things, boxes_px, left = [], np.reshape([own.box_px for own in found], (-1, 4)), np.ones(len(found), bool)
    for index, best in enumerate(found):
        if left[index] and best.score >= LEAST_SCORE:
            same = left & (overlaps(best.box_px, boxes_px) > _SAME_THING_IOU)
            rivals = [found[other].score for other in np.flatnonzero(same).tolist() if found[other].label != best.label]
            things.append(_Thing(best, best.score >= max(_SURE_SCORE, max(rivals, default=0) / _RIVAL_SHARE)))
            left &= ~same
    return things


def _numbers(bearers: Sequence[_Thing], plates: Sequence[_Thing], prefix: str) -> dict[_Thing, int | None]:
    """The number on each bearer that has a plate, or None where it is doubtful or could be a neighbour's."""
    numbers: dict[_Thing, int | None] = {}
    boxes_px = np.reshape([own.found.box_px for own in bearers], (-1, 4))
    for plate in (own for own in plates if own.found.label.startswith(prefix)):
        aside, apart = np.abs(centre_of(plate.found.box_px) - centre_of(boxes_px)).T / size_of(boxes_px)[:, 1]
        most_aside, most_apart = _REACH[prefix]
        distances = np.where(apart < most_apart, aside, np.inf)
        if distances.min(initial=np.inf) > most_aside:
            continue
        bearer = bearers[int(distances.argmin())]
        alone = np.count_nonzero(_NEARER_SHARE * distances <= distances.min()) == 1
        clear = plate.sure and alone and bearer not in numbers
        numbers[bearer] = int(plate.found.label.removeprefix(prefix)) if clear else None
    return numbers
