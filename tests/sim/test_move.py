"""The closed loop, on modelled sightings."""

import math
from dataclasses import replace

import numpy as np
import pytest

from cranepilot.controller.events import Event
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.errors import InputError
from cranepilot.core.transforms import invert
from cranepilot.hal.messages import Quality
from cranepilot.sim.move import run_move
from cranepilot.sim.plc import VirtualPlc
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import modelled_sensors

STRAIGHT_IN = ("idle", "acquire", "align", "descend", "land", "lock", "done")
CORNERS = ("front_left", "front_right", "rear_left", "rear_right")


def move(seed=0, make_plc=VirtualPlc, **scenario):
    """The result, and each tick with the target's true place in the spreader frame."""
    ticks = []

    def keep(tick, _frames, snapshot):
        ticks.append(
            (tick, (invert(snapshot.world_from_spreader) @ snapshot.containers[0].world_from_container)[:3, 3])
        )

    return run_move(Scenario(**scenario), seed, modelled_sensors, keep, make_plc=make_plc), ticks


@pytest.mark.parametrize(
    ("rig", "size_ft", "wind_mps", "seed"),
    [("corners", 40, 0, 0), ("diagonal", 20, 0, 1), ("stereo", 40, 0, 2), ("corners", 20, 5, 3)],
)
def test_it_lands_first_time(rig, size_ft, wind_mps, seed):
    result, ticks = move(seed, rig=rig, size_ft=size_ft, wind_mps=wind_mps)
    assert (result.outcome, result.attempts, result.states, result.reason) == ("done", 1, STRAIGHT_IN, "")
    assert result.touchdown_error_mm <= 10
    assert result.duration_s <= 15
    for tick, true_m in ticks:
        if tick.offset and true_m[2] < -0.11:
            assert math.dist((tick.offset.x_m, tick.offset.y_m), true_m[:2]) < 3 * tick.offset.sigma_m


def test_a_seed_is_one_move():
    (first, _), (second, _) = move(4, wind_mps=5), move(4, wind_mps=5)
    assert replace(first, wall_s=0) == replace(second, wall_s=0)


def test_frames_are_20_hz_and_at_least_80_ms_old():
    _, ticks = move(time_limit_s=1)
    times_s = np.array([(tick.time_s, tick.sightings[0].time_s) for tick, _ in ticks if tick.sightings])
    assert np.diff(times_s[:, 1]) == pytest.approx(0.05)
    assert (times_s[:, 0] - times_s[:, 1] >= 0.08).all()


def test_it_carries_on_when_one_camera_dies():
    result, ticks = move(black_cameras=["rear_left"], black_from_s=2)
    assert (result.outcome, result.states) == ("done", STRAIGHT_IN)
    assert result.touchdown_error_mm <= 10
    assert [notice.detail for tick, _ in ticks for notice in tick.events if notice.event is Event.CAMERA_BLIND] == [
        "rear_left"
    ]


@pytest.mark.parametrize(("from_s", "reason"), [(0, "Cameras found no container"), (3, "Cameras lost the lockholes")])
def test_blind_it_refuses(from_s, reason):
    result, _ = move(black_cameras=CORNERS, black_from_s=from_s)
    assert (result.outcome, result.touchdown_error_mm, result.states[-1]) == ("refused", None, "fault")
    assert result.reason.startswith(reason)


@pytest.mark.parametrize(("rig", "size_ft"), [("end-mono", 40), ("end-stereo", 20)])
def test_a_rig_at_one_end_gives_offsets_but_does_not_land(rig, size_ft):
    result, ticks = move(rig=rig, size_ft=size_ft)
    assert result.outcome == "refused"
    assert "far corners are too uncertain" in result.reason
    assert ticks[-2][0].quality is Quality.MEASURED
    assert min(-true_m[2] for _, true_m in ticks) > 2.9


def test_shifted_mounts_shift_the_touchdown_the_other_way():
    result, ticks = move(mount_shift_mm=(0, 15, 0))
    target_m = next(true_m for _, true_m in ticks if true_m[2] > -0.13)
    assert result.outcome == "done"
    assert -target_m[1] * 1000 == pytest.approx(-15, abs=5)


def test_hanging_on_the_chamfer_is_a_miss_and_not_a_hold():
    result, _ = move(mount_shift_mm=(0, 30, 0), time_limit_s=14)
    assert (result.outcome, result.states[4:6]) == ("failed", ("land", "retreat"))


def test_it_lifts_and_retries_after_a_miss_and_gives_up_after_three():
    result, _ = move(mount_shift_mm=(0, 40, 0))
    assert (result.outcome, result.attempts, result.states.count("retreat")) == ("failed", 3, 3)
    assert result.reason.startswith("No attempt seated")


def test_it_refuses_when_the_spreader_will_not_hold_still():
    result, _ = move(wind_mps=25, pilot=PilotSettings(mode="auto", drop_widest_mm=0.1, move_timeout_s=8))
    assert result.outcome == "refused"
    assert "hold still" in result.reason


def test_a_cut_link_stops_the_crane():
    class CutOff(VirtualPlc):
        def scan(self, io, messages):
            return super().scan(io, messages if io.time_s < 2.5 else [])

    result, ticks = move(make_plc=CutOff)
    assert (result.outcome, result.states[-1]) == ("refused", "fault")
    assert next(tick.time_s for tick, _ in ticks if not tick.inputs.status.message.consent) <= 2.7


@pytest.mark.parametrize(
    ("arguments", "message"), [({"black_cameras": ["top"]}, "no camera 'top'"), ({"seed": -1}, "seed")]
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        move(**arguments)
