"""`calibrate lens` and `stereo`, on real photographs beside OpenCV's own result."""

import itertools
import shutil
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from cranepilot.app.calibration import live
from cranepilot.app.calibration.saving import check_lens_out, check_stereo_out, save_stereo
from cranepilot.app.starter import write_starter
from cranepilot.core.errors import InputError
from cranepilot.core.transforms import invert, transform
from cranepilot.hal.cameras.files import read_image
from cranepilot.sim.synth.boards import BoardStudio
from cranepilot.vision.calibration.board import parse_board
from cranepilot.vision.calibration.lens import Undetermined
from cranepilot.vision.calibration.stereo import StereoFit, pair_names
from cranepilot.vision.lens import Lens
from cranepilot.vision.lens_file import read_lens
from cranepilot.vision.rig import load_rig

BOARD = ("--board", "9x6", "--square-mm", 25)
BAD = {
    "21": (lambda grey: cv2.GaussianBlur(grey, (0, 0), 3), "blurred"),
    "22": (lambda grey: cv2.blur(grey, (9, 1)), "blurred"),
    "23": (lambda grey: np.roll(grey, 260, axis=1), "no whole board"),
    "24": (lambda grey: np.vstack([grey[:240], np.roll(grey[240:], 3, axis=1)]), "misdetected"),
    "25": (lambda grey: grey, "the same view as"),
    "26": (lambda grey: cv2.resize(grey, (800, 600)), "800 × 600"),
}


@pytest.fixture(scope="module")
def by_opencv(real_data):
    """As its tutorial does it: the focal lengths, and the baseline in mm."""
    corners, stop = [], (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.001)
    for path in sorted((real_data / "chessboards").glob("*.jpg")):
        grey = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        corners.append(cv2.cornerSubPix(grey, cv2.findChessboardCorners(grey, (9, 6))[1], (11, 11), (-1, -1), stop))
    points, sides = [parse_board("9x6", 25).points_m.astype(np.float32)] * 13, (corners[:13], corners[13:])
    left, right = (cv2.calibrateCamera(points, side, (640, 480), None, None)[1:3] for side in sides)
    shift_m = cv2.stereoCalibrate(points, *sides, *left, *right, (640, 480))[6]
    return left[0][0, 0], right[0][0, 0], 1000 * np.linalg.norm(shift_m)


@pytest.fixture
def folders(real_data, tmp_path):
    """Each camera's photographs, with spoilt ones among them."""
    for side in ("left", "right"):
        (folder := tmp_path / f"cámara {side}").mkdir()
        paths = sorted((real_data / "chessboards").glob(f"{side}*"))
        for path in paths:
            shutil.copy(path, folder)
        for path, (number, (spoil, _)) in zip(paths[2:], BAD.items(), strict=False):
            cv2.imwrite(folder / f"{side}{number}.png", spoil(cv2.imread(path, cv2.IMREAD_GRAYSCALE)))
    return tmp_path / "cámara left", tmp_path / "cámara right"


def test_a_lens_matches_opencv_and_each_bad_view_is_named(cranepilot, tmp_path, folders, by_opencv):
    (folders[0] / "left27.jpg").write_text("not a picture")
    (tmp_path / "lente ñ.yaml").write_text("the old lens")
    done = cranepilot("calibrate", "lens", *BOARD, "--out", "lente ñ.yaml", folders[0], "--json")
    unreadable, row = done.rows
    assert (done.returncode, "not an image" in unreadable["error"]) == (2, True)
    assert (row["used"], row["skipped"], row["rms_px"] < 0.25) == (13, 7, True)
    assert row["fx"] == pytest.approx(by_opencv[0], rel=0.01)
    assert read_lens(tmp_path / "lente ñ.yaml").matrix[0, 0] == pytest.approx(row["fx"], abs=0.01)
    for view, (_, words) in zip(row["skipped_views"], BAD.values(), strict=False):
        assert words in view["reason"], view
    assert 0.4 < row["coverage"] < 0.5
    assert "top left" in row["thin"]
    assert [(tmp_path / name).read_text() for name in row["old_files"]] == ["the old lens"]


