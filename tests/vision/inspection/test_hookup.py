"""The tanker's verdict, from boxes placed by hand."""

import itertools

import numpy as np
import pytest

from cranepilot.core.errors import InputError
from cranepilot.vision.detector import Found
from cranepilot.vision.inspection.hookup import Order, Reason, Rules, check_order, judge
from cranepilot.vision.inspection.ports import read_bay

ORDER, ONE_ARM = Order({1: 1, 2: 3}, 3), Order({1: 1}, 3)
RIGHT = {0: 0, 1: 1, 2: 3}


def box(label, x, y, side, score=0.95):
    return Found(label, np.array([x, y, x, y]) + np.array([-1, -1, 1, 1]) * side / 2, score)


def boxes(port_by_arm, compartments=3):
    """The vapour port is port 0, at x = 100, and the others follow every 80 px."""
    arm_by_port, found = {port: arm for arm, port in port_by_arm.items()}, []
    for port in range(compartments + 1):
        kind, x = "liquid" if port else "vapour", 100 + 80 * port
        found.append(box(f"coupler_on_{kind}" if port in arm_by_port else f"{kind}_port", x, 300, 60))
        found += [box(f"arm_{arm_by_port[port]}", x - 5, 250, 30)] if port in arm_by_port else []
        found += [box(f"compartment_{port}", x + 5, 200, 30)] if port else []
    return found


def without(found, *labels):
    return [own for own in found if own.label not in labels]


def verdict(found, order=ORDER, rules=None):
    judgement = judge(read_bay(sorted(found, key=lambda own: -own.score)), rules or Rules(), order)
    return judgement.verdict, judgement.reason


def test_a_right_hookup_lists_its_connections():
    judgement = judge(read_bay(boxes(RIGHT)), Rules(), ORDER)
    assert judgement.verdict == "correct"
    connections = [(port.arm, port.kind, port.compartment) for port in judgement.connections]
    assert connections == [(0, "vapour", None), (1, "liquid", 1), (2, "liquid", 3)]


@pytest.mark.parametrize(
    ("port_by_arm", "order", "reason"),
    [
        ({0: 1, 1: 0, 2: 3}, None, Reason.WRONG_KIND_OF_PORT),
        ({0: 0, 1: 3, 2: 1}, ORDER, Reason.WRONG_COMPARTMENT),
        (RIGHT, ONE_ARM, Reason.ARM_NOT_ORDERED),
        ({1: 1, 2: 3}, None, Reason.NOT_CONNECTED),
        ({0: 0, 1: 1}, ORDER, Reason.NOT_CONNECTED),
    ],
)
def test_each_mistake_is_named(port_by_arm, order, reason):
    assert verdict(boxes(port_by_arm), order) == ("wrong", reason)


@pytest.mark.parametrize("order", [ORDER, ONE_ARM, Order({1: 1})])
def test_no_wrong_hookup_passes_whatever_is_hidden(order):
    """Every way to put three arms on four ports or none, with any one box, or any port's, unseen."""
    for ports in set(itertools.permutations([0, 1, 2, 3, None, None, None], 3)):
        made = {arm: port for arm, port in enumerate(ports) if port is not None}
        found, right = boxes(made), made == {0: 0, **order.compartment_by_arm}
        hidings = [[own] for own in found]
        hidings += [[own for own in found if abs(own.box_px[::2].mean() - x) < 20] for x in range(100, 400, 80)]
        for hidden in hidings:
            said, _ = verdict([own for own in found if own not in hidden], order)
            assert said != ("wrong" if right else "correct"), (made, [own.label for own in hidden])


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        ([], Reason.NO_TRUCK),
        (without(boxes(RIGHT), "arm_2"), Reason.COUPLER_UNCLEAR),
        (without(boxes(RIGHT), "arm_0", "coupler_on_vapour"), Reason.ARM_NOT_SEEN),
        (without(boxes(RIGHT), "compartment_3"), Reason.COMPARTMENT_UNREADABLE),
        ([*boxes(RIGHT), box("arm_1", 335, 250, 30, 0.4)], Reason.COUPLER_UNCLEAR),
        ([*boxes(RIGHT), box("loose_coupler", 180, 300, 60, 0.4)], Reason.COUPLER_UNCLEAR),
        ([*boxes(RIGHT), box("compartment_4", 105, 200, 30)], Reason.COUPLER_UNCLEAR),
        ([*boxes(RIGHT), box("vapour_port", 500, 300, 60)], Reason.CONTRADICTION),
        ([*boxes(RIGHT), box("vapour_port", 100, 195, 60)], Reason.CONTRADICTION),
        ([*without(boxes(RIGHT), "arm_2"), box("arm_1", 335, 250, 30)], Reason.CONTRADICTION),
        ([*without(boxes(RIGHT), "compartment_2"), box("compartment_3", 265, 200, 30)], Reason.CONTRADICTION),
        (
            [*without(boxes(RIGHT), "compartment_3", "compartment_2"), box("compartment_3", 302, 200, 30)],
            Reason.COMPARTMENT_UNREADABLE,
        ),
    ],
)
def test_doubt_is_unknown(found, reason):
    assert verdict(found) == ("unknown", reason)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_port_beyond_the_first_or_last_number_gives_away_a_misreading(mirrored):
    def said(found, order):
        flipped = [Found(own.label, own.box_px[[2, 1, 0, 3]] * [-1, 1, -1, 1], own.score) for own in found]
        return verdict(flipped if mirrored else found, order)

    on_2 = without(boxes({0: 0, 1: 2, 2: 3}), "compartment_1", "compartment_2")
    assert said([*on_2, box("compartment_1", 265, 200, 30)], ORDER) == ("unknown", Reason.CONTRADICTION)
    on_2 = without(boxes({0: 0, 1: 1, 2: 2}), "compartment_2", "compartment_3")
    assert said([*on_2, box("compartment_3", 265, 200, 30)], ORDER) == ("unknown", Reason.CONTRADICTION)
    # Something beside the row that passes for a port, such as a wheel's hub.
    for found, score in ((boxes(RIGHT), 0.95), (without(boxes(RIGHT), "compartment_2"), 0.4)):
        assert said([*found, box("liquid_port", 600, 400, 60, score)], ORDER) == ("correct", Reason.OK)


