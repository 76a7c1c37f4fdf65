"""The detector family on numbers and damage: presets, labels, training and scoring."""

import json

import cv2
import numpy as np
import onnx
import pytest
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cranepilot.app.training import Order, train_networks
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import read_image, write_image
from cranepilot.vision.boxes import size_of
from cranepilot.vision.detector import Detector, Found
from cranepilot.vision.labels.folder import read_labelled
from cranepilot.vision.labels.formats import write_voc
from cranepilot.vision.labels.model import boxed_shape
from cranepilot.vision.metrics import score_boxes
from cranepilot.vision.preprocess import detector_input
from cranepilot.vision.presets import PRESETS, Augmentation
from cranepilot.vision.runtime import session
from cranepilot.vision.training import backbones, dinov2
from cranepilot.vision.training.export import build, load_weights
from cranepilot.vision.training.losses import focal_loss
from cranepilot.vision.training.pictures import Pictures
from cranepilot.vision.training.samples import Pool
from cranepilot.vision.training.train import Run, train

COLOURS = {"groove": (255, 160, 160), "scratch": (60, 200, 255)}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A Pascal VOC folder of four dark pictures, each with a patch of a user's own class."""
    folder = tmp_path_factory.mktemp("site") / "train"
    for index, (x0, y0, x1, y1) in enumerate([(10, 20, 70, 50), (70, 10, 100, 80), (40, 44, 120, 84), (8, 8, 48, 52)]):
        label, image = list(COLOURS)[index % 2], np.full((96, 128, 3), 20, np.uint8)
        image[y0:y1, x0:x1] = COLOURS[label]
        write_image(folder / f"{index}.png", image)
        write_voc(folder / f"{index}.png", (128, 96), [boxed_shape(x0, y0, x1, y1, label.title())], "drawn")
    return folder.parent


@pytest.mark.parametrize(("job", "millions"), [("number", 61.5), ("damage", 63.9)])
def test_the_papers_detectors_have_their_published_size(job, millions):
    preset = PRESETS["paper"][job]
    with torch.device("meta"):
        network = build(preset).eval()
        shapes = [output.shape[1:3] for output in network(torch.zeros(1, 3, 416, 416))]
    assert shapes == [(15 if job == "number" else 24, side) for side in (52, 26, 13)]
    assert sum(weight.numel() for weight in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.1)


def test_the_tanker_papers_head_runs_one_convolution_beside_two():
    with torch.device("meta"):
        network = build(PRESETS["paper"]["tanker"]).eval()
        assert [output.shape[2] for output in network(torch.zeros(1, 3, 416, 416))] == [52, 26, 13]
    for head in network.heads:
        branches = [[part for part in own.modules() if isinstance(part, torch.nn.Conv2d)] for own in head[0].children()]
        assert [[part.kernel_size for part in branch] for branch in branches] == [[(3, 3)], [(3, 3)] * 2]


@pytest.mark.parametrize("job", ["number", "damage"])
def test_a_narrow_paper_detector_overfits_four_pictures_and_exports(job, site, tmp_path, monkeypatch):
    monkeypatch.setattr(backbones, "_DARKNET_REPEATS", (1, 1, 1, 1, 1))
    still = Augmentation(zoom=(1, 1), stretch=0, mirror_share=0, light=0)
    preset = PRESETS["paper"][job].model_copy(
        update={"stem_channels": 4, "rate": 0.06, "input_px": 64, "cell_px": 32, "augmentation": still}
    )
    images = read_labelled(site, "groove" if job == "number" else None, job=job)
    images = [image for image in images if image.shapes]
    train(Run(preset, 60, None, threads=1), [images], tmp_path / f"{job}.onnx", lambda *_: None)
    detector = Detector(job, tmp_path)
    assert detector.labels == (("number",) if job == "number" else ("groove", "scratch"))
    answers = [(image.shapes, detector.find(read_image(image.path), 0.01)) for image in images]
    assert score_boxes(answers, 0.1).map50 > 0.9


def test_pictures_keep_their_boxes_on_the_patches(site):
    changes = Augmentation(mosaic_share=0.5, zoom=(0.3, 2), stretch=0.3, turn_share=0.5, light=0)
    preset = PRESETS["tiny"]["damage"].model_copy(update={"classes": tuple(COLOURS), "augmentation": changes})
    pictures = Pictures(Pool([read_labelled(site, job="damage")]), preset, 0)
    for index in range(40):
        picture, boxes = pictures[index]
        for number, colour in enumerate(COLOURS.values()):
            drawn = np.zeros(picture.shape[:2], np.uint8)
            for x, y, width, height in boxes[boxes[:, 4] == number, :4] + [0.5, 0.5, 0, 0]:
                drawn[round(y - height / 2) : round(y + height / 2), round(x - width / 2) : round(x + width / 2)] = 1
            wrong = drawn ^ (np.abs(picture - np.array(colour)).max(axis=2) < 40)
            assert not cv2.erode(wrong, np.ones((3, 3)), borderValue=0).any()


