import json
import math
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from cranepilot import api
from cranepilot.app.wiring import load_networks
from cranepilot.sim.hil.cable import free_port
from cranepilot.vision.runtime import SHIPPED_MODELS

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"
BLANK = np.zeros((720, 1280, 3), np.uint8)


def as_row(result):
    return json.loads(json.dumps(asdict(result)))


def test_the_manuals_examples_run(corner_views, monkeypatch):
    monkeypatch.chdir(corner_views[1]["front_left"].parent)
    examples, names = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL), {}
    exec("\n".join(examples).replace("5020", str(free_port())), names)
    assert names["holes"] and names["offset"].landable and names["cut"].stop_ms < 300
    assert (names["status"].rope_m, names["status"].size_ft) == (pytest.approx(12), 40)


def test_results_are_the_commands_rows(cranepilot, corner_views):
    files = corner_views[1]
    rows = cranepilot("locate", "--json", *files.values()).rows
    assert [row["holes"] for row in rows] == [list(map(as_row, api.locate(path))) for path in files.values()]
    words = (f"{name}={path}" for name, path in files.items())
    (row,) = cranepilot("align", "--json", "--rig", "corners", "--size", 40, *words).rows
    offset = api.align({name: cv2.imread(path) for name, path in files.items()}, rig="corners", size_ft=40)
    assert as_row(offset) == row | {"advice": ""}


def test_importing_is_light_and_every_name_is_there():
    code = "import sys; from cranepilot import api; api.Command; assert not {'numpy', 'pydantic'} & set(sys.modules)"
    code += "; api.open_link; assert not {'cv2', 'onnxruntime', 'pybullet'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    typed = re.findall(r" as (\w+)$", Path(api.__file__).read_text(), re.MULTILINE)
    assert sorted(typed) == dir(api) == [getattr(api, name).__name__ for name in dir(api)]
    assert not hasattr(api, "land")


def test_other_layouts_of_one_picture_give_the_same_holes(corner_views):
    image = cv2.imread(corner_views[1]["front_left"])
    holes, grey = api.locate(image), cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    image.flags.writeable = False
    for other in (image, image[..., ::-1].copy()[..., ::-1], cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)):
        assert api.locate(other) == holes
    assert api.locate(image * np.uint16(257)) == api.locate((image * (4095 / 255)).round().astype(np.uint16)) == holes
    assert api.locate(grey) == api.locate(grey[..., None]) == api.locate(cv2.merge([grey] * 3)) != []
    assert api.locate(BLANK[:1, :1]) == api.locate(BLANK[:1, :1], crop=True) == []


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (None, "cv2.imread"),
        ([[0]], "list; give a path or a numpy array"),
        (Image.new("RGB", (8, 8)), "Pillow image; give numpy"),
        (BLANK[:0], "empty"),
        (BLANK[:9] / 255, "holds float64"),
        (BLANK.transpose(2, 0, 1), r"shape \(3, 720, 1280\)"),
        (BLANK[None], "give one image"),
        (BLANK[0, 0], r"shape \(3,\)"),
        (np.broadcast_to(np.uint8(0), (9000, 9000)), "64 megapixels"),
        ("absent.jpg", "absent.jpg"),
    ],
)
def test_a_wrong_image_is_one_clear_error(image, words):
    with pytest.raises(api.InputError, match=words):
        api.locate(image)


@pytest.mark.parametrize(
    ("images", "size_ft", "words"),
    [
        ({"front_left": BLANK}, 30, "size_ft is 30"),
        ({"roof": BLANK}, 40, "roof: corners has no such camera"),
        ([BLANK], 40, "give a dict"),
        ({}, 40, "give a dict"),
        ({"rear_left": BLANK[:480, :640]}, 40, "rear_left: it is 640 × 480"),
        ({"rear_left": BLANK > 0}, 40, "rear_left: the array holds bool"),
    ],
)
def test_wrong_views_are_one_clear_error(images, size_ft, words):
    with pytest.raises(api.InputError, match=words):
        api.align(images, rig="corners", size_ft=size_ft)


def test_no_container_is_an_answer_with_no_numbers():
    answer = api.align({"front_left": BLANK, "rear_right": BLANK}, rig="diagonal", size_ft=20)
    assert not answer.valid and answer.reason and not hasattr(answer, "x_mm")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"seed": -1}, "seed"),
        ({"faults": "link-cut"}, "a list"),
        ({"wind_mps": 99}, "wind"),
        ({"rig": "x"}, "corners"),
        ({"controller": object}, "its name as text"),
    ],
)
def test_a_wrong_option_of_a_move_is_one_clear_error(options, words):
    with pytest.raises(api.InputError, match=words):
        api.run_scenario(sensor="model", **options)


def test_a_link_alone_hears_nothing_and_refuses_what_it_cannot_send(tmp_path):
    (config := tmp_path / "link.toml").write_text(f'[link]\nkind = "modbus"\ntcp_port = {free_port()}')
    with api.open_link(config, "pilot") as link:
        assert link.receive() is None and "PLC" in link.problem
        link.send(api.Command(drive=np.True_, hoist_mps=np.float32(0)))
        for message, words in (
            (api.Status(), "sends a Command"),
            (api.Command(hoist_mps=-math.inf), "hoist_mps"),
            (api.Command(lock=0.6), "lock"),
            (api.Command(state=99), "state"),
        ):
            with pytest.raises(api.InputError, match=words):
                link.send(message)
    with pytest.raises(api.InputError, match="closed"):
        link.send(api.Command())
    api.open_link(config, "pilot").close()  # so the port was free again
    with pytest.raises(api.InputError, match="side"):
        api.open_link(config, "crane")


def test_networks_stay_loaded_until_they_are_trained_anew(tmp_path):
    shutil.copy2(SHIPPED_MODELS / "rim.onnx", tmp_path)
    before = load_networks(tmp_path)
    assert load_networks(str(tmp_path)) is before
    (tmp_path / "rim.onnx").touch()
    assert load_networks(tmp_path) is not before


def test_threads_get_the_same_answers_and_keep_their_standard_output(corner_views, tmp_path):
    (brief := tmp_path / "brief.toml").write_text("time_limit_s = 0.6")
    files, output = corner_views[1], sys.stdout
    calls = [
        lambda: replace(api.run_scenario(brief), wall_s=0),
        lambda: api.align(files, rig="corners", size_ft=40),
        lambda: api.locate(files["front_left"]),
    ]
    answers = [call() for call in calls]
    assert "align" in answers[0].states  # so its cameras saw the holes
    with ThreadPoolExecutor(3) as pool:
        coming = [pool.submit(call) for call in calls]
        assert [(future.result(), sys.stdout) for future in coming[::-1]] == [(one, output) for one in answers[::-1]]
