import json

import cv2
import numpy as np
import pytest

from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.frame import whole
from cranepilot.vision.detector import Detector, Found
from cranepilot.vision.inspection.damage import DamageFinder, tiles
from cranepilot.vision.labels.folder import read_labelled
from cranepilot.vision.metrics import score_boxes
from cranepilot.vision.runtime import SHIPPED_MODELS


@pytest.fixture(scope="module")
def finder():
    return DamageFinder()


@pytest.mark.parametrize("size_px", [(1, 1), (640, 640), (800, 600), (1280, 720), (3000, 4000), (9000, 300)])
def test_tiles_hold_every_small_thing_whole_at_a_fine_scale(size_px):
    windows = np.array(list(tiles(*size_px)))
    assert (windows >= 0).all() and (windows[:, 2:] <= size_px).all()
    assert (len(windows) == 1) == (max(size_px) <= 800)
    fine = windows[(windows[:, 2:] - windows[:, :2]).max(axis=1) <= 800]
    for low in np.random.default_rng(0).uniform(0, 1, (200, 2)) * np.maximum(np.subtract(size_px, 110), 0):
        assert ((fine[:, :2] <= low) & (np.minimum(low + 110, size_px) <= fine[:, 2:])).all(axis=1).any()


@pytest.fixture
def patch_finder(finder, monkeypatch):
    def bright_patches(_, image, min_score):
        """Sees, as a network does, only what is large enough in its window."""
        _, _, patches, _ = cv2.connectedComponentsWithStats(image[..., 0].copy())
        boxes = [np.array([x, y, x + w, y + h]) - 0.5 for x, y, w, h, _ in patches[1:] if w > image.shape[1] / 60]
        return [Found("dent", box, 0.9) for box in boxes]

    monkeypatch.setattr(Detector, "find", bright_patches)
    return finder


def test_a_large_picture_gives_a_speck_and_a_wide_dent_once_each(patch_finder):
    image = np.zeros((2000, 3000, 3), np.uint8)
    image[200:1300, 300:2100] = image[1500:1515, 2500:2515] = image[1990:, :40] = 255
    boxes_px = sorted((found.box_px + 0.5).tolist() for found in patch_finder.find(image))
    assert boxes_px == [[0, 1990, 40, 2000], [300, 200, 2100, 1300], [2500, 1500, 2515, 1515]]


def test_a_dent_that_every_tile_of_a_long_strip_cuts_is_still_found(patch_finder):
    image = np.zeros((800, 2880, 3), np.uint8)
    image[300:500, 1100:1800] = 255
    (found,) = patch_finder.find(image)
    assert found.box_px[0] < 1400 < found.box_px[2]


def test_an_endless_strip_is_refused(finder):
    with pytest.raises(InputError, match="longer than 50000 px"):
        finder.find(np.zeros((1, 60_000, 3), np.uint8))


def test_a_folder_without_models_and_a_model_for_another_job_are_refused(tmp_path):
    with pytest.raises(InputError, match="no model in it"):
        DamageFinder(tmp_path)
    (tmp_path / "damage.onnx").write_bytes((SHIPPED_MODELS / "detector.onnx").read_bytes())
    with pytest.raises(InputError, match="a detector model, not a damage model"):
        DamageFinder(tmp_path)


def test_a_rendered_roof_and_its_lockholes_are_not_damage(finder, corner_views):
    frames, _ = corner_views
    for name in ("front_left", "rear_right"):
        assert finder.find(frames[name].read(whole(frames[name]))) == []


def test_a_real_lockhole_is_not_a_hole(finder, real_data):
    rows = map(json.loads, (real_data / "roofs/truth.jsonl").read_text().splitlines())
    for row in (row for row in rows if row["split"] == "val"):
        holes = [
            found for found in finder.find(read_image(real_data / "roofs" / row["image"])) if found.label == "hole"
        ]
        for found in holes:
            assert not ((found.box_px[:2] < row["holes_px"]) & (row["holes_px"] < found.box_px[2:])).all(axis=1).any()


def test_real_damage_is_found(finder, real_data):
    images = [image for image in read_labelled(real_data / "damage", job="damage") if image.split == "val"][::12]
    scores = score_boxes([(image.shapes, finder.find(read_image(image.path), 0.01)) for image in images], 0.25)
    assert scores.ap50["dent"] > 0.15


def test_the_shipped_models_stay_under_40_mb():
    assert sum(path.stat().st_size for path in SHIPPED_MODELS.glob("*.onnx")) < 40e6
