from collections import Counter

import numpy as np
import pytest

from cranepilot.core.container import CORNER_NAMES, CORNER_SIGNS
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.vision.lockholes.turns import SearchTimer, Turns

CORNERS = [(name, corner) for corner, name in enumerate(CORNER_NAMES)]
FRONT_LEFT, FRONT_RIGHT, REAR_RIGHT = map(CORNER_NAMES.index, ("front_left", "front_right", "rear_right"))
STEREO = [("a", FRONT_LEFT), ("b", FRONT_LEFT), ("c", REAR_RIGHT), ("d", REAR_RIGHT)]
END_STEREO = [(camera, corner) for camera in "ab" for corner in (FRONT_LEFT, FRONT_RIGHT)]


def take_turns(offers, black=""):
    """What was seen in each tick, and how often each view was looked at."""
    turns, looks = Turns(), Counter()

    def look(views):
        looks.update(views)
        return {view: True for view in views if view[0] != black}

    return [list(turns.take(views, look)) for views in offers], looks


def test_four_corners_take_turns_by_diagonals():
    ticks, _ = take_turns([CORNERS] * 4)
    assert [{camera for camera, _ in seen} for seen in ticks] == 2 * [
        {"front_left", "rear_right"},
        {"front_right", "rear_left"},
    ]


@pytest.mark.parametrize("views", [CORNERS, STEREO, STEREO[::2], END_STEREO, END_STEREO[:2]])
def test_each_tick_sees_two_corners_and_all_views_share_the_work(views):
    ticks, looks = take_turns([views] * 10)
    assert all(len({corner for _, corner in seen}) == len(seen) == 2 for seen in ticks)
    assert looks == dict.fromkeys(views, 20 // len(views))


def test_a_black_camera_keeps_its_turn_but_costs_its_end_nothing():
    ticks, looks = take_turns([CORNERS] * 10, black="front_left")
    assert all({CORNER_SIGNS[corner, 0] for _, corner in seen} == {1, -1} for seen in ticks)
    assert (looks["front_left", FRONT_LEFT], looks.total()) == (5, 25)


def test_no_free_running_camera_is_starved():
    random = np.random.default_rng(0)
    _, looks = take_turns([view for view in CORNERS if random.random() < 0.6] for _ in range(200))
    assert min(looks[view] for view in CORNERS) > 60


def test_searches_come_twice_a_second_with_each_live_cameras_newest_frame():
    timer, searched = SearchTimer(), []
    assert timer.frames_due() == []
    for tick in range(21):
        camera = "dead" if tick == 0 else "ab"[tick % 2]
        timer.note([StillFrame(np.zeros((1, 1, 3), np.uint8), camera, tick / 20)])
        if frames := timer.frames_due():
            searched.append({frame.camera: frame.time_s for frame in frames})
    assert searched == [{"dead": 0}, {"a": 0.5, "b": 0.45}, {"a": 1, "b": 0.95}]


@pytest.mark.parametrize(("second_from_s", "searched_s"), [(0.125, 0.125), (9, 0.375)])
def test_the_first_search_waits_for_a_slow_camera_but_not_for_a_dead_one(second_from_s, searched_s):
    timer = SearchTimer(cameras=2)
    for time_s in np.arange(0, 1, 0.125):
        cameras = "ab" if time_s >= second_from_s else "a"
        timer.note([StillFrame(np.zeros((1, 1, 3), np.uint8), camera, time_s) for camera in cameras])
        if timer.frames_due():
            break
    assert time_s == searched_s
