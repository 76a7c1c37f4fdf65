"""The verdict on one view of a tanker's hook-up. `wrong` and `correct` each need positive evidence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

from cranepilot.core.errors import InputError
from cranepilot.core.settings import Settings
from cranepilot.vision.detector import Found
from cranepilot.vision.inspection.ports import Bay, Port, PortKind

Verdict = Literal["correct", "wrong", "unknown"]
MOST_NUMBER = 99  # of an arm or a compartment


class Rules(Settings):
    """The kind of port that each of the bay's arms belongs on."""

    arms: dict[Annotated[int, Field(ge=0, le=MOST_NUMBER)], PortKind] = Field(
        default={0: "vapour", 1: "liquid", 2: "liquid"}, min_length=1
    )


@dataclass(frozen=True)
class Order:
    compartment_by_arm: Mapping[int, int]
    compartments: int | None = None  # how many the truck has


class Reason(IntEnum):
    """These codes go on the wire."""

    OK = 0
    NO_TRUCK = 1
    # wrong
    WRONG_KIND_OF_PORT = 10
    WRONG_COMPARTMENT = 11
    ARM_NOT_ORDERED = 12
    NOT_CONNECTED = 13
    # unknown
    CONTRADICTION = 20
    COUPLER_UNCLEAR = 21
    ARM_NOT_SEEN = 22
    COMPARTMENT_UNREADABLE = 23
    IDLE_ARM_NOT_SEEN = 24


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: Reason
    text: str
    ports: tuple[Port, ...] = ()
    found: tuple[Found, ...] = ()
    misplaced: tuple[Port, ...] = ()  # the ports whose arms make it wrong

    @property
    def connections(self) -> tuple[Port, ...]:
        return tuple(port for port in self.ports if port.coupled)


Finding = tuple[Reason, str]


def check_order(order: Order, rules: Rules) -> None:
    liquid_arms = [arm for arm, kind in rules.arms.items() if kind == "liquid"]
    most = MOST_NUMBER if order.compartments is None else order.compartments
    if not order.compartment_by_arm:
        raise InputError("the order names no arm; give each liquid arm's compartment")
    if not 1 <= most <= MOST_NUMBER:
        raise InputError(f"the order gives the truck {most} compartments; give 1 to {MOST_NUMBER}")
    for arm, compartment in order.compartment_by_arm.items():
        if arm not in liquid_arms:
            raise InputError(f"the order names arm {arm}; the liquid arms are {', '.join(map(str, liquid_arms))}")
        if not 1 <= compartment <= most:
            raise InputError(f"the order puts arm {arm} on compartment {compartment}; give 1 to {most}")
        if list(order.compartment_by_arm.values()).count(compartment) > 1:
            raise InputError(f"the order puts two arms on compartment {compartment}; give each its own")


def judge(bay: Bay, rules: Rules, order: Order | None = None) -> Judgement:
    """With no order, every arm is required. With one, the vapour arms and those that it names."""
    required = [
        arm for arm, kind in rules.arms.items() if not order or kind == "vapour" or arm in order.compartment_by_arm
    ]
    misplaced = dict(_misplaced(bay, rules, order, required))
    steps: tuple[tuple[Verdict, Iterable[Finding]], ...] = (
        ("unknown", _contradictions(bay, rules, order)),
        ("wrong", misplaced.values()),
        ("wrong", _left_off(bay, rules, order, required)),
        ("unknown", _doubts(bay, rules, order, required)),
    )
    for verdict, findings in steps:
        for reason, text in findings:
            blamed = tuple(misplaced) if verdict == "wrong" else ()
            return Judgement(verdict, reason, text, bay.ports, bay.found, blamed)
    text = "Every arm is on its port" if order else "Every arm is on its kind of port; no order names the compartments"
    return Judgement("correct", Reason.OK, text, bay.ports, bay.found)


def _contradictions(bay: Bay, rules: Rules, order: Order | None) -> Iterator[Finding]:
    """Something is misread, so nothing in this view can be trusted."""
    if not any(port.sure for port in bay.ports):
        yield Reason.NO_TRUCK, "No tanker's ports are in view"
    arms = Counter([*(port.arm for port in bay.ports if port.arm is not None), *bay.loose_arms])
    for arm in (arm for arm, count in arms.items() if count > 1):
        yield Reason.CONTRADICTION, f"Two couplers read as arm {arm}"
    row = [port.compartment for port in bay.ports if port.kind == "liquid"]
    if not (_counts_up(row) or _counts_up(row[::-1])):
        yield Reason.CONTRADICTION, "The compartments' numbers do not run in order"
    if order and order.compartments and any(number and number > order.compartments for number in row):
        yield Reason.CONTRADICTION, f"The truck shows more than the order's {order.compartments} compartments"


