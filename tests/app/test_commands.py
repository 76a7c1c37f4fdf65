import math
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from cranepilot.core.transforms import invert
from cranepilot.hal.cameras.frame import whole
from cranepilot.sim.synth.lockholes import true_holes
from cranepilot.vision.labels.folder import read_labelled


def named(files):
    return [f"{name}={path}" for name, path in files.items()]


def test_help_loads_nothing_heavy():
    code = (
        "import sys, cranepilot.app.cli.main; print(*{'numpy', 'cv2', 'pydantic', 'rich.console'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_demo_shows_its_progress_and_leaves_a_gif(cranepilot, tmp_path):
    done = cranepilot("demo", "--headless", "--seed", 2, "--json")
    (move,) = done.rows
    assert (done.returncode, move["outcome"]) == (0, "done")
    assert move["states"] == ["idle", "acquire", "align", "descend", "land", "lock", "done"]
    assert "descend  x" in done.stderr
    with Image.open(tmp_path / "landing-2.gif") as film:
        assert film.n_frames > 20


def test_locate_keeps_the_order_and_goes_on_past_bad_images(cranepilot, corner_views, tmp_path):
    frames, files = corner_views
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.jpg").write_text("not a picture")
    done = cranepilot("locate", "gone.png", "empty.png", files["front_left"], "text.jpg", "--overlay", "out", "--json")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 3)
    causes = [row.get("error", "").split(";")[0] for row in done.rows]
    assert causes == [
        "gone.png: No such file or directory",
        "empty.png: the file is empty",
        "",
        "text.jpg: not an image",
    ]
    truth = true_holes(frames["front_left"], whole(frames["front_left"]))[0]
    assert min(math.dist((hole["x_px"], hole["y_px"]), truth.centre_px) for hole in done.rows[2]["holes"]) < 1
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["front_left.png.overlay.jpg"]


def test_align_measures_the_offset(cranepilot, corner_views):
    frames, files = corner_views
    snapshot = frames["front_left"].snapshot
    truth = invert(snapshot.world_from_spreader) @ snapshot.containers[0].world_from_container
    (row,) = cranepilot("align", "--rig", "corners", "--size", 40, *named(files), "--json").rows
    assert row["valid"] and row["landable"]
    assert [row["x_mm"], row["y_mm"]] == pytest.approx(1000 * truth[:2, 3], abs=3)
    assert row["z_mm"] == pytest.approx(1000 * truth[2, 3], abs=15)
    assert row["yaw_deg"] == pytest.approx(math.degrees(math.atan2(truth[1, 0], truth[0, 0])), abs=0.02)


def test_align_says_no_to_crossed_cables(cranepilot, corner_views):
    files = corner_views[1]
    crossed = files | {"rear_left": files["rear_right"], "rear_right": files["rear_left"]}
    done = cranepilot("align", "--rig", "corners", "--size", 40, *named(crossed), "--json")
    assert (done.returncode, done.rows[0]["valid"]) == (1, False)
    assert "rear_left with rear_right" in done.rows[0]["reason"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("align --rig bad.toml --size 40 a=small.png", "bad.toml: camera #1"),
        ("align --rig corner --size 40 a=small.png", "no such rig"),
        ("align --rig corners --size 40 left=small.png", "front_left, front_right"),
        ("align --rig corners --size 40 front_left=small.png", "small.png: it is 64 × 48"),
        ("demo --rig bad.toml", "bad.toml: camera #1"),
        ("locate --models . small.png", "no detector.onnx or rim.onnx"),
        ("locate --models junk small.png", "detector.onnx: not an ONNX model"),
        ("train junk --out models", "junk: no labelled images"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(cranepilot, tmp_path, words, message):
    (tmp_path / "bad.toml").write_text("[[camera]]\nname = 'a'")
    (tmp_path / "junk").mkdir()
    (tmp_path / "junk" / "detector.onnx").write_text("junk")
    Image.new("RGB", (64, 48)).save(tmp_path / "small.png")
    done = cranepilot(*words.split())
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


def test_synth_writes_what_evaluate_reads(cranepilot, tmp_path):
    assert cranepilot("synth", "--out", "set", "--count", 40, "--seed", 99, "--jobs", 1).returncode == 0
    (row,) = cranepilot("evaluate", "set", "--split", "all", "--json").rows
    assert row["images"] == 40
    assert row["recall"] > 0.85
    assert row["within"]["U-Net"]["1"] > row["within"]["edge detection"]["1"]
    assert (tmp_path / "worst-cases.png").exists()


@pytest.mark.parametrize(("label_format", "label"), [("labelme", "a.json"), ("voc", "a.xml")])
def test_prelabel_writes_guesses_and_keeps_corrections(cranepilot, corner_views, tmp_path, label_format, label):
    frame = corner_views[0]["front_left"]
    shutil.copy(corner_views[1]["front_left"], tmp_path / "a.png")
    cranepilot("prelabel", ".", "--format", label_format)
    truth = true_holes(frame, whole(frame))[0]
    assert min(np.abs(hole.box_px - truth.box_px).max() for hole in read_labelled(tmp_path)[0].shapes) < 3
    (tmp_path / "corrected").mkdir()
    (tmp_path / label).rename(tmp_path / "corrected" / label)
    (row,) = cranepilot("prelabel", ".", "--format", label_format, "--json").rows
    assert row["kept"] == f"corrected/{label}"
    assert not (tmp_path / label).exists()
