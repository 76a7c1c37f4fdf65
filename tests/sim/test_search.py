"""The tracker's first fix, from rendered pictures of a move's start."""

import numpy as np
import pytest

from cranepilot.core.transforms import transform
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scene import Container, Snapshot
from cranepilot.vision.lockholes.detect import detect
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.search import guess_target, search_frames
from cranepilot.vision.lockholes.zones import Zones
from cranepilot.vision.rig import load_rig

RIG = load_rig("corners")
GEOMETRY = HoleGeometry(RIG, 20)
PAST_A_BOX_M = 2.6 + 1.8


def frames_of(offset_m, weather="overcast", carrying=False, target=True):
    """A target with a neighbour on each side, all on a lower tier."""
    spreader_m = np.array([0, 0, 5.2]) - offset_m
    places_m = [(0, y_m, z_m) for z_m in (5.2, 2.6) for y_m in (0, -2.84, 2.84) if target or y_m]
    boxes = [Container(transform(place), 20, seed) for seed, place in enumerate(places_m + carrying * [spreader_m])]
    snapshot, studio = Snapshot(0, transform(spreader_m), 20, tuple(boxes)), Studio(1, weather)
    return [studio.frame(camera, snapshot, 0) for camera in RIG.values()]


def guess(networks, frames):
    zones = Zones.anywhere(GEOMETRY, PAST_A_BOX_M).by_camera
    detected = [(frame, detect(networks.detector, frame, zones[frame.camera])) for frame in frames]
    return guess_target(GEOMETRY, networks, detected, PAST_A_BOX_M)


@pytest.mark.parametrize("weather", ["sun", "night"])
def test_the_target_is_found_past_a_carried_box(networks, weather):
    target = search_frames(GEOMETRY, networks, frames_of((0.1, -0.2, -6.9), weather, carrying=True), PAST_A_BOX_M)
    assert target.fit.pose[:2] == pytest.approx([0.1, -0.2], abs=0.015)
    assert target.fit.pose[2] == pytest.approx(-6.9, abs=0.15)


@pytest.mark.parametrize("offset_m", [(0, 0, -0.6), (0.1, 0.8, -3)])
def test_a_target_outside_the_usual_zones_is_found_too(networks, offset_m):
    assert search_frames(GEOMETRY, networks, frames_of(offset_m), 0).fit.pose[:3] == pytest.approx(offset_m, abs=0.03)


def test_a_guess_finds_the_target_and_does_not_make_one_of_its_neighbours(networks):
    offset_m = (0, 0.25, -6.6)
    assert guess(networks, frames_of(offset_m, carrying=True)).fit.pose[:2] == pytest.approx(offset_m[:2], abs=0.015)
    assert guess(networks, frames_of(offset_m, carrying=True, target=False)) is None


@pytest.mark.parametrize("rig", ["corners", "stereo", "end-stereo"])
@pytest.mark.parametrize("depth_m", [2, 3, 14])
def test_the_usual_zones_are_small_and_hold_the_holes_of_a_usual_start(rig, depth_m):
    geometry = HoleGeometry(load_rig(rig), 40)
    zones = Zones.usual(geometry, 0)
    for x_m, y_m in ((0.4, 0.1), (-0.4, -0.1)):
        pose = np.array([x_m, y_m, -depth_m, 0, 0, 0, 0, 0, 0])
        assert {camera for camera, _ in zones.views(geometry, pose, geometry.rig)} == set(geometry.rig)
    assert all((x1 - x0) * (y1 - y0) / step**2 < 80_000 for (x0, y0, x1, y1), step in zones.by_camera.values())