def test_a_manifest_gives_each_job_its_own_boxes(tmp_path):
    row = {"image": "a.png", "box_px": [1, 2, 30, 9], "damage": [{"label": "Dent", "box_px": [4, 5, 20, 21]}]}
    (tmp_path / "truth.jsonl").write_text(json.dumps(row))
    found = {
        job: [(shape.label, *shape.box_px) for shape in read_labelled(tmp_path, job=job)[0].shapes]
        for job in ("detector", "number", "damage")
    }
    assert found == {"detector": [], "number": [("number", 1, 2, 30, 9)], "damage": [("dent", 4, 5, 20, 21)]}


def test_average_precision_agrees_with_pycocotools():
    random, labels, answers = np.random.default_rng(0), ["dent", "rust"], []
    for _ in range(60):
        lows = random.uniform(0, 100, (5, 2))
        shapes = [boxed_shape(*low, *(low + random.uniform(30, 60, 2)), random.choice(labels)) for low in lows]
        guesses = [(shape.label, shape.box_px + random.normal(0, 6, 4)) for shape in shapes + shapes[:2]]
        answers.append((shapes, [Found(*guess, random.random()) for guess in guesses[1:]]))

    def entry(image, box):
        bbox = [*box.box_px[:2], *size_of(box.box_px)]
        return {"image_id": image, "category_id": labels.index(box.label), "bbox": bbox, "area": 1, "iscrowd": 0}

    true = [entry(image, shape) for image, (shapes, _) in enumerate(answers) for shape in shapes]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(len(answers))],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": [own | {"id": number} for number, own in enumerate(true, 1)],
    }
    truth.createIndex()
    said = [entry(image, own) | {"score": own.score} for image, (_, found) in enumerate(answers) for own in found]
    coco = COCOeval(truth, truth.loadRes(said), "bbox")
    coco.params.recThrs = np.linspace(0, 1, 10_001)  # its usual 101 points only approximate the area
    coco.evaluate()
    coco.accumulate()
    scores = score_boxes(answers, 0)
    assert list(scores.ap50.values()) == pytest.approx(coco.eval["precision"][0, :, :, 0, -1].mean(axis=0), abs=1e-3)
    assert scores.over_iou_70 == pytest.approx(
        coco.eval["recall"][4, :, 0, -1].mean() * len(true) / len(said), abs=0.01
    )


def test_focal_loss_weighs_each_class_and_discounts_the_easy():
    logits, classes = torch.tensor([[0.0, 0.0]]), torch.tensor([1])
    assert focal_loss(logits, classes, 0, torch.ones(2)).item() == pytest.approx(2 * np.log(2))
    assert focal_loss(logits, classes, 2, torch.tensor([1.0, 2.0])).item() == pytest.approx(2 * 0.25 * 2 * np.log(2))


def test_otsu_leaves_two_levels_whatever_the_light():
    image = np.tile(np.array([40, 50, 110, 120], np.uint8)[:, None], (4, 1, 3))
    dim, bright = detector_input([image, image + 100], "otsu")
    assert (dim == bright).all()
    assert (dim[0, 0] > 0).tolist() == [False, False, True, True]


def test_a_wrong_backbone_file_is_refused(tmp_path):
    (tmp_path / "text.safetensors").write_text("not weights")
    for name in ("text.safetensors", "absent.safetensors"):
        with pytest.raises(InputError, match=f"{name}: cannot read it.*dinov2-small"):
            backbones.published_weights("dinov2", tmp_path / name)


def test_the_shipped_damage_model_fine_tunes_on_other_classes(site, cranepilot, tmp_path):
    order = Order(tmp_path / "new", "damage", steps=1, start=None, preset=None, seed=0, threads=1)
    assert list(train_networks([read_labelled(site, job="damage")], order)) == [("damage", order.out / "damage.onnx")]
    (row,) = cranepilot("evaluate", site, "--network", "damage", "--models", "new", "--split", "all", "--json").rows
    assert (row["boxes"], list(row["ap50"])) == (4, ["groove", "scratch"])
    assert Detector("damage", tmp_path / "new").labels == ("groove", "scratch")


def test_a_known_class_keeps_its_weights_among_new_ones():
    shipped = Detector("damage").network
    classes = ("bulge", "rust")
    network = build(shipped.preset.model_copy(update={"classes": classes})).eval()
    load_weights(network, shipped.path, classes, shipped.preset.classes)
    images = np.random.default_rng(0).normal(size=(1, 3, 448, 448)).astype(np.float32)
    backbone = session(dinov2.backbone_of(onnx.load(shipped.path), 448).SerializeToString(), threads=1)
    (tokens,) = backbone.run(None, {dinov2.IMAGES: images})
    for ours, theirs in zip(network(torch.tensor(images), torch.tensor(tokens)), shipped(images), strict=True):
        kept = ours.detach().numpy().reshape(3, 7, -1)[:, [0, 1, 2, 3, 4, 6]]
        assert np.allclose(kept, theirs.reshape(3, 8, -1)[:, [0, 1, 2, 3, 4, 7]], atol=0.01)
