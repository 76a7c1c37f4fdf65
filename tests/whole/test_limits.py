"""Cut files, and files past a limit of docs/limits.md, get one message from a command that has little memory."""

import io
import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx.parser
import pytest
import torch
from PIL import Image

from cranepilot.app.cli.main import main
from cranepilot.vision.rig import BUILT_IN_RIGS, lens_paths
from cranepilot.vision.runtime import SHIPPED_MODELS, session

MANUAL = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
# One process takes all the cases, and may grow by less than the 256 MB of the largest picture's pixels.
CAPPED = r"""
import json, os, resource, sys
from cranepilot.app.cli.main import main

def run(folder, words):
    os.chdir(folder)
    sys.argv[1:] = words.split()
    try:
        main()
    except SystemExit as ending:
        print(f"\0{ending.code}\0", end="", file=sys.stderr, flush=True)

first, *cases = json.load(sys.stdin)
run(*first)
import cranepilot.app.running, cranepilot.app.survey.findings, cranepilot.sim.campaign.trial  # before the cap
import cranepilot.app.depot.service
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 250_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for case in cases:
    run(*case)
"""
NOISE = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
RIG = '[[camera]]\nname = "{}"\nintrinsics = "{}"\nmount = "front"\nposition_m = [0, 0, 1]\nturn_deg = [0, 0, 0]\n'
MODEL = (SHIPPED_MODELS / "detector.onnx").read_bytes()
OPENCV = "%YAML:1.0\n---\ncamera_matrix: "


