import cv2
import numpy as np
import pytest

from cranepilot.core.errors import InputError
from cranepilot.vision.lens import Lens
from cranepilot.vision.lens_file import read_lens, write_lens


def lens_of(focal_px, *distortion, fisheye=False):
    matrix = np.array([[focal_px, 0, 650.5], [0, focal_px + 2, 355], [0, 0, 1]])
    return Lens((1280, 720), matrix, np.pad(distortion, (0, 8 - len(distortion))), fisheye)


LENSES = {
    "plumb_bob": lens_of(800, -0.36, 0.16, 0.001, -0.0005, -0.03),
    "rational_polynomial": lens_of(760, 0.9, 0.06, 0.0004, 0.0002, 0.0, 1.27, 0.3, 0.005),
    "equidistant": lens_of(600, -0.03, 0.004, -0.001, 0.0002, fisheye=True),
}
COUNTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}


def is_same(one, other):
    numbers = [np.append(lens.matrix, lens.distortion) for lens in (one, other)]
    return (one.size_px, one.fisheye) == (other.size_px, other.fisheye) and np.allclose(*numbers, rtol=1e-9)


@pytest.mark.parametrize("model", LENSES)
def test_each_model_agrees_with_opencv_and_inverts_to_the_edges(model):
    lens = LENSES[model]
    pixels = np.stack(np.meshgrid(np.linspace(40, 1240, 21), np.linspace(10, 710, 11)), axis=-1).reshape(-1, 2)
    points = np.column_stack([lens.rays(pixels), np.ones(len(pixels))])[:, None]
    project = cv2.fisheye.projectPoints if lens.fisheye else cv2.projectPoints
    by_opencv = project(points, np.zeros(3), np.zeros(3), lens.matrix, lens.distortion[: COUNTS[model]])[0]
    assert by_opencv.reshape(-1, 2) == pytest.approx(pixels, abs=0.005)
    assert lens.pixel(*lens.ray((100, 50))) == pytest.approx((100, 50), abs=0.005)


@pytest.mark.parametrize("lens", [lens_of(800, -0.35), lens_of(300, 0.0, fisheye=True)])
def test_rays_that_a_model_cannot_reach_are_not_shown(lens):
    rays = np.array([[0.3, 0], [1.6 if lens.folds else 9, 0]])
    assert np.all((lens.pixels(rays) > 0) & (lens.pixels(rays) < lens.size_px))
    assert lens.shows(rays, lens.pixels(rays)).tolist() == [True, False]


@pytest.mark.parametrize("model", LENSES)
def test_a_written_lens_reads_back_also_after_notepad(tmp_path, model):
    write_lens(path := tmp_path / "cámara 1.yaml", LENSES[model], "A remark")
    assert f"distortion_model: {model}" in path.read_text()
    assert is_same(read_lens(path), LENSES[model])
    path.write_text(path.read_text().replace(".0,", ","), "utf-8-sig", newline="\r\n")
    assert is_same(read_lens(path), LENSES[model])


def saved_by_opencv(path, **keys):
    storage = cv2.FileStorage(path.name, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for key, value in keys.items():
        storage.write(key, value)
    path.write_text(storage.releaseAndGetString(), "utf-8-sig", newline="\r\n")
    return path


@pytest.mark.parametrize(("model", "suffix"), list(zip(LENSES, [".yml", ".xml", ".json"], strict=True)))
def test_opencvs_own_files_are_read(tmp_path, model, suffix):
    lens = LENSES[model]
    keys = {"image_width": 1280, "image_height": 720, "fisheye_model": int(lens.fisheye), "camera_matrix": lens.matrix}
    distortion = np.pad(lens.distortion, (0, 6)) if COUNTS[model] == 8 else lens.distortion[: COUNTS[model], None]
    assert is_same(
        read_lens(saved_by_opencv(tmp_path / f"a{suffix}", **keys, distortion_coefficients=distortion)), lens
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"D": np.ones((1, 4))}, "distortion_model: missing"),
        ({"D": np.ones((1, 12))}, "prism or tilt"),
        ({"K": np.array([[4.2, 0, 640], [0, 4.2, 360], [0, 0, 1]])}, "give it in pixels"),
        ({"K": np.array([[800.0, 9, 640], [0, 800, 360], [0, 0, 1]])}, "skew"),
        ({"image_width": 640}, "outside the picture"),
        ({"K": "none"}, "OpenCV cannot read it"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, change, words):
    keys = {"image_width": 1280, "image_height": 720, "K": LENSES["plumb_bob"].matrix, "D": np.zeros((1, 5))}
    with pytest.raises(InputError, match=words):
        read_lens(saved_by_opencv(tmp_path / "a.yml", **keys | change))


