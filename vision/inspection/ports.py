"""A tanker's ports from the detector's boxes: each with its arm and its compartment, where these are beyond doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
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
_SEATED_SCORE = 0.7  # `correct` rests on these boxes, so they need more
_SAME_THING_IOU = 0.5
# A coupler's drop below the compartments' plates, over the other ports'. Any lower, it may be hanging off its port.
_MOST_DROP: dict[PortKind, float] = {"liquid": 1.2, "vapour": 1.4}
_LEAST_DROP = 0.2
_LEAST_HEIGHT_SHARE = 0.7  # of the smallest plate, since a line through their heights may reach zero
_MOST_STEP = 1.1  # down from the nearest liquid port, in heights of the coupler's box. This needs no plates
# How far a plate may be from its port, in heights of the port's box: to the side, and upwards.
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
    arms, compartments = _plates_of(couplers, plates, ARM), _plates_of(on_truck, plates, COMPARTMENT)
    drops, ports = _drops(on_truck, compartments), []
    for thing in sorted(on_truck, key=lambda own: centre_of(own.found.box_px)[0]):
        kind, coupled = PORT_LABELS[thing.found.label]
        sure = thing.sure and not (kind == "vapour" and thing in compartments)
        if sure and coupled:
            in_row = _LEAST_DROP < drops.get(thing, 1) <= _MOST_DROP[kind] and _step(thing, on_truck) <= _MOST_STEP
            sure = in_row and thing.found.score >= _SEATED_SCORE
        arm, compartment = _number(arms.get(thing)), _number(compartments.get(thing))
        ports.append(Port(kind, thing.found.box_px, coupled, arm, compartment, sure))
    loose = [_number(plate) for own, plate in arms.items() if own.found.label == LOOSE and own.sure]
    found = tuple(own.found for own in (*fittings, *plates))
    return Bay(tuple(ports), tuple(arm for arm in loose if arm is not None), found)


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


def _plates_of(bearers: Sequence[_Thing], plates: Sequence[_Thing], prefix: str) -> dict[_Thing, Found | None]:
    """The plate of each bearer that has one, or None where it is doubtful or could be a neighbour's."""
    borne: dict[_Thing, Found | None] = {}
    boxes_px = np.reshape([own.found.box_px for own in bearers], (-1, 4))
    for plate in (own for own in plates if own.found.label.startswith(prefix)):
        aside, above = (centre_of(boxes_px) - centre_of(plate.found.box_px)).T / size_of(boxes_px)[:, 1]
        most_aside, most_above = _REACH[prefix]
        distances = np.where((above > 0) & (above < most_above), np.abs(aside), np.inf)
        if distances.min(initial=np.inf) > most_aside:
            continue
        bearer = bearers[int(distances.argmin())]
        if bearer not in borne:
            alone = np.count_nonzero(_NEARER_SHARE * distances <= distances.min()) == 1
            borne[bearer] = plate.found if plate.sure and alone else None
        elif _number(borne[bearer]) != _number(plate.found):
            borne[bearer] = None
    return borne


def _number(plate: Found | None) -> int | None:
    return int(plate.label.partition("_")[2]) if plate else None


def _drops(ports: Sequence[_Thing], plates: Mapping[_Thing, Found | None]) -> dict[_Thing, float]:
    """How far each port is below the line of the compartments' plates, over the median of the other numbered ports."""
    numbered = {port: plate.box_px for port, plate in plates.items() if plate}
    boxes_px = np.reshape([*numbered.values()], (-1, 4))
    (x_px, y_px), heights_px = centre_of(boxes_px).T, size_of(boxes_px)[:, 1]
    if len(numbered) < 2 or np.ptp(x_px) < heights_px.min():
        return {}
    line = np.polyfit(x_px, y_px, 1)
    # The row shrinks with distance, but two plates' heights are too rough to tell how much.
    height = np.polyfit(x_px, heights_px, min(1, len(numbered) - 2))
    drops = {}
    for port in ports:
        x, y = centre_of(port.found.box_px)
        drops[port] = (y - np.polyval(line, x)) / max(np.polyval(height, x), _LEAST_HEIGHT_SHARE * heights_px.min())
    return {port: float(drops[port] / median(drops[own] for own in numbered if own is not port)) for port in ports}


def _step(port: _Thing, ports: Sequence[_Thing]) -> float:
    """How far it is below the nearest sure liquid port to either side, in its own heights."""
    others = [own for own in ports if own is not port and own.sure and PORT_LABELS[own.found.label][0] == "liquid"]
    steps_px = [centre_of(port.found.box_px) - centre_of(own.found.box_px) for own in others]
    return float(min(steps_px, key=lambda step_px: abs(step_px[0]), default=(0, 0))[1] / size_of(port.found.box_px)[1])
