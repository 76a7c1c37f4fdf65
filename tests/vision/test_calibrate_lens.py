from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from cranepilot.core.container import hole_centres_m
from cranepilot.core.errors import InputError
from cranepilot.core.transforms import apply, invert, rotation_zyx, transform
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.synth.boards import BoardStudio
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.calibration.board import parse_board
from cranepilot.vision.calibration.corners import BoardView, find_view, likelier_size
from cranepilot.vision.calibration.lens import Undetermined, fit_lens
from cranepilot.vision.calibration.stereo import fit_stereo, pair_names
from cranepilot.vision.lens import Lens
from cranepilot.vision.lens_file import read_lens, write_lens
from cranepilot.vision.lockholes.align import align_frames
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.rig import load_rig

BOARD = parse_board("9x6", 25)
PLAIN = load_rig("corners")["front_left"].lens
RATIONAL = replace(PLAIN, distortion=np.array([0.9, 0.06, 0.0004, 0.0002, 0, 1.27, 0.3, 0.005]))
FISHEYE = Lens(
    (1280, 720), np.array([[600.0, 0, 650], [0, 601, 355], [0, 0, 1]]), np.array([-0.03, 0.004, *[0] * 6]), True
)


def photographed(board, lens, count):
    studio = BoardStudio(board, lens)
    return {
        f"{n}.png": find_view(board, studio.photograph(pose)) for n, pose in enumerate(islice(studio.poses(), count))
    }


def projected(board, lens, poses, noise_px=0.1, name=""):
    """Views without pictures."""
    noise = np.random.default_rng(len(name)).normal(0, noise_px, (len(poses), len(board.points_m), 2))
    corners_px = [lens.project(apply(pose, board.points_m)) for pose in poses] + noise
    return {f"{name}{n}": BoardView(lens.size_px, one_px, 2.0) for n, one_px in enumerate(corners_px)}


def poses_of(count, board=BOARD, lens=PLAIN, **how):
    return list(islice(BoardStudio(board, lens).poses(**how), count))


@pytest.mark.parametrize(("model", "truth"), [("plumb-bob", PLAIN), ("rational", RATIONAL), ("fisheye", FISHEYE)])
def test_each_model_goes_from_photographs_through_its_file_to_an_offset(tmp_path, networks, model, truth):
    fit = fit_lens(BOARD, photographed(BOARD, truth, 14), "rational" if model == "rational" else "auto", {})
    assert (fit.model, fit.rms_px < 0.15, len(fit.views) >= 12) == (model, True, True)
    assert fit.lens.matrix == pytest.approx(truth.matrix, abs=1.5)
    write_lens(tmp_path / "lens.yaml", fit.lens, "")

    rig, snapshot, studio = (
        load_rig("diagonal"),
        draw_snapshot(np.random.default_rng(5), 40, 0.8),
        Studio(5, "overcast"),
    )
    frames = [studio.frame(replace(camera, lens=truth), snapshot, 0) for camera in rig.values()]
    measured = {name: replace(camera, lens=read_lens(tmp_path / "lens.yaml")) for name, camera in rig.items()}
    target = align_frames(HoleGeometry(measured, 40), networks, frames)
    holes_m = apply(
        invert(snapshot.world_from_spreader) @ snapshot.containers[0].world_from_container, hole_centres_m(40)
    )
    assert target.fit.pose[:2] == pytest.approx(holes_m.mean(axis=0)[:2], abs=0.004)  # a pixel of cx is 1.5 mm


def test_a_charuco_board_counts_even_when_partly_hidden():
    board = parse_board("9x6", 25, "DICT_5X5_100")
    studio, found = BoardStudio(board, PLAIN), {}
    for number, pose in enumerate(islice(studio.poses(), 10)):
        picture = studio.photograph(pose)
        picture[:, 560:680] = 90
        found[str(number)] = find_view(board, picture)
    fit = fit_lens(board, found, "plumb-bob", {})
    assert sum(len(view.seen_px) < 54 for view in fit.views.values()) >= 5
    assert fit.lens.matrix == pytest.approx(PLAIN.matrix, abs=2.5)


def test_an_old_charuco_pattern_is_found_and_a_miscounted_board_is_named():
    board = parse_board("6x5", 25, "4x4_50")
    view = find_view(board, np.pad(board.charuco(legacy=True).generateImage((560, 480)), 40, constant_values=255))
    assert view.corners_px[[0, -1]] == pytest.approx(np.array([[119.5, 119.5], [519.5, 439.5]]), abs=0.1)
    assert likelier_size(parse_board("7x6", 25, "4x4_50"), board.picture(60)) == "6x5"
    assert likelier_size(parse_board("10x7", 25), BOARD.picture(40)) == "9x6"


