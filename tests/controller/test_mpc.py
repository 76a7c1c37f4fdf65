import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.planners.mpc import MpcPlanner
from cranepilot.controller.planners.planner import SWAYING, Sway, corner_error_m
from cranepilot.controller.settings import TICK_S


def test_a_swinging_load_far_away_comes_to_rest_within_the_drives_limits():
    crane = Crane()
    planner, radps = MpcPlanner(crane), np.array(crane.sway_radps(12, 40))
    top_speeds, top_accelerations = np.array([crane.top_speeds, crane.top_accelerations])[:, SWAYING]
    rest = np.array([1.0, -0.5, 0.05])
    place, rate, speeds = rest + np.array([0.1, 0.2, 0]), np.zeros(3), np.zeros(3)
    for _ in range(300):
        change = (planner.plan(Sway(place, rate, rest, speeds, radps)).speeds - speeds) * -np.expm1(-TICK_S / 0.15)
        speeds = speeds + change
        assert (np.abs(change) / TICK_S <= top_accelerations).all()
        assert (np.abs(speeds) <= top_speeds).all()
        rest = rest + speeds * TICK_S
        rate = rate - radps**2 * (place - rest) * TICK_S
        place = place + rate * TICK_S
    assert corner_error_m(40, np.array([place, rest, rate])) < 0.001
