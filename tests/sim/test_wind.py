"""What the pilot does about gusts, in the closed loop on modelled sightings."""

from itertools import pairwise

import pytest

from cranepilot.controller.events import Event
from cranepilot.hal.messages import State
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import BUILT_IN
from cranepilot.sim.sensors import modelled_sensors


def move(name, seed, pilot=None, **changes):
    """The result, and each tick with the spreader's true height above the target."""
    seen, scenario = [], BUILT_IN[name]
    scenario = scenario.model_copy(update=changes | {"pilot": scenario.pilot.model_copy(update=pilot)})

    def note(tick, _frames, yard):
        seen.append((tick, yard.world_from_spreader[2, 3] - yard.containers[0].top_m))

    return run_move(scenario, seed, modelled_sensors, note), seen


def test_a_drop_is_waved_off_below_the_cameras_sight_and_tried_again_without_a_hold():
    result, seen = move("pick", 500003, wind_mps=13)
    hovering_m = [height_m for tick, height_m in seen if tick.state is State.DESCEND]
    assert any(0.11 < before_m < min(after_m - 0.002, 0.25) for before_m, after_m in pairwise(hovering_m))
    assert (result.states, result.attempts) == (("idle", "acquire", "align", "descend", "land", "lock", "done"), 1)


def test_with_no_lull_it_climbs_clear_and_refuses():
    result, seen = move("pick", 1, {"patience_s": 9, "drop_within_mm": 0.01, "drop_widest_mm": 0.01}, wind_mps=10)
    (last, height_m), lowest_m = seen[-1], min(height_m for _, height_m in seen)
    assert (result.outcome, last.command.event) == ("refused", Event.TOO_WINDY)
    assert lowest_m < 0.4 < 0.9 < height_m


def test_it_stays_above_taller_neighbours_where_a_free_swing_would_reach_them():
    result, seen = move("taller-neighbours", 500009, {"patience_s": 20}, wind_mps=15, rope_m=22)
    assert (result.outcome, seen[-1][0].command.event) == ("refused", Event.TOO_WINDY)
    assert min(height_m for _, height_m in seen) > 2.7


@pytest.mark.parametrize(("wind_mps", "outcome", "event"), [(3, "done", 0), (12, "failed", Event.WOULD_SWING)])
def test_an_empty_box_is_left_on_its_wagon_when_the_wind_blows_along_it(wind_mps, outcome, event):
    result, seen = move("wagon", 0, wind_mps=wind_mps, load_kg=2300)
    assert (result.outcome, seen[-1][0].command.event) == (outcome, event)


def test_a_heavy_box_that_stands_askew_is_lifted_again_without_an_overload():
    result, seen = move("stack", 1, {"release_within_mm": 0.01, "attempts": 1}, load_kg=30000)
    assert (result.states[-3:], seen[-1][0].command.event) == (("land", "retreat", "fault"), Event.OUT_OF_ATTEMPTS)


def test_the_referee_watches_a_load_that_is_left_swinging(monkeypatch):
    monkeypatch.setattr("cranepilot.controller.room._FREE_SWING_PER_GUST", 0.01)
    blinded = {"black_cameras": ("front_left", "front_right", "rear_left", "rear_right"), "black_from_s": 17}
    result, _ = move("taller-neighbours", 7000, {"hold_timeout_s": 0.1}, wind_mps=15, rope_m=22, size_ft=40, **blinded)
    assert (result.states[-1], result.outcome, result.reason) == ("fault", "unsafe", "Struck a neighbour")
