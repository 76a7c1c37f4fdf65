import cv2
import numpy as np
import pytest

from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.hal.cameras.health import CheckedCamera
from cranepilot.hal.cameras.jpeg import encoded
from cranepilot.hal.cameras.settings import HealthSettings
from cranepilot.sim.hil.pictures import Pictures
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.setup import Setup
from cranepilot.vision.lockholes.geometry import HoleGeometry, Z
from cranepilot.vision.lockholes.search import search_frames


class Replay:
    """A camera and a clock."""

    frame = None

    def latest(self):
        return self.frame

    def now_s(self):
        return self.frame.time_s


def streamed(job, seed, count):
    setup = Setup.draw(Scenario(job=job, rig="diagonal"), seed)
    with setup.yard() as yard:
        snapshot, gap_m = yard.snapshot(), yard.gap_m
    pictures = Pictures(setup.true_rig, Studio(seed, setup.weather))
    takes = [
        [
            StillFrame(cv2.imdecode(np.frombuffer(encoded(image, 95), np.uint8), cv2.IMREAD_COLOR), name, 0.05 * index)
            for name, image in pictures.draw(snapshot).items()
        ]
        for index in range(count)
    ]
    return setup, gap_m, takes


@pytest.mark.parametrize(("job", "seed"), [("pick", 0), ("pick", 3), ("stack", 0), ("stack", 3)])
def test_the_search_finds_the_target_from_the_start_of_a_move(networks, job, seed):
    setup, gap_m, (frames,) = streamed(job, seed, 1)
    box_m = setup.site.carried.height_m if setup.site.carried else 0.0
    target = search_frames(HoleGeometry(setup.rig, setup.site.size_ft), networks, frames, box_m and box_m + 1.8)
    assert -target.fit.pose[Z] == pytest.approx(gap_m + box_m, rel=0.06)


def test_a_still_yard_passes_the_health_checks_and_a_repeated_picture_does_not():
    _, _, takes = streamed("pick", 3, 10)
    replay = Replay()
    camera = CheckedCamera(replay, HealthSettings(), (1280, 720), replay)
    for replay.frame, _ in takes:
        assert camera.latest(), camera.problem
    for index in range(10, 15):
        replay.frame = StillFrame(replay.frame.image, "", 0.05 * index)
        assert camera.latest() is None
    assert "frozen" in camera.problem
