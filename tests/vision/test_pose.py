"""The pose solve and the choice of target, on perfect outlines instead of pictures."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from cranepilot.core.container import CORNER_SIGNS
from cranepilot.core.transforms import apply
from cranepilot.sim.cameras import true_rig
from cranepilot.vision.lockholes.geometry import ALONG, SHAPE_SIGMAS, HoleGeometry, X, Y
from cranepilot.vision.lockholes.pose import solve_pose
from cranepilot.vision.lockholes.rim import Rim
from cranepilot.vision.lockholes.target import find_target
from cranepilot.vision.rig import BUILT_IN_RIGS, load_rig

FRAME = SimpleNamespace(time_s=0.0, size_px=(1280, 720))


def pose_at(height_m, **changes):
    pose = np.array([0.04, -0.03, -height_m, 0.004, 0, 0, 0, 0, 0])
    for index, name in ((X, "x_m"), (Y, "y_m"), (ALONG, "along_m")):
        pose[index] += changes.get(name, 0)
    return pose


def holes_seen(geometry, pose, camera):
    holes = {}
    for corner, rim_px in geometry.rims_in_view_px(pose, camera).items():
        moments = cv2.moments(rim_px.astype(np.float32))
        centre_px = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        inside_m = geometry.holes_m(pose)[corner] - [*0.03 * CORNER_SIGNS[corner], 0]
        inboard = geometry.rig[camera].lens.project(apply(geometry.camera_from_spreader[camera], inside_m)) - centre_px
        rim = Rim(centre_px, moments["m00"], sigma_px=0.3, score=1.0, mask=None, patch=None)
        holes[corner] = SimpleNamespace(rim=rim, score=1.0, inboard=inboard / np.linalg.norm(inboard))
    return holes


def sightings_of(geometry, pose):
    seen = {name: holes_seen(geometry, pose, name) for name in geometry.rig}
    return [hole.rim.sighting(name, corner, 0) for name in seen for corner, hole in seen[name].items()]


def finds_of(geometry, *poses):
    return {
        name: (FRAME, [hole for pose in poses for hole in holes_seen(geometry, pose, name).values()])
        for name in geometry.rig
    }


@pytest.fixture
def corners():
    return HoleGeometry(load_rig("corners"), 40)


@pytest.mark.parametrize("rig", BUILT_IN_RIGS)
def test_one_solve_serves_every_rig_and_end_rigs_admit_their_doubt(rig):
    geometry, pose = HoleGeometry(load_rig(rig), 40), pose_at(2.5)
    fit = solve_pose(geometry, sightings_of(geometry, pose))
    assert geometry.holes_m(fit.pose) == pytest.approx(geometry.holes_m(pose), abs=1e-3)
    assert ("rear left and rear right" in fit.doubt) == rig.startswith("end")


def test_perspective_does_not_pull_a_near_hole(corners):
    fit = solve_pose(corners, sightings_of(corners, pose_at(0.3)))
    assert fit.pose[:3] == pytest.approx(pose_at(0.3)[:3], abs=5e-4)


def test_derivatives_match_differences(corners):
    pose, views = pose_at(1.0), [(name, corner) for corner, name in enumerate(corners.rig)]
    looks = corners.expected(pose, views)
    for index, nudge in enumerate(np.eye(len(pose)) * 1e-6):
        difference = (corners.expected(pose + nudge, views).values - looks.values) / 1e-6
        assert looks.by_pose[:, :2, index] == pytest.approx(difference[:, :2], abs=0.05)


def test_a_stereo_pair_knows_its_depth_better_than_one_camera():
    mono, stereo = (HoleGeometry(load_rig(rig), 40) for rig in ("diagonal", "stereo"))
    fits = [solve_pose(geometry, sightings_of(geometry, pose_at(0.4))) for geometry in (mono, stereo)]
    assert fits[1].covariance[4, 4] < 0.7 * fits[0].covariance[4, 4]  # the pitch, which only depth at each end shows


@pytest.mark.parametrize("rig", ["corners", "end-mono"])
def test_sigma_is_the_error_that_mounts_and_containers_cause(rig):
    random, geometry, ratios = np.random.default_rng(0), HoleGeometry(load_rig(rig), 40), []
    for _ in range(150):
        pose = np.concatenate([pose_at(2.0)[:4], random.normal(0, SHAPE_SIGMAS[:4]), [0]])
        seen = sightings_of(HoleGeometry(true_rig(geometry.rig, (0, 0, 0), random), 40), pose)
        fit = solve_pose(geometry, [replace(one, centre_px=one.centre_px + random.normal(0, 0.3, 2)) for one in seen])
        found, true = (geometry.holes_m(np.pad(some[:4], (0, 5))) for some in (fit.pose, pose))
        ratios.append(np.linalg.norm((found - true)[:, :2], axis=1).max() / fit.sigma_m)
    assert 0.8 < np.sqrt(np.mean(np.square(ratios))) < 1.35


def test_neighbours_holes_are_not_taken(corners):
    pose = pose_at(2.8, y_m=0.25)
    target = find_target(corners, finds_of(corners, pose_at(2.8, y_m=0.25 - 2.838), pose_at(2.8, x_m=12.264), pose))
    assert target.fit.pose[:3] == pytest.approx(pose[:3], abs=1e-3)


@pytest.mark.parametrize("rig", ["corners", "diagonal"])
def test_the_gap_between_two_containers_is_not_a_container(rig):
    geometry = HoleGeometry(load_rig(rig), 40)
    assert "no 40 ft container" in find_target(
        geometry, finds_of(geometry, pose_at(3, y_m=2.838), pose_at(3, y_m=-2.838))
    )


def test_the_many_holes_of_a_lower_tier_do_not_crowd_out_the_target():
    geometry = HoleGeometry(load_rig("corners"), 20)
    lower = [pose_at(5.8, x_m=6.458 * bay, y_m=2.838 * row) for bay in (-1, 0, 1) for row in (-1, 0, 1) if bay or row]
    assert find_target(geometry, finds_of(geometry, *lower, pose_at(3))).fit.pose[:3] == pytest.approx(
        pose_at(3)[:3], abs=1e-3
    )


def test_a_false_hole_or_a_dead_camera_costs_only_that_view(corners):
    finds = finds_of(corners, pose_at(1.5))
    for holes in ([], finds_of(corners, pose_at(1.5, x_m=-0.5))["rear_left"][1]):
        target = find_target(corners, finds | {"rear_left": (FRAME, holes)})
        assert len(target.sightings) == 3
        assert target.fit.pose[:3] == pytest.approx(pose_at(1.5)[:3], abs=1e-3)


@pytest.mark.parametrize("height_m", [0.4, 0.75, 1.5, 3.0])
@pytest.mark.parametrize(
    ("rig", "one", "other"),
    [
        ("corners", "front_left", "front_right"),
        ("corners", "front_left", "rear_left"),
        ("diagonal", "front_left", "rear_right"),
        ("stereo", "front_outer", "front_inner"),
        ("stereo", "front_outer", "rear_outer"),
    ],
)
def test_crossed_cables_are_named(rig, one, other, height_m):
    geometry = HoleGeometry(load_rig(rig), 40)
    finds = finds_of(geometry, pose_at(height_m))
    assert f"{one} with {other}" in find_target(geometry, finds | {one: finds[other], other: finds[one]})


def test_a_container_of_another_size_is_refused(corners):
    flush_with_the_front = pose_at(2.0, along_m=5.853 - 11.985, x_m=3.066)
    assert "not 40 ft" in find_target(corners, finds_of(corners, flush_with_the_front))
    assert "do not fit a 40 ft" in find_target(corners, finds_of(corners, pose_at(2.5, along_m=1.524)))