def test_quoted_numbers_in_an_opencv_file_are_numbers(tmp_path):
    text = '%YAML:1.0\nimage_size: ["1280", 720]\nK: [800, 0, 640, 0, 800, 360, 0, 0, 1]\nD: ["-0.1", 0, 0, 0, 0]\n'
    (tmp_path / "a.yml").write_text(text)
    lens = read_lens(tmp_path / "a.yml")
    assert (lens.size_px, lens.distortion[0]) == ((1280, 720), -0.1)


def test_a_cut_opencv_file_is_refused(tmp_path):
    (tmp_path / "a.yml").write_text("%YAML:1.0\n---\nK: !!opencv-matrix\n  data: [1, 2")
    with pytest.raises(InputError, match="OpenCV cannot read it"):
        read_lens(tmp_path / "a.yml")


def ros_file(path, distortion, more=""):
    """As yaml-cpp writes it. The rectified picture's matrices differ from the raw one's."""
    path.write_text(
        "image_width: 1280\nimage_height: 720\n"
        "camera_matrix: {rows: 3, cols: 3, data: [800, 0, 650.5, 0, 802, 355, 0, 0, 1]}\n"
        f"distortion_coefficients: {{rows: 1, cols: {len(distortion)}, data: {distortion}}}\n"
        "rectification_matrix: {rows: 3, cols: 3, data: [0, 1, 0, -1, 0, 0, 0, 0, 1]}\n"
        f"projection_matrix: {{rows: 3, cols: 4, data: [700, 0, 600, -70, 0, 700, 300, 0, 0, 0, 1, 0]}}\n{more}"
    )
    return path


@pytest.mark.parametrize(
    ("model", "count"),
    [("", 5), ("plumb_bob", 8), ("rational_polynomial", 5), ("rational_polynomial", 14), ("equidistant", 5)],
)
def test_the_counts_that_ros_takes_give_the_raw_pictures_lens(tmp_path, model, count):
    numbers = [-0.1, 2e-05, 0.001, 0.002]  # to YAML 1.1, 2e-05 is a word
    path = ros_file(tmp_path / "a.yaml", numbers + [0] * (count - 4), model and f"distortion_model: {model}")
    assert is_same(read_lens(path), lens_of(800, *numbers, fisheye=model == "equidistant"))


def test_binning_and_a_region_of_interest_move_a_ray_as_they_move_the_pixels(tmp_path):
    numbers, more = (
        [-0.1, 0.01, 0, 0, 0],
        "binning_x: {}\nbinning_y: {}\nroi: {{x_offset: {}, y_offset: {}, width: {}, height: {}}}",
    )
    whole = read_lens(ros_file(tmp_path / "a.yaml", numbers, more.format(0, 0, 0, 0, 0, 0)))
    assert is_same(whole, lens_of(800, *numbers))
    part = read_lens(ros_file(tmp_path / "a.yaml", numbers, more.format(2, 4, 100, 40, 1000, 600)))
    assert part.size_px == (500, 150)
    # Its pixel (10, 5) gathers columns 120 and 121 of rows 60 to 63.
    assert part.ray((10, 5)) == pytest.approx(whole.ray((120.5, 61.5)), abs=1e-6)


@pytest.mark.parametrize(
    ("distortion", "more", "words"),
    [
        ([0.1] * 4, "camera_model: equidistant", "distortion_model: missing"),
        ([0.1] * 5, "distortion_model: equidistant", "takes 4 numbers"),
        ([0.1] * 6, "distortion_model: plumb_bob", "takes 5 or 8 numbers"),
        ([0.1] * 14, "distortion_model: rational_polynomial", "prism or tilt"),
        ([0] * 5, "roi: {x_offset: 700, width: 640}", "outside the picture"),
    ],
)
def test_a_doubtful_ros_file_is_refused(tmp_path, distortion, more, words):
    with pytest.raises(InputError, match=words):
        read_lens(ros_file(tmp_path / "a.yaml", distortion, more))
