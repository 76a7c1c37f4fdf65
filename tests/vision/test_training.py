import math
import shutil

import numpy as np
import pytest
import torch

from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.sim.synth.lockholes import TILE_PX, write_sample
from cranepilot.vision.boxes import centre_of
from cranepilot.vision.labels.folder import read_labelled
from cranepilot.vision.labels.formats import write_voc
from cranepilot.vision.lockholes.detect import detect
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.presets import LOCKHOLE_JOBS, PRESETS
from cranepilot.vision.training import train as training
from cranepilot.vision.training.anchors import fit_anchors
from cranepilot.vision.training.export import build, export, load_weights


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    for index in range(150):
        write_sample(folder, 7, index, None)
    return read_labelled(folder)


def test_a_tiny_detector_learns_from_a_voc_folder_and_finds_a_hole(rendered, cranepilot, tmp_path):
    (tmp_path / "voc").mkdir()
    for image in rendered:
        write_voc(tmp_path / "voc" / image.path.name, (TILE_PX, TILE_PX), image.shapes, "rendered")
        shutil.copy(image.path, tmp_path / "voc")
    done = cranepilot("train", "voc", "--preset", "tiny", "--steps", 500, "--threads", 1, "--out", "models", "--json")
    assert [row["network"] for row in done.rows] == ["detector"]
    assert "105 train, 30 val, 15 test" in done.stderr

    unseen = [image for image in read_labelled(tmp_path / "voc") if image.split != "train" and len(image.shapes) == 1]
    detector = Networks(tmp_path / "models").detector
    best = [detect(detector, StillFrame(read_image(image.path)))[:1] for image in unseen]
    hits = [
        image
        for image, found in zip(unseen, best, strict=True)
        if found and math.dist(centre_of(found[0].box_px), image.shapes[0].centre_px) < 8
    ]
    assert len(hits) > len(unseen) / 3
    rows = cranepilot("locate", "--models", "models", *(image.path for image in hits), "--json").rows
    errors_px = [
        math.dist((row["holes"][0]["x_px"], row["holes"][0]["y_px"]), image.shapes[0].centre_px)
        for image, row in zip(hits, rows, strict=True)
        if row["holes"]
    ]
    assert np.median(errors_px) < 1.5


@pytest.mark.parametrize("job", LOCKHOLE_JOBS)
def test_shipped_weights_come_back_from_onnx_for_fine_tuning(networks, job):
    shipped = getattr(networks, job)
    network = build(shipped.preset).eval()
    load_weights(network, shipped.path)
    images = torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    for ours, theirs in zip(network(images), shipped(images.numpy()), strict=True):
        assert ours.detach().numpy() == pytest.approx(theirs, abs=2e-3)


def test_an_exported_detector_takes_any_size(networks, tmp_path):
    shipped = networks.detector
    network = build(shipped.preset)
    load_weights(network, shipped.path)
    export(network, shipped.preset, tmp_path / "detector.onnx")
    images = np.random.default_rng(0).normal(size=(1, 3, 144, 48)).astype(np.float32)
    for ours, theirs in zip(Networks(tmp_path).detector(images), shipped(images), strict=True):
        assert ours == pytest.approx(theirs, abs=2e-3)


def test_a_stopped_run_resumes_to_the_same_model(rendered, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_EVERY_S", 0)
    run, steps = training.Run(PRESETS["tiny"]["rim"], 6, None, threads=1), []

    def stop_at_three(step, _):
        if step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.train(run, [rendered], tmp_path / "resumed.onnx", stop_at_three)
    with pytest.raises(InputError, match="other data or options"):
        training.train(run, [rendered[1:]], tmp_path / "resumed.onnx", stop_at_three)
    training.train(run, [rendered], tmp_path / "resumed.onnx", lambda step, _: steps.append(step))
    training.train(run, [rendered], tmp_path / "whole.onnx", lambda *_: None)
    assert steps == [4, 5, 6]
    assert (tmp_path / "resumed.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    checkpoint = training.checkpoint_of(tmp_path / "whole.onnx")
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"whole\.checkpoint: it is damaged"):
        training.train(run, [rendered], tmp_path / "whole.onnx", stop_at_three)


@pytest.mark.parametrize(
    ("job", "side_px", "millions", "grids"), [("detector", 416, 5.9, [26, 13]), ("rim", 256, 29.0, [256, 2])]
)
def test_the_papers_networks_have_their_published_size(job, side_px, millions, grids):
    with torch.device("meta"):
        network = build(PRESETS["paper"][job]).eval()
        assert [output.shape[-1] for output in network(torch.zeros(1, 3, side_px, side_px))] == grids
    assert sum(weight.numel() for weight in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.1)


@pytest.mark.parametrize("method", ["k-means", "k-means++"])
def test_anchors_settle_on_the_clusters(method):
    clusters = np.array([[8, 16], [30, 15], [60, 60]])
    sizes_px = np.repeat(clusters, 50, axis=0) * np.random.default_rng(0).uniform(0.95, 1.05, (150, 2))
    assert np.array(fit_anchors(sizes_px, 3, method)) == pytest.approx(clusters, rel=0.03)


def test_fine_tuning_on_boxes_keeps_the_sense_of_direction_and_the_other_network(
    rendered, cranepilot, networks, tmp_path
):
    for image in rendered[:10]:
        write_voc(tmp_path / "site" / image.path.name, (TILE_PX, TILE_PX), image.shapes, "rendered")
        shutil.copy(image.path, tmp_path / "site")
    (tmp_path / "old").mkdir()
    shutil.copy(networks.rim.path, tmp_path / "old")
    assert cranepilot("train", "site", "--start", "old", "--steps", 4, "--threads", 1, "--out", "new").returncode == 0
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["detector.onnx", "rendered", "rim.onnx"]
    assert Networks(tmp_path / "new").detector.preset.knows_inboard
