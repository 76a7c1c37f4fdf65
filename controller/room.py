"""The room between taller neighbours. The cameras do not measure it: the PLC tells it with the job."""

import math

import numpy as np

from cranepilot.controller.crane import length_m
from cranepilot.controller.estimator import Offset
from cranepilot.controller.gusts import GustGauge
from cranepilot.core.container import WIDTH_M
from cranepilot.hal.messages import Status
from cranepilot.vision.rig import Rig

_HOUSING_M = 0.06  # from a camera's centre to its housing's outside
_HEIGHT_DOUBT_M = 0.06
_WAIT_ABOVE_M = 0.3
_CLEAR_M = 1.0
_LEAST_M = 0.03
# Shares of the room: it goes in after keeping within the first, and comes out on passing the second.
_ENTER_SHARE, _LEAVE_SHARE = 0.4, 0.7
_STEADY_S = 1.5
_FREE_SWING_PER_GUST = 20.0


class Room:
    def __init__(self, rig: Rig, status: Status, carried_height_m: float, gauge: GustGauge) -> None:
        self.height_m, self._gauge = status.neighbour_height_m, gauge
        self._gap_m = status.neighbour_gap_m
        self._half_m = np.array([length_m(status.size_ft), WIDTH_M]) / 2
        cameras_m = np.array([camera.spreader_from_camera(status.size_ft)[:3, 3] for camera in rig.values()])
        between = cameras_m[:, 2] + carried_height_m - _HOUSING_M < self.height_m + _HEIGHT_DOUBT_M
        overhang_m = (np.abs(cameras_m[between, :2]) + _HOUSING_M - self._half_m).max(axis=0, initial=0)
        self._spare_m = status.neighbour_gap_m - overhang_m  # along and across
        self._unsteady_s = math.inf
        self._entered = False

    @property
    def too_tight(self) -> bool:
        return bool(self.height_m and self._spare_m.min() < _LEAST_M)

    @property
    def floor_m(self) -> float:
        """The lowest gap that it may descend to for now."""
        return 0.0 if self._entered or not self.height_m else self.height_m + _WAIT_ABOVE_M

    @property
    def clear_m(self) -> float:
        """The gap at which it can be left to swing."""
        return max(_CLEAR_M, self.height_m + _WAIT_ABOVE_M)

    def is_as_told(self, status: Status) -> bool:
        return (status.neighbour_height_m, status.neighbour_gap_m) == (self.height_m, self._gap_m)

    def watch(self, offset: Offset | None, now_s: float) -> None:
        if not self.height_m:
            return
        used = math.inf
        if offset and not self.too_tight:
            off_m = np.abs([offset.x_m, offset.y_m]) + abs(offset.yaw_rad) * self._half_m[::-1]
            used = (off_m / self._spare_m).max()
        self._unsteady_s = now_s if used > _ENTER_SHARE else min(self._unsteady_s, now_s)
        self._entered = used < _LEAVE_SHARE and (self._entered or self._may_enter(now_s))

    def _may_enter(self, now_s: float) -> bool:
        """A hold or a fault stops the steering, so there must be room to swing freely as well."""
        steady = now_s - self._unsteady_s >= _STEADY_S
        return steady and bool((_FREE_SWING_PER_GUST * self._gauge.gusts_m < self._spare_m).all())
