"""Promises that hold for every command. These tests run last, so that the network's can count on the others."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from cranepilot.hal.cameras.files import write_image
from cranepilot.sim.synth.boards import BoardStudio
from cranepilot.sim.synth.lockholes import write_sample
from cranepilot.sim.synth.tankers import write_tankers
from cranepilot.vision.calibration.board import parse_board
from cranepilot.vision.lens import Lens


@pytest.fixture(scope="session")
def recording():
    return Path(__file__).parents[1] / "controller" / "recording" / "format-1.mcap"


@pytest.fixture(scope="session")
def samples(tmp_path_factory, recording):
    """Labelled tiles, a bare photograph, views of a board, two tankers and a recording."""
    folder = tmp_path_factory.mktemp("samples")
    for index in range(7):
        write_sample(folder / "tiles", 7, index, None)
    (folder / "photos").mkdir()
    shutil.copy(folder / "tiles" / "train" / "7-000001.jpg", folder / "photos" / "a.jpg")
    lens = Lens((640, 360), np.array([[430.0, 0, 317], [0, 430, 184], [0, 0, 1]]), np.array([-0.2, 0.06, *[0] * 6]))
    studio = BoardStudio(parse_board("9x6", 25), lens, seed=0)
    for index, pose in zip(range(10), studio.poses(), strict=False):
        write_image(folder / "boards" / f"{index}.png", studio.photograph(pose))
    list(write_tankers(folder / "tankers", 2, 0, False, 1))
    shutil.copy(recording, folder / "move.mcap")
    return folder


@pytest.fixture
def site(samples, tmp_path, monkeypatch):
    """The current folder, with a copy of the samples."""
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def quick_export(monkeypatch):
    """Writes the bare weights in place of ONNX, which takes seconds."""

    def export(network, _preset, path, _frozen):
        path.write_bytes(b"".join(weight.detach().numpy().tobytes() for weight in network.parameters()))

    monkeypatch.setattr("cranepilot.vision.training.train.export", export)
