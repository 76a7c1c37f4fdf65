"""The rendered loading bay, and the tanker's detector on it."""

from dataclasses import astuple

import numpy as np
import pytest

from cranepilot.app.training import Order, train_networks
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import read_image
from cranepilot.sim.bay.hookups import MISTAKES, draw_hookup
from cranepilot.sim.bay.ports import draw_mouths
from cranepilot.sim.bay.scene import photograph
from cranepilot.sim.bay.styles import SEEN, UNSEEN
from cranepilot.sim.synth.tankers import write_tankers
from cranepilot.vision.detector import Detector, Found
from cranepilot.vision.inspection.hookup import Rules, judge
from cranepilot.vision.inspection.ports import read_bay
from cranepilot.vision.inspection.tanker import TankerChecker
from cranepilot.vision.labels.folder import read_labelled


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unseen")
    assert list(write_tankers(folder, 24, 77, unseen=True, jobs=1))[-1] == 24
    return folder


def test_the_ports_keep_to_api_rp_1004():
    random = np.random.default_rng(0)
    for compartments in list(range(2, 7)) * 40:
        x_m, _, z_m = np.array([*draw_mouths(random, compartments).values()])[1:].T
        assert len(x_m) == compartments
        assert np.abs(np.diff(x_m)).min() >= 0.254
        assert np.ptp(x_m) <= 1.83
        assert ((z_m >= 0.61) & (z_m <= 1.37)).all()


def test_a_wrong_hookup_differs_from_its_order_and_a_right_one_does_not():
    random, mistakes = np.random.default_rng(0), set()
    for wrong in [False, True] * 300:
        hookup = draw_hookup(random, wrong)
        as_ordered = hookup.port_by_arm == {0: 0, **hookup.order.compartment_by_arm} and hookup.unseated is None
        assert as_ordered != wrong
        assert len(set(hookup.port_by_arm.values())) == len(hookup.port_by_arm)
        mistakes.add(hookup.mistake)
    assert mistakes == {None, *MISTAKES}


def test_no_style_for_testing_is_seen_in_training():
    for seen, kept in zip(astuple(SEEN), astuple(UNSEEN), strict=True):
        assert not set(seen) & set(kept)
    assert all(high < start or end < low for low, high in SEEN.bearings_deg for start, end in UNSEEN.bearings_deg)


def test_the_exact_labels_give_the_true_verdict():
    for index in range(8):
        hookup = draw_hookup(np.random.default_rng(index), wrong=index % 2 == 1)
        scene = photograph([index], hookup, SEEN, "rain")
        bay = read_bay([Found(shape.label, shape.box_px, 1.0) for shape in scene.shapes])
        allowed = ["wrong" if hookup.mistake else "correct", *["unknown"] * scene.obstructed]
        assert judge(bay, Rules(), hookup.order).verdict in allowed
    assert (photograph([index], hookup, SEEN, "rain").picture == scene.picture).all()


def test_the_shipped_model_judges_unseen_scenes(unseen, cranepilot):
    boxes, clear, *_, passed = cranepilot("evaluate", unseen, "--network", "tanker", "--split", "test", "--json").rows
    assert boxes["map50"] > 0.95
    assert (clear["view"], clear["right"] >= 0.9, clear["scenes"] > 10) == ("unobstructed", True, True)
    assert passed["wrong_called_correct"] == []


def test_a_picture_of_something_else_is_unknown(corner_views):
    checker = TankerChecker(Rules())
    for image in [*map(read_image, corner_views[1].values()), np.zeros((1, 1, 3), np.uint8)]:
        assert checker.check(image).verdict == "unknown"


def test_rules_for_an_arm_that_the_model_cannot_read_are_refused():
    with pytest.raises(InputError, match="arm 7, which the model cannot read"):
        TankerChecker(Rules(arms={0: "vapour", 7: "liquid"}))


def test_a_depot_trains_with_its_own_anchors_loss_and_head(tmp_path, capsys):
    list(write_tankers(tmp_path / "site", 3, 0, unseen=False, jobs=1))
    sets = [read_labelled(tmp_path / "site", job="tanker")]
    common = {"out": tmp_path, "network": "tanker", "steps": 2, "start": None, "seed": 0, "threads": 1}
    for options, cause in (({"head": "single"}, "needs a --preset"), ({"anchors": "8x23,9"}, "or 6 sizes")):
        with pytest.raises(InputError, match=cause):
            list(train_networks(sets, Order(**common, preset=None, **options)))
    anchors = "59x61,8x23,10x27,11x27,15x30,21x39"
    list(train_networks(sets, Order(**common, preset="tiny", head="single", box_loss="squares", anchors=anchors)))
    preset = Detector("tanker", tmp_path).preset
    assert (preset.head, preset.box_loss, preset.anchors_px[-1]) == ("single", "squares", (59, 61))
    assert "average IoU: k-means 0.8" in capsys.readouterr().err


def test_a_misspelt_class_is_refused_before_training(tmp_path):
    list(write_tankers(tmp_path, 1, 0, unseen=False, jobs=1))
    (labels,) = tmp_path.glob("train/*.json")
    labels.write_text(labels.read_text().replace("compartment_", "compartement_"))
    with pytest.raises(InputError, match=r"\.json: 'compartement_\d' is no part of a hook-up"):
        list(train_networks([read_labelled(tmp_path, job="tanker")], Order(tmp_path, "tanker", 1, None, "tiny", 0, 1)))