def test_a_pair_matches_opencv_and_goes_into_a_rig(cranepilot, tmp_path, folders, by_opencv):
    write_starter(tmp_path, "stereo", "can")
    before, pair = load_rig(tmp_path / "rig.toml"), ("rear_outer", "rear_inner")
    (folders[1] / "right01.jpg").unlink()
    sides = ("--left", folders[0], "--right", folders[1], "--names", *pair)
    (row,) = cranepilot("calibrate", "stereo", *BOARD, "--out", "rig.toml", *sides, "--json").rows
    assert (row["pairs"], row["rms_px"] < 0.25) == (12, True)
    assert row["baseline_mm"] == pytest.approx(by_opencv[2], rel=0.01)
    rig = load_rig(tmp_path / "rig.toml")
    assert rig[pair[0]].lens.focal_px == pytest.approx(by_opencv[0], rel=0.01)
    right_m = (invert(rig[pair[0]].mount_from_camera) @ rig[pair[1]].mount_from_camera)[:3, 3]
    assert right_m == pytest.approx([row["baseline_mm"] / 1000, 0, 0], abs=0.002)
    assert all(np.array_equal(rig[name].mount_from_camera, before[name].mount_from_camera) for name in list(rig)[:3])
    old_rig = load_rig(tmp_path / row["old_files"][0])
    assert np.array_equal(old_rig[pair[1]].mount_from_camera, before[pair[1]].mount_from_camera)


def test_an_exchanged_pair_is_refused(tmp_path):
    files = write_starter(tmp_path, "end-stereo", "can")
    left, right = load_rig(rig_file := tmp_path / "rig.toml").values()
    fit = StereoFit((left.lens, right.lens), invert(right.mount_from_camera) @ left.mount_from_camera, 9, 0.2)
    with pytest.raises(Undetermined, match="exchange --left and --right"):
        save_stereo(replace(fit, right_from_left=invert(fit.right_from_left)), rig_file, ("left", "right"))
    assert set(tmp_path.iterdir()) == set(files)
    save_stereo(fit, rig_file, ("left", "right"))
    assert load_rig(rig_file)["right"].mount_from_camera == pytest.approx(right.mount_from_camera, abs=1e-5)


def test_too_few_views_leave_the_old_lens_alone(cranepilot, tmp_path):
    cranepilot("calibrate", "board", *BOARD, "--out", "board.png")
    (tmp_path / "lens.yaml").write_text("old")
    done = cranepilot("calibrate", "lens", *BOARD, "--out", "lens.yaml", "board.png", "--json")
    assert (done.returncode, "only 1 of 1 views" in done.rows[0]["reason"]) == (1, True)
    assert (tmp_path / "lens.yaml").read_text() == "old"


def test_no_file_of_another_kind_is_replaced(tmp_path):
    settings, rig, *_ = write_starter(tmp_path, "corners", "can")
    with pytest.raises(InputError, match="no lens file"):
        check_lens_out(settings)
    with pytest.raises(InputError, match="should be a rig"):
        check_stereo_out(settings, ("left", "right"))
    with pytest.raises(InputError, match="--names"):
        check_stereo_out(rig, ("left", "right"))


def test_live_views_are_taken_once_in_each_place_where_both_cameras_see_the_board_still(tmp_path, monkeypatch):
    board, lens = (
        parse_board("9x6", 25),
        Lens((640, 360), np.array([[430.0, 0, 320], [0, 430, 180], [0, 0, 1]]), np.zeros(8)),
    )
    studio, clock = BoardStudio(board, lens), itertools.count(0, 0.1)
    a, b, c, d = (
        [studio.photograph(pose), studio.photograph(transform((-0.01, 0, 0)) @ pose)]
        for pose in itertools.islice(studio.poses(), 4)
    )
    half_seen = [d[0], np.zeros_like(d[1])]
    moments = iter([a] * 5 + [b] + [half_seen] * 4 + [a] * 4 + [c] * 4 + ["the recording has ended"])
    monkeypatch.setattr(live, "_next_greys", lambda _: next(moments))
    monkeypatch.setattr(live, "open_reader", lambda *_: nullcontext())
    monkeypatch.setattr(live, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    left, right = live.capture(
        board, [live.feed_of("a", None), live.feed_of("b", None)], 9, 60, tmp_path / "kept", print
    )
    assert pair_names([*left], [*right]) == [("left/001", "right/001"), ("left/002", "right/002")]
    assert np.array_equal(read_image(tmp_path / "kept" / "right" / "002.png", grey=True), c[1])
    with pytest.raises(InputError, match="in use"):
        live.capture(board, [], 9, 60, tmp_path / "kept", print)
