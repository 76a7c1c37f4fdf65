import numpy as np
import pytest

from cranepilot.core.transforms import transform
from cranepilot.hal.cameras.frame import StillFrame, Window, whole
from cranepilot.sim.ip_cameras import IpCamera, IpFrame, IpStream
from cranepilot.sim.scene import Snapshot
from cranepilot.vision.rig import load_rig

CAMERA = load_rig("corners")["front_left"]


def yard_at(time_s):
    return Snapshot(time_s, transform((time_s, 0, 0)), 20, ())


def moving_edge(camera, snapshot, _index):
    """Black, then white from a column that moves by 1 px per mm of the spreader's travel."""
    image = np.zeros((720, 1280, 3), np.uint8)
    image[:, 600 + round(1000 * snapshot.world_from_spreader[0, 3]) :] = 255
    return StillFrame(image, camera.name, snapshot.time_s)


def test_frames_are_late_and_their_timestamps_are_only_roughly_right():
    now_s, ages_s, errors_s = 0.0, [], []
    camera = IpCamera(CAMERA, moving_edge, lambda: now_s, IpStream(), np.random.default_rng(0))
    for now_s in np.arange(0, 10, 0.005):
        if camera.due_s <= now_s:
            camera.trigger(yard_at(now_s))
        if frame := camera.latest():
            exposed_s = sum(snapshot.time_s for snapshot in frame.readout) / 2
            ages_s.append(now_s - exposed_s)
            errors_s.append(frame.time_s - exposed_s)
    assert 0.15 <= min(ages_s) < max(ages_s) <= 0.405
    assert np.std(errors_s) == pytest.approx(0.03 / np.sqrt(3), rel=0.15)


def test_the_rolling_shutter_slants_a_moving_edge_and_compression_rings_round_it():
    frame = IpFrame(CAMERA, moving_edge, 0, (yard_at(0), yard_at(0.03)), 50, 0.0)
    image = frame.read(whole(frame))[..., 0]
    assert (image[[0, -1]] > 127).argmax(axis=1) == pytest.approx([602, 629], abs=1)
    assert ((image > 0) & (image < 255)).any()
    assert frame.read(Window(590, 10, 650, 50), 2).shape == (20, 30, 3)
    assert frame.read(whole(frame, 2), 2).shape == (360, 640, 3)
