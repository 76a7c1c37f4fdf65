from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cranepilot.core.errors import InputError
from cranepilot.core.transforms import rotation_zyx, transform
from cranepilot.vision.rig import BUILT_IN_RIGS, load_rig
from cranepilot.vision.rig_writer import write_rig

RIG = BUILT_IN_RIGS["diagonal"].read_text()
LENS = BUILT_IN_RIGS["diagonal"].with_name("corner-lens.yaml").read_text()


def saved(folder, rig=RIG, lens=LENS, **how):
    folder.mkdir(exist_ok=True)
    (folder / "corner-lens.yaml").write_text(lens, **how)
    (folder / "rig.toml").write_text(rig, **how)
    return folder / "rig.toml"


def test_mounts_slide_with_the_telescope_and_turn_as_the_quaternion_says():
    pose = load_rig("corners")["rear_left"].spreader_from_camera(40)
    assert pose[:3, 3] == pytest.approx([-11.985 / 2 - 0.4, 1.03, 0.35])
    assert pose[:3, :3] == pytest.approx(Rotation.from_quat([0.9848078, 0, 0.1736481, 0]).as_matrix())


def test_the_lens_agrees_with_opencv_and_with_its_own_inverse():
    lens = load_rig("corners")["front_left"].lens
    points = np.random.default_rng(0).uniform([-0.8, -0.45, 1], [0.8, 0.45, 1], (50, 3))
    expected = cv2.projectPoints(points, np.zeros(3), np.zeros(3), lens.matrix, lens.distortion)[0][:, 0]
    assert lens.project(points) == pytest.approx(expected)
    assert lens.rays(expected) == pytest.approx(points[:, :2], abs=1e-6)


def test_a_rig_saved_on_windows_is_the_same_rig(tmp_path):
    rig = load_rig(saved(tmp_path / "grúa 1", RIG.replace(" 0.0", " 0"), encoding="utf-8-sig", newline="\r\n"))
    for name, camera in load_rig("diagonal").items():
        assert np.array_equal(rig[name].mount_from_camera, camera.mount_from_camera)
        assert np.array_equal(rig[name].lens.matrix, camera.lens.matrix)


@pytest.mark.parametrize("out", ["grúa 1/rig.toml", "elsewhere/new.toml"])
def test_a_written_rig_keeps_its_comments_line_ends_and_lenses(tmp_path, out):
    text = RIG.replace("0.35]", "0.35]  # by tape", 1)
    source, out = saved(tmp_path / "grúa 1", text, encoding="utf-8-sig", newline="\r\n"), tmp_path / out
    before = load_rig(source)
    pose = before["front_left"].mount_from_camera @ transform([0.01, 0.02, -0.03], rotation_zyx(0.03, -0.02, 0.05))
    write_rig(
        {"front_left": replace(before["front_left"], mount_from_camera=pose, position_sigma_m=0.002)}, source, out
    )
    after, content = load_rig(out), out.read_bytes()
    assert after["front_left"].mount_from_camera == pytest.approx(pose, abs=1e-5)
    assert after["front_left"].position_sigma_m == 0.002
    assert np.array_equal(after["rear_right"].mount_from_camera, before["rear_right"].mount_from_camera)
    assert b"]  # by tape\r\n" in content
    assert content.count(b"\n") == content.count(b"\r\n")


@pytest.mark.parametrize(
    ("rig", "lens", "message"),
    [
        ("", LENS, "rig.toml: camera: missing"),
        ("[[camera", LENS, "rig.toml: not valid TOML"),
        (RIG.replace("position_m", "postion_m", 1), LENS, "camera #1 postion_m: unknown key"),
        (RIG.replace("1.03", "1030"), LENS, "position_m: more than 10 m"),
        (RIG.replace("0.35", "nan"), LENS, "position_m #3"),
        (RIG.replace("0.9848078", "0.5"), LENS, "rotation_xyzw: .* unit quaternion"),
        (RIG.replace('"rear"', '"back"'), LENS, "camera #2 mount"),
        (RIG.replace("rear_right", "front_left"), LENS, "two cameras are named"),
        (RIG.replace("corner-lens", "other"), LENS, "other.yaml: No such file"),
        (RIG, "", "corner-lens.yaml"),
        (RIG, LENS.replace("[800", "[0"), "corner-lens.yaml: camera_matrix"),
        (RIG, LENS.replace("plumb_bob", "mystery"), "distortion_model"),
    ],
)
def test_a_bad_rig_names_the_file_and_the_field(tmp_path, rig, lens, message):
    with pytest.raises(InputError, match=message):
        load_rig(saved(tmp_path, rig, lens))
