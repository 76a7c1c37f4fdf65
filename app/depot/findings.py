"""Between the checker's terms and the messages'."""

from collections.abc import Sequence

from cranepilot.app.depot.messages import Box, Connection, Label
from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.vision.inspection.hookup import Judgement, Order, Rules, check_order


def order_of(pairs: Sequence[tuple[int, int]] | None, compartments: int, rules: Rules) -> Order | None:
    """From pairs of arm and compartment. `compartments` is 0 if not known."""
    if pairs is None:
        return None
    if len(by_arm := dict(pairs)) < len(pairs):
        raise InputError("the order names an arm twice; give each arm one compartment")
    check_order(order := Order(by_arm, compartments or None), rules)
    return order


def connections_of(judgement: Judgement) -> tuple[Connection, ...]:
    return tuple(
        Connection(port.arm, port.kind, port.compartment, bool(port.sure), _whole(port.box_px))
        for port in judgement.connections
    )


def labels_of(judgement: Judgement) -> tuple[Label, ...]:
    return tuple(Label(each.label, round(float(each.score), 2), _whole(each.box_px)) for each in judgement.found)


def _whole(box_px: Floats) -> Box:
    return tuple(min(max(round(edge), 0), 0xFFFF) for edge in box_px.tolist())