def _counts_up(row: Sequence[int | None]) -> bool:
    """With a number to spare for every port whose own is unread."""
    return all(a <= b for a, b in pairwise(number - place for place, number in enumerate(row) if number is not None))


def _fits(row: Sequence[int | None], last: int) -> bool:
    """Whether every port can have a number from 1 to `last`, counting from either end."""
    return any(_counts_up([0, *way, last + 1]) for way in (row, row[::-1]))


def _misplaced(bay: Bay, rules: Rules, order: Order | None, required: list[int]) -> Iterator[tuple[Port, Finding]]:
    wanted, source = (order.compartment_by_arm, "order") if order else ({}, "rules")
    for port in bay.ports:
        if (arm := port.arm) is None or not port.sure:
            continue
        if arm in rules.arms and rules.arms[arm] != port.kind:
            yield port, (Reason.WRONG_KIND_OF_PORT, f"Arm {arm} is on a {port.kind} port, not a {rules.arms[arm]} one")
        elif arm not in required:
            yield port, (Reason.ARM_NOT_ORDERED, f"Arm {arm} is connected, but not in the {source}")
        elif arm in wanted and port.compartment not in (None, wanted[arm]):
            yield port, (Reason.WRONG_COMPARTMENT, f"Arm {arm} is on compartment {port.compartment}, not {wanted[arm]}")


def _left_off(bay: Bay, rules: Rules, order: Order | None, required: list[int]) -> Iterator[Finding]:
    wanted = order.compartment_by_arm if order else {}
    free, connected = [port for port in bay.ports if port.sure and not port.coupled], {port.arm for port in bay.ports}
    vapour = [port for port in bay.ports if port.kind == "vapour"]
    vapour_free = bool(vapour) and all(port in free for port in vapour)
    for arm in required:
        if arm in bay.loose_arms:
            yield Reason.NOT_CONNECTED, f"Arm {arm} is not connected"
        elif arm in wanted and any(port.compartment == wanted[arm] for port in free):
            yield Reason.NOT_CONNECTED, f"Arm {arm} is not on compartment {wanted[arm]}"
        elif rules.arms[arm] == "vapour" and arm not in connected and vapour_free:
            yield Reason.NOT_CONNECTED, f"Arm {arm} is not on the vapour port"


def _doubts(bay: Bay, rules: Rules, order: Order | None, required: list[int]) -> Iterator[Finding]:
    connected = {port.arm: port for port in bay.ports if port.coupled}
    if any(port.coupled and (port.arm is None or not port.sure) for port in bay.ports):
        yield Reason.COUPLER_UNCLEAR, "A coupler or its number cannot be made out"
    for arm in required:
        if arm not in connected:
            yield Reason.ARM_NOT_SEEN, f"Arm {arm} is not in view"
        elif order and arm in order.compartment_by_arm and connected[arm].compartment is None:
            yield Reason.COMPARTMENT_UNREADABLE, f"The number of arm {arm}'s compartment cannot be read"
    # A liquid port that is taken for the vapour port leaves one vapour port too many.
    if sum(port.kind == "vapour" for port in bay.ports) > max(1, list(rules.arms.values()).count("vapour")):
        yield Reason.CONTRADICTION, "More ports look like vapour ports than there are vapour arms"
    seen = {port.compartment for port in bay.ports if port.sure}
    most = order.compartments if order else None
    all_seen = most and seen >= set(range(1, most + 1))
    # A misread plate can leave a port before the first number, or after the last.
    row = [port.compartment for port in bay.ports if port.kind == "liquid" and (port.sure or port.compartment)]
    if order and not (all_seen or _fits(row, most or MOST_NUMBER)):
        yield Reason.CONTRADICTION, "The compartments' numbers leave no room for every port in the row"
    if any(port.coupled and port.kind == "vapour" and _could_be_liquid(port, bay, most) for port in bay.ports):
        yield Reason.CONTRADICTION, "The vapour port is where a compartment that is not in view would be"
    for arm in rules.arms:
        if arm not in required and arm not in bay.loose_arms and not all_seen:
            why = "not every port is in view" if most else "the order omits how many there are"
            yield Reason.IDLE_ARM_NOT_SEEN, f"Idle arm {arm} could be on a hidden port: {why}"


def _could_be_liquid(vapour: Port, bay: Bay, compartments: int | None) -> bool:
    """Whether the numbers have one to spare at its place in the row. With no count, none is past the highest seen."""
    row = [port.compartment for port in bay.ports if port is vapour or (port.kind == "liquid" and port.sure)]
    numbers = [number for number in row if number is not None]
    return bool(numbers) and _fits(row, compartments or max(numbers))
