"""What `demo --black-camera` tells the operator."""

import pytest

from cranepilot.app.cli.main import cli
from cranepilot.app.hud.settings import HudSettings
from cranepilot.app.hud.view import Viewer
from cranepilot.core.errors import InputError
from cranepilot.sim.move import run_move
from cranepilot.sim.sensors import modelled_sensors
from cranepilot.vision.rig import load_rig


def test_the_hud_counts_it_out_and_the_others_land(monkeypatch):
    asked, ticks = [], []
    monkeypatch.setattr("cranepilot.app.demo.Demo.moves", lambda _, scenario, *__: asked.append(scenario) or ())
    cli(["demo", "--headless", "--black-camera", "rear_left"], standalone_mode=False)
    assert run_move(asked[0], 0, modelled_sensors, lambda tick, *_: ticks.append(tick)).outcome == "done"
    view = Viewer(load_rig("corners"), HudSettings(), auto=True).view(ticks[40], [], {})
    assert [camera["name"] for camera in view["cameras"] if camera["problem"]] == ["rear_left"]


def test_a_camera_that_the_rig_lacks_is_refused():
    with pytest.raises(InputError, match="--black-camera: the rig has no camera 'roof'; choose from front_left"):
        cli(["demo", "--black-camera", "roof"], standalone_mode=False)