def saved(kind, pixels=NOISE, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def cut(content):
    return content[: len(content) * 2 // 3]


def jpeg_that_claims(width, height):
    return saved("JPEG").replace(b"\x08" + struct.pack(">HH", 48, 64), b"\x08" + struct.pack(">HH", height, width))


def lens(content):
    return "align --rig rig.toml --size 40 a=a.png", {"rig.toml": RIG.format("a", "bad.yaml"), "bad.yaml": content}


def label(name, content):
    return "evaluate .", {"a.png": saved("PNG"), name: content}


def given(words, name, content):
    return f"{words} {name}", {name: content}


# A number is a file of that many megabytes, which takes no room. Each message names the file called `bad`.
PAST_A_LIMIT = {
    "pixels": (*given("locate", "bad.jpg", jpeg_that_claims(9000, 8000)), "64 megapixels"),
    "far more pixels": (*given("locate", "bad.jpg", jpeg_that_claims(65000, 65000)), "64 megapixels"),
    "a video's pixels": (
        *given("inspect damage", "bad.mjpeg", saved("JPEG", np.zeros((8000, 8008), np.uint8))),
        "64 megapixels",
    ),
    "a picture's bytes": (*given("locate", "bad.png", 401), "400 MB"),
    "a model's bytes": ("locate --models bad a.png", {"bad/rim.onnx": 1001, "a.png": saved("PNG")}, "1000 MB"),
    "settings": (*given("run --config", "bad.toml", 2), "1 MB"),
    "settings that never end": (*given("run --config", "bad.toml", Path("/dev/zero")), "1 MB"),
    "a bay's settings": (*given("tanker serve --config", "bad.toml", 2), "1 MB"),
    "a tanker's pixels": (*given("tanker check", "bad.jpg", jpeg_that_claims(9000, 8000)), "64 megapixels"),
    "a mask's pixels": (*label("bad_mask.jpg", jpeg_that_claims(9000, 8000)), "64 megapixels"),
    "a list of classes": (*label("bad/classes.txt", 2), "1 MB"),
    "a split's list": ("evaluate .", {"a.png": saved("PNG"), "a.txt": "", "bad/val.txt": 501}, "500 MB"),
    "a lens file": (*lens(2), "1 MB"),
    "one picture's labels": (*label("bad.xml", 11), "10 MB"),
    "a set's labels": (*label("bad.json", 501), "500 MB"),
    "a campaign's base": (*given("campaign pick --sensor model --against", "bad.jsonl", 501), "500 MB"),
    "cameras": (*given("plan --rig", "bad.toml", "".join(RIG.format(n, "a") for n in range(17))), "16"),
    "views of a board": (
        "calibrate lens --board 9x6 --square-mm 25 --out a.yaml bad",
        {f"bad/{number}.png": "" for number in range(1001)},
        "1000 images",
    ),
    "nested TOML": (*given("campaign", "bad.toml", "a = " + "[" * 100_000), "nested"),
    "nested keys": (*given("campaign", "bad.toml", "a." * 100_000 + "a = 1"), "nested"),
    "nested JSON": (*label("bad.json", "[" * 100_000), "nested"),
    "nested JSON Lines": (*given("campaign pick --sensor model --against", "bad.jsonl", "[" * 100_000), "nested"),
    "nested YAML": (*lens("a: " + "[" * 100_000), "nested"),
    "nested OpenCV YAML": (*lens(OPENCV + "[" * 100_000), "nested"),
}
CUT = {
    **{
        f"cut {kind}": (*given("locate", f"bad.{kind}", cut(saved(kind))), "damaged")
        for kind in ("jpeg", "png", "webp", "bmp", "tiff", "ppm")
    },
    "cut packed TIFF": (*given("locate", "bad.tif", cut(saved("tiff", compression="tiff_lzw"))), "damaged"),
    "cut model": ("locate --models bad a.png", {"bad/detector.onnx": cut(MODEL), "a.png": saved("PNG")}, "ONNX"),
    "cut video": (*given("inspect number", "bad.mp4", b"\0\0\0\x10ftypisom\0\0\0\0\0\1\0\0mdat"), "cut short"),
    "cut rig": (*given("plan --rig", "bad.toml", BUILT_IN_RIGS["corners"].read_text()[:-20]), "not valid TOML"),
    "cut lens": (*lens(lens_paths("corners")["front_left"].read_text().partition("data: [")[0]), "not valid YAML"),
    "cut VOC": (*label("bad.xml", "<annotation><object><na"), "broken label"),
    "cut COCO": (*label("bad.json", '{"annotations": [{"id'), "broken label"),
    "cut recording": (*given("replay --headless", "bad.mcap", b"\x89MCAP0\r\n\x01"), "only the very start"),
}
CASES = PAST_A_LIMIT | CUT


@pytest.fixture(scope="module")
def endings(tmp_path_factory):
    cases = []
    for words, files, _ in [(*given("locate", "good.png", saved("PNG")), ""), *CASES.values()]:
        cases.append([str(folder := tmp_path_factory.mktemp("case")), words])
        for name, content in files.items():
            (path := folder / name).parent.mkdir(exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            elif isinstance(content, int):
                path.touch()
                os.truncate(path, content * 1_000_000)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
    command, environment = [sys.executable, "-c", CAPPED], os.environ | {"MALLOC_ARENA_MAX": "1"}
    done = subprocess.run(command, input=json.dumps(cases), env=environment, capture_output=True, text=True)
    told = done.stderr.split("\0")[2:]
    return dict(zip(CASES, zip([*told[1::2], "crashed"], told[::2], strict=True), strict=False))


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused_in_one_line_that_names_the_file(case, endings):
    (status, message), cause = endings[case], CASES[case][2]
    assert (status, message.count("\n"), "bad" in message) == ("2", 1, True), message
    assert cause in message
    assert case in CUT or cause in MANUAL


FILL = onnx.parser.parse_model(
    '<ir_version: 8, opset_import: ["": 17]> fill (int64[1] shape) => (float[n] full) { full = ConstantOfShape(shape) }'
)
# Each asks a library for more memory than there are addresses.
GREEDY = {
    "OpenCV": lambda: cv2.resize(NOISE, (2**30, 2**20)),
    "ONNX Runtime": lambda: session(FILL.SerializeToString(), 1).run(None, {"shape": np.array([2**50])}),
    "torch": lambda: torch.empty(2**50),
    "numpy": lambda: np.empty(2**50),
}


@pytest.mark.parametrize("library", GREEDY)
def test_running_out_of_memory_is_one_message_and_blames_no_file(library, tmp_path, monkeypatch, capsys):
    (picture := tmp_path / "a.png").write_bytes(saved("PNG"))
    monkeypatch.setattr("cranepilot.hal.cameras.files._as_bgr", lambda _: GREEDY[library]())
    monkeypatch.setattr("cranepilot.app.cli.main.signal.signal", lambda *_: None)
    monkeypatch.setattr(sys, "argv", ["cranepilot", "locate", str(picture)])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert re.fullmatch("cranepilot: out of memory; .*\n", capsys.readouterr().err)
