"""The shipped networks on pictures that they never trained on and that our renderer did not make."""

import json

import numpy as np
import pytest

from cranepilot.app.pictures import read_frames
from cranepilot.vision.evaluate import evaluate_image, summarise
from cranepilot.vision.labels.folder import read_labelled
from cranepilot.vision.lockholes.align import align_frames
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.rig import load_rig


def scores(networks, folder):
    images = (image for image in read_labelled(folder) if image.split == "val")
    return summarise(case for image in images for case in evaluate_image(networks, image))


@pytest.fixture(scope="module")
def apertures_within_3_px(networks, real_data):
    return scores(networks, real_data / "apertures").within["U-Net"][3]


def test_centres_of_real_apertures_beat_the_published_share(apertures_within_3_px):
    assert apertures_within_3_px >= 0.955


@pytest.mark.xfail(strict=True, reason="the shipped U-Net is short of this aim: see docs/figures.md")
def test_centres_of_real_apertures_halve_the_published_misses(apertures_within_3_px):
    assert apertures_within_3_px >= 0.97


def test_lockholes_in_real_roof_photographs(networks, real_data):
    found = scores(networks, real_data / "roofs")
    assert min(found.recall, found.precision) >= 0.97


@pytest.mark.parametrize(
    ("rig", "slack"), [("corners", 1.0), ("diagonal", 1.5), ("end-stereo", 1.5), ("end-mono", 2.0)]
)
def test_offsets_in_path_traced_views(networks, real_data, rig, slack):
    folder, cameras, good = real_data / "poses", load_rig(rig), []
    watched = slice(2) if rig.startswith("end") else slice(4)
    for row in map(json.loads, (folder / "truth.jsonl").read_text().splitlines()):
        if set(cameras) <= set(row["images"]):
            geometry = HoleGeometry(cameras, row["size_ft"])
            target = align_frames(
                geometry, networks, read_frames(cameras, {n: folder / row["images"][n] for n in cameras})
            )
            if isinstance(target, str):
                good.append(False)
                continue
            truth = np.array([row["x_mm"] / 1000, row["y_mm"] / 1000, 0, np.radians(row["yaw_deg"])])
            found, true = (geometry.holes_m(np.pad(pose[:4], (0, 5))) for pose in (target.fit.pose, truth))
            errors_mm = 1000 * np.linalg.norm((found - true)[:, :2], axis=1)
            assert errors_mm.max() <= max(25, 4000 * target.fit.sigma_m)
            good.append(errors_mm[watched].max() <= slack * max(3, -row["z_mm"] / 500))
    assert np.mean(good) >= 0.9
