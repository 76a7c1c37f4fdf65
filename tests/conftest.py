import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cranepilot.hal.cameras.files import write_image
from cranepilot.hal.cameras.frame import whole
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.rig import load_rig


@pytest.fixture(scope="session")
def networks():
    return Networks()


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("CRANEPILOT_DATA")):
        pytest.skip("set CRANEPILOT_DATA to the folder that holds apertures/, chessboards/, roofs/ and poses/")
    return Path(folder)


@pytest.fixture
def cranepilot(tmp_path):
    """Run the command as a user would, in a scratch folder. With --json, the result has `rows`."""

    def run(*words):
        command = [Path(sys.executable).with_name("cranepilot"), *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        done.rows = [json.loads(line) for line in done.stdout.splitlines()] if "--json" in words else None
        return done

    return run


@pytest.fixture(scope="session")
def corner_views(tmp_path_factory):
    """The `corners` rig 1.2 m above a 40 ft box: the rendered frames, and their files by camera."""
    snapshot, studio = draw_snapshot(np.random.default_rng(5), 40, 1.2), Studio(5, "overcast")
    frames = {name: studio.frame(camera, snapshot, 0) for name, camera in load_rig("corners").items()}
    folder = tmp_path_factory.mktemp("views")
    for name, frame in frames.items():
        write_image(folder / f"{name}.png", frame.read(whole(frame)))
    return frames, {name: folder / f"{name}.png" for name in frames}
