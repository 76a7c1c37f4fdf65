from dataclasses import replace

import cv2
import numpy as np
import pytest

from cranepilot.core.transforms import transform
from cranepilot.hal.cameras.frame import Window, whole
from cranepilot.sim.render import stage
from cranepilot.sim.render.materials import container_material
from cranepilot.sim.render.sensor import Sensor
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scene import WEATHERS, Container, Snapshot
from cranepilot.sim.synth.lockholes import true_holes
from cranepilot.vision.rig import load_rig

CAMERA = load_rig("corners")["front_left"]


def snapshot_at(height_m, x_m=0.0):
    return Snapshot(0, transform((x_m, 0, 2.6 + height_m)), 20, (Container(transform((0, 0, 2.6)), 20, 3),))


@pytest.mark.parametrize(
    ("weather", "step", "multisample"), list(zip(WEATHERS, (1, 2, 1, 4), (0, 1, 0, 0), strict=True))
)
def test_a_window_equals_the_same_part_of_the_whole_frame(weather, step, multisample):
    frame = Studio(1, weather, bool(multisample)).frame(CAMERA, snapshot_at(0.8), 17)
    everything = frame.read(whole(frame), step).astype(int)
    for x0, y0, x1, y1 in ((564, 220, 700, 332), (0, 0, 60, 44), (1200, 660, 1280, 720)):
        part = everything[y0 // step : y1 // step, x0 // step : x1 // step]
        difference = np.abs(frame.read(Window(x0, y0, x1, y1), step) - part)
        # The rasteriser rounds corners to 1/256 px, which now and then tips one pixel over an edge.
        assert np.mean(difference > 2) < 0.005
        assert difference.mean() < 0.2


def test_noise_is_fixed_by_the_frame():
    first, again, later = (
        Studio(1, "night").frame(CAMERA, snapshot_at(1), index).read(Window(0, 0, 64, 64)) for index in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert np.mean(first != later) > 0.5


@pytest.mark.parametrize(("height_m", "x_m", "step"), [(1.0, 0.0, 1), (1.5, -0.9, 1), (0.6, -0.3, 2)])
def test_a_hole_is_drawn_where_the_lens_model_puts_it(monkeypatch, height_m, x_m, step):
    """With white paint, a black inside and no chamfer, the dark patch is the hole."""
    rows = container_material(3).rows.copy()
    rows[:2], rows[5], rows[7] = (0.8, 0.8, 0.8, -1), (0, 0, 0, 10), (0, 0, 0, 0)
    plain = replace(container_material(3), rows=rows, casting_shape_m=(0.0001, 0.001, 0.108))
    monkeypatch.setattr(stage, "container_material", lambda _: plain)
    studio = Studio(1, "overcast")
    studio.lighting = replace(studio.lighting, sky=np.ones(3), sun=np.zeros(3), wetness=0)
    monkeypatch.setattr(studio, "sensor", lambda _: Sensor((1280, 720), 0.3, 0, False, ()))
    frame = studio.frame(CAMERA, snapshot_at(height_m, x_m), 0)
    (truth,) = true_holes(frame, whole(frame), step)
    darker = (frame.read(whole(frame), step)[..., 1] < 205).astype(np.uint8)
    _, labels, _, centres_px = cv2.connectedComponentsWithStats(darker)
    x, y = truth.centre_px.round().astype(int)
    assert centres_px[labels[y, x]] == pytest.approx(truth.centre_px, abs=0.25)


def test_the_spreaders_corner_hides_the_hole_at_the_end():
    def shown(height_m):
        frame = Studio(1, "overcast").frame(CAMERA, snapshot_at(height_m), 0)
        return [hole for hole in true_holes(frame, whole(frame)) if not hole.difficult]

    assert len(shown(0.22)) == 1
    assert shown(0.1) == []


def test_a_blocked_hole_is_drawn_filled():
    def inside(blocked_hole):
        snapshot = snapshot_at(1.0)
        snapshot = replace(snapshot, containers=(replace(snapshot.containers[0], blocked_hole=blocked_hole),))
        frame = Studio(1, "overcast").frame(CAMERA, snapshot, 0)
        x, y = true_holes(frame, whole(frame))[0].centre_px.astype(int)
        return frame.read(Window(x - 20, y - 10, x + 20, y + 10)).mean()

    assert inside(0) > 1.3 * inside(None)
