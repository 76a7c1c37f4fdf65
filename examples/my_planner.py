"""A planner of your own. Try it with: cranepilot campaign pick --sensor model --controller my_planner:PolePlacer"""

import numpy as np

from cranepilot.controller.crane import Crane
from cranepilot.controller.planners.planner import DROP_WINDOW_S, SWAYING, Plan, Sway

# The closed loop's three poles, in units of the pendulum's own frequency.
POLE = 0.9


class PolePlacer:
    """State feedback on each of x, y and yaw. A new one is made for every job."""

    def __init__(self, crane: Crane) -> None:
        self._top_speeds = np.array(crane.top_speeds)[SWAYING]

    def plan(self, sway: Sway) -> Plan:
        """Called 20 times a second. Every array holds x, y and yaw, measured from the target in SI units."""
        radps = sway.frequencies_radps
        # With place'' = radps² (rest - place) and rest' = speed, these gains put all three poles at -POLE × radps.
        on_rest, on_rate, on_place = 3 * POLE * radps, 3 * POLE**2 - 1, (POLE**3 - 3 * POLE) * radps
        speeds = -on_rest * sway.rest - on_rate * sway.rate - on_place * sway.place
        # The pilot drops when the forecast is near the target, so an honest one matters as much as the speeds.
        forecast = sway.place + np.outer(DROP_WINDOW_S, sway.rate)
        return Plan(np.clip(speeds, -self._top_speeds, self._top_speeds), forecast)