@pytest.mark.parametrize(
    ("label", "x", "y", "score", "said"),
    [
        ("coupler_on_liquid", 340, 310, 0.95, "correct"),
        ("coupler_on_liquid", 340, 325, 0.95, "unknown"),
        ("coupler_on_vapour", 100, 325, 0.95, "correct"),
        ("coupler_on_vapour", 100, 345, 0.95, "unknown"),
        ("coupler_on_vapour", 100, 100, 0.95, "unknown"),
        ("coupler_on_vapour", 100, 300, 0.65, "unknown"),
    ],
)
def test_a_coupler_that_is_low_or_faint_may_hang_off_its_port(label, x, y, score, said):
    arm = "arm_0" if x == 100 else "arm_2"
    others = [own for own in without(boxes(RIGHT), arm) if tuple(own.box_px[:2]) != (x - 30, 270)]
    assert verdict([*others, box(label, x, y, 60, score), box(arm, x - 5, y - 50, 30)])[0] == said


@pytest.mark.parametrize(
    "more",
    [box("compartment_4", 180, 380, 30), box("compartment_1", 185, 220, 40, 0.35)],
    ids=["lettering under a port", "a plate seen twice"],
)
def test_clutter_raises_no_doubt(more):
    assert verdict([*boxes(RIGHT), more]) == ("correct", Reason.OK)


@pytest.mark.parametrize(
    ("made", "order"), [({0: 2, 1: 1, 2: 3}, Order({1: 1, 2: 3})), ({0: 3, 1: 1, 2: 2}, Order({1: 1, 2: 2}, 3))]
)
def test_a_liquid_port_with_a_hidden_plate_does_not_pass_for_the_vapour_port(made, order):
    x, found = 100 + 80 * made[0], without(boxes(made), "vapour_port", f"compartment_{made[0]}")
    found = [own for own in found if tuple(own.box_px[:2]) != (x - 30, 270)]
    assert verdict([*found, box("coupler_on_vapour", x, 300, 60)], order) == ("unknown", Reason.CONTRADICTION)


def test_a_low_coupler_is_doubted_on_a_truck_without_plates():
    liquid = without(boxes({1: 1, 2: 2}, 2), "vapour_port", "compartment_1", "compartment_2")
    for y, said in ((310, "correct"), (420, "unknown")):
        assert verdict([*liquid, box("coupler_on_vapour", 100, y, 60), box("arm_0", 95, y - 50, 30)], None)[0] == said


@pytest.mark.filterwarnings("error")
def test_numbered_ports_above_each_other_give_no_line():
    found = [box("liquid_port", 0, y, 60) for y in (300, 600)]
    found += [box("compartment_1", 0, 200, 30), box("compartment_2", 0, 500, 30)]
    assert len(read_bay(found).ports) == 2


def test_every_misplaced_arm_is_pointed_out():
    judgement = judge(read_bay(boxes({0: 0, 1: 3, 2: 1})), Rules(), ORDER)
    assert [port.arm for port in judgement.misplaced] == [2, 1]


def test_an_idle_arm_must_be_shown_to_be_off_the_truck():
    found, parked = boxes({0: 0, 1: 1}), [box("loose_coupler", 600, 450, 60), box("arm_2", 600, 400, 30)]
    assert verdict(found, ONE_ARM) == ("correct", Reason.OK)
    assert verdict(without(found, "compartment_3"), ONE_ARM) == ("unknown", Reason.IDLE_ARM_NOT_SEEN)
    assert verdict(found, Order({1: 1})) == ("unknown", Reason.IDLE_ARM_NOT_SEEN)
    assert verdict(found + parked, Order({1: 1})) == ("correct", Reason.OK)


def test_the_rules_can_be_another_depots():
    rules = Rules(arms={2: "vapour", 0: "liquid"})
    assert verdict(boxes({2: 0, 0: 2}), None, rules) == ("correct", Reason.OK)
    assert verdict(boxes({2: 0, 0: 2, 1: 1}), None, rules) == ("wrong", Reason.ARM_NOT_ORDERED)


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        (Order({}), "names no arm"),
        (Order({0: 1}), "the liquid arms are 1, 2"),
        (Order({1: 2, 2: 2}), "two arms on compartment 2"),
        (Order({1: 4}, 3), "give 1 to 3"),
        (Order({1: 1}, 0), "0 compartments"),
    ],
)
def test_an_impossible_order_is_refused(order, cause):
    with pytest.raises(InputError, match=cause):
        check_order(order, Rules())