def test_views_with_wrong_corners_or_another_lens_are_left_out():
    found = projected(BOARD, PLAIN, poses_of(16))
    found["0"].corners_px[7] += 3
    found["1"].corners_px[:18] = found["1"].corners_px[:18][::-1].copy()
    found["2"].corners_px[:] = np.random.default_rng(0).permutation(found["2"].corners_px)
    found["3"] = projected(BOARD, replace(FISHEYE, matrix=PLAIN.matrix), poses_of(4))["3"]
    found["turned"] = replace(found["4"], corners_px=found["4"].corners_px[::-1] + 0.5)
    fit = fit_lens(BOARD, found, "auto", skipped := {})
    assert {name: reason[:11] for name, reason in skipped.items()} == {
        **dict.fromkeys("0123", "misdetected"),
        "turned": "the same vi",
    }
    assert fit.lens.focal_px == pytest.approx(800, rel=0.002)


@pytest.mark.parametrize(
    ("poses", "noise_px", "words"),
    [
        (poses_of(4), 0.1, "only 4 of 4 views"),
        (poses_of(1) * 12, 0.1, "only 1 of 12 views"),
        (poses_of(15, most_tilt_rad=0.02), 0.2, "tilted 30° to 45°"),
        ([transform(pose[:3, 3], rotation_zyx(0, 0.3)) for pose in poses_of(15)], 0.2, "faces much the same way"),
        ([transform((0, 0, 0.7), pose[:3, :3]) for pose in poses_of(15)], 0.1, "covered only"),
        (poses_of(15), 1.5, "fit badly"),
    ],
)
def test_views_that_leave_the_lens_open_are_refused(poses, noise_px, words):
    with pytest.raises(Undetermined, match=words):
        fit_lens(BOARD, projected(BOARD, PLAIN, poses, noise_px), "auto", {})


@pytest.mark.parametrize(("size", "lens"), [("8x6", PLAIN), ("7x7", FISHEYE)])
def test_stereo_copes_with_turned_boards_stray_views_and_a_board_that_moved(size, lens):
    board, right_from_left = parse_board(size, 25), transform((-0.06, 0.002, 0.001), rotation_zyx(0.01, 0.05, -0.02))
    poses = poses_of(14, board, lens)
    left = projected(board, lens, poses, name="left")
    poses[5] = transform((0.002, 0, 0)) @ poses[5]
    right = projected(board, lens, [right_from_left @ pose for pose in poses], name="right")
    for number in range(9):
        view = right[f"right{number}"]
        view.corners_px[:] = view.corners_px[board.orders[-1 - number % 2]]
    del left["left0"], right["right13"]
    right["right7"], right["right8"] = right["right8"], right["right7"]
    fits = [fit_lens(board, found, "auto", {}) for found in (left, right)]
    fit = fit_stereo(board, *fits, pair_names([*left], [*right]), skipped := {})
    assert skipped.keys() == {"right0", "left13", *(f"{side}{n}" for side in ("left", "right") for n in (5, 7, 8))}
    assert fit.right_from_left[:3, 3] == pytest.approx(right_from_left[:3, 3], abs=5e-4)
    assert fit.right_from_left[:3, :3] == pytest.approx(right_from_left[:3, :3], abs=3e-3)
    with pytest.raises(Undetermined, match="pairs agree"):
        fit_stereo(board, *fits, [(f"left{n}", f"right{n + 2}") for n in range(1, 11)], {})


@pytest.mark.parametrize(
    ("left", "right"),
    [("L/Left-{:02}.PNG", "R/right-{}.jpg"), ("a/cam0_{}.png", "b/cam1_{}.png"), ("a/{}_cam0.png", "b/{}_cam1.png")],
)
def test_files_pair_by_their_numbers(left, right):
    pairs = pair_names([left.format(n) for n in (1, 2, 3, 4, 10)], [right.format(n) for n in (10, 2, 3, 4, 5)])
    assert pairs == [(left.format(n), right.format(n)) for n in (2, 3, 4, 10)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("9", 25), "--board"),
        (("9x6", 0.025), "millimetres"),
        (("9x6", float("nan")), "millimetres"),
        (("9x6", 25, "9x9"), "no such dictionary"),
        (("12x9", 25, "4x4_50"), "too few markers"),
        (("9x6", 25, "4x4_50", 30), "--marker-mm"),
    ],
)
def test_an_impossible_board_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        parse_board(*words)


def test_a_shaken_picture_is_blurred_though_its_board_is_found():
    studio = BoardStudio(BOARD, PLAIN)
    picture = studio.photograph(poses_of(1)[0])
    assert find_view(BOARD, picture).edge_px < 4 < 8 < find_view(BOARD, cv2.blur(picture, (11, 1))).edge_px


@pytest.mark.parametrize("bow_m", [(0.001, 0, 0), (0.002, -0.001, 0.001)])
def test_a_bowed_board_gives_the_right_lenses_and_baseline(bow_m):
    bowed, poses = replace(BOARD, bow_m=bow_m), poses_of(14)
    sides = [
        projected(bowed, PLAIN, [transform((x_m, 0, 0)) @ pose for pose in poses], name=name)
        for name, x_m in (("left", 0), ("right", -0.03))
    ]
    left, right = (fit_lens(BOARD, found, "auto", {}) for found in sides)
    pair = fit_stereo(BOARD, left, right, pair_names(*map(list, sides)), {})
    assert [lens.focal_px for lens in (left.lens, *pair.lenses)] == pytest.approx([800] * 3, rel=0.003)
    assert pair.baseline_m == pytest.approx(0.03, rel=0.003)
