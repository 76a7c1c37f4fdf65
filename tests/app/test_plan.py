"""`cranepilot plan`. Run as a script, this sets its errors beside those of `align` on rendered views."""

import math
from dataclasses import replace

import numpy as np
import pytest

from cranepilot.controller.settings import PilotSettings
from cranepilot.core.container import hole_centres_m
from cranepilot.core.transforms import apply, invert, rotation_zyx, transform
from cranepilot.hal.cameras.files import read_image
from cranepilot.sim.cameras import true_rig
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scene import WEATHERS
from cranepilot.sim.survey import Survey
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.lockholes.align import align_frames
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.rig import BUILT_IN_RIGS, load_rig


def aligned(rig, height_m, seed, networks):
    """The target through mounts that are off by their sigmas, and each corner's true error."""
    random, studio = np.random.default_rng(seed), Studio(seed, WEATHERS[seed % 4])
    snapshot = draw_snapshot(random, 40, height_m)
    frames = [studio.frame(camera, snapshot, 0) for camera in true_rig(rig, (0, 0, 0), random).values()]
    if isinstance(target := align_frames(HoleGeometry(rig, 40), networks, frames), str):
        return None
    found = transform(target.fit.pose[:3], rotation_zyx(target.fit.pose[3]))
    true = invert(snapshot.world_from_spreader) @ snapshot.containers[0].world_from_container
    return target, np.linalg.norm((apply(found, hole_centres_m(40)) - apply(true, hole_centres_m(40)))[:, :2], axis=1)


@pytest.mark.parametrize(("name", "height_m"), [("diagonal", 0.5), ("end-mono", 2.0)])
def test_it_expects_the_holes_and_the_sigma_that_align_finds(networks, name, height_m):
    outlook, (target, _) = Survey(load_rig(name), 40).at(height_m), aligned(load_rig(name), height_m, 1, networks)
    assert outlook.rims_px.keys() == {(sighting.camera, sighting.corner) for sighting in target.sightings}
    assert outlook.fit.sigma_m == pytest.approx(target.fit.sigma_m, rel=0.2)


def test_only_rigs_that_watch_both_ends_can_land():
    landing = {name for name in BUILT_IN_RIGS if not Survey(load_rig(name), 40).obstacle(PilotSettings())}
    assert landing == {"corners", "diagonal", "stereo"}


def test_a_rough_rig_is_promised_no_more_than_calibrating_its_mounts_gives():
    rough = {name: replace(camera, position_sigma_m=0.02) for name, camera in load_rig("corners").items()}
    assert 0.003 < Survey(rough, 40).at(0.32).fit.sigma_m < 0.004


def test_the_spreaders_own_steel_hides_a_hole():
    camera = load_rig("diagonal")["front_left"]
    above_the_housing = replace(camera, mount_from_camera=transform((0, 1.1, 0.6), np.diag([1, -1, -1])))
    assert Survey({"front_left": camera}, 40).at(1).rims_px
    assert not Survey({"front_left": above_the_housing}, 40).at(1).rims_px


def test_the_command_gives_a_row_for_each_height_and_a_picture(cranepilot, tmp_path):
    done = cranepilot("plan", "--rig", "end-stereo", "--size", 20, "--height-m", 0.3, "--height-m", 2, "--json")
    low, high = done.rows
    assert (done.returncode, low["sigma_mm"], low["landable"]) == (0, None, False)
    assert high["holes"] == {name: ["front_left", "front_right"] for name in ("left", "right")}
    assert 3 < high["sigma_mm"] < 8
    assert read_image(tmp_path / "plan.png").std() > 10


if __name__ == "__main__":
    for name, heights_m in {"corners": (0.32, 3), "diagonal": (0.32, 1, 3), "end-stereo": (1.5,)}.items():
        for height_m in heights_m:
            rig, networks = load_rig(name), Networks()
            errors_m = [found[1] for seed in range(32) if (found := aligned(rig, height_m, seed, networks))]
            worst_mm = 1000 * math.sqrt(np.square(errors_m).mean(axis=0).max())
            plan_mm = 1000 * Survey(rig, 40).at(height_m).fit.sigma_m
            print(f"{name} at {height_m} m: plan {plan_mm:.1f} mm, align {worst_mm:.1f} mm in {len(errors_m)} of 32")
