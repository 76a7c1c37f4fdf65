"""Carrying a box with no target in sight: hoisting clear and travelling, on the sway sensor alone."""

import numpy as np

from cranepilot.controller.drives import DriveHistory
from cranepilot.controller.estimator import Estimator
from cranepilot.controller.pendulum import Pendulums
from cranepilot.controller.planners.planner import Sway, corner_error_m
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.task import Load
from cranepilot.core.transforms import rotation_zyx
from cranepilot.hal.codec import Received
from cranepilot.hal.messages import Status
from cranepilot.vision.lockholes.geometry import POSE_SIZE, YAW, HoleGeometry

_ARRIVED_M = 0.08
# The planner is shown a goal no further off than this: far ones make it swing the box hard to arrive a little sooner.
_LOOK_AHEAD_M = 2.0


class Transit:
    def __init__(
        self,
        received: Received[Status],
        settings: PilotSettings,
        drives: DriveHistory,
        geometry: HoleGeometry,
        to_slot: bool,
    ) -> None:
        """The goal is the job's slot, or else the place where the spreader is now."""
        status, pose = received.message, np.zeros(POSE_SIZE)
        if to_slot:
            goal_m = [status.slot_gantry_m - status.sway_x_m, status.slot_trolley_m - status.sway_y_m, 0]
            pose[:YAW] = rotation_zyx(-status.skew_rad) @ goal_m
        self._size_ft, self.to_slot = geometry.size_ft, to_slot
        load = Load.weighed(status, settings.crane)
        motion = Pendulums(settings.crane, geometry.size_ft, load, drives)
        self._estimator = Estimator(geometry, settings, motion, pose, received.sent_s, load)
        self.sway_believed_s = received.sent_s
        self.arrived = False

    def update(self, received: Received[Status], now_s: float) -> Sway:
        if self._estimator.fuse_sway(received):
            self.sway_believed_s = now_s
        sway = self._estimator.estimate(now_s).sway
        assert sway  # a pendulum always has one
        motions = np.array([sway.place, sway.rate / sway.frequencies_radps, sway.drive_speeds / sway.frequencies_radps])
        self.arrived = corner_error_m(self._size_ft, motions) < _ARRIVED_M
        beyond = sway.place - np.clip(sway.place, -_LOOK_AHEAD_M, _LOOK_AHEAD_M)
        return Sway(sway.place - beyond, sway.rate, sway.rest - beyond, sway.drive_speeds, sway.frequencies_radps)
