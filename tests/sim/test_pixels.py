"""Whole landings through rendered pictures and the shipped networks."""

import numpy as np
import pytest

from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import TWISTLOCK_TIP_BELOW_M
from cranepilot.vision.rig import load_rig


@pytest.mark.parametrize(("rig", "weather"), [("corners", "night"), ("diagonal", "sun"), ("stereo", "rain")])
def test_each_landing_rig_lands(networks, rig, weather):
    move = run_move(Scenario(rig=rig, weather=weather), 3, networks=networks)
    assert (move.outcome, move.attempts) == ("done", 1)
    assert move.touchdown_error_mm <= 10


def test_with_the_cameras_blacked_out_the_move_is_refused(networks):
    move = run_move(Scenario(black_cameras=tuple(load_rig("corners"))), 3, networks=networks)
    assert (move.outcome, move.attempts) == ("refused", 0)
    assert "no lockholes in view" in move.reason


def test_mounts_shifted_to_the_left_land_as_far_to_the_right(networks):
    places_m = []

    def watch(_tick, _frames, snapshot):
        places_m.append(
            (np.linalg.inv(snapshot.containers[0].world_from_container) @ snapshot.world_from_spreader)[:3, 3]
        )

    move = run_move(Scenario(mount_shift_mm=(0, 15, 0)), 3, on_tick=watch, networks=networks)
    last_untouched_m = next(place for place in places_m if place[2] < TWISTLOCK_TIP_BELOW_M + 0.02)
    assert 1000 * last_untouched_m[1] == pytest.approx(-15, abs=5)
    assert move.touchdown_error_mm == pytest.approx(15, abs=5)


def test_corners_carries_on_when_a_camera_dies(networks):
    move = run_move(Scenario(black_cameras=("rear_left",), black_from_s=2), 4, networks=networks)
    assert move.outcome == "done"
    assert move.touchdown_error_mm <= 10


def test_an_end_rig_gives_offsets_but_will_not_land(networks):
    offsets = []
    move = run_move(
        Scenario(rig="end-stereo"), 3, on_tick=lambda tick, *_: offsets.append(tick.offset), networks=networks
    )
    assert move.outcome == "refused"
    assert "far corners are too uncertain" in move.reason
    assert any(offsets)
