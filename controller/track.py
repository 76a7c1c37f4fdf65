"""The life of a track: found from a first fix, kept while sightings agree with it, and dropped when they stop."""

import math
from collections.abc import Sequence

from cranepilot.controller.estimator import Estimate, Estimator
from cranepilot.controller.motion import Motion
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.task import Load
from cranepilot.core.arrays import Floats
from cranepilot.core.container import CORNER_SIGNS, WIDTH_M
from cranepilot.hal.codec import Received
from cranepilot.hal.messages import Quality, Status
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.pose import solve_pose
from cranepilot.vision.lockholes.sighting import Observation, Sighting

_LOST_AFTER_S = 0.8
_SETTLED_AFTER_S = 0.4  # by then the swing's speed is known
_REAPPEARING_S = 0.5  # after climbing back into sight, until the pictures show it
_WORTH_PREDICTING_M = 0.025
_CAMERA_BLIND_S = 1.5
_NEAR_M, _HIGHEST_M = 0.45, 6.0  # any further to the side or up, and losing the holes is no fault of the cameras
# A carried box hides one end this much sooner when it is tall, or a little off along its length.
_HIDDEN_EARLY_M = 0.5
_SET_DOWN_SHARE = 0.8  # of the hanging weight


class Track:
    def __init__(self, geometry: HoleGeometry, settings: PilotSettings, motion: Motion, load: Load | None) -> None:
        self.geometry, self._settings, self._motion, self.load = geometry, settings, motion, load
        self._estimator: Estimator | None = None
        self.found_s = self._low_s = self.sway_believed_s = -math.inf
        self._ends_seen_s: dict[float, float] = {}
        self._cameras_seen_s: dict[str, float] = {}
        self._corners_seen_s = [-math.inf] * len(CORNER_SIGNS)
        ends = [camera.end for camera in geometry.rig.values()]
        self.has_lone_camera = 1 in (ends.count(1), ends.count(-1))  # at one of the ends
        self.estimate: Estimate | None = None
        self.quality = Quality.NONE
        self.settled = False
        self.hidden = False  # whether the spreader was last known to be too low to see the holes
        # In advisory mode, as last known: whether it is over the target, and whether the cameras should show its holes.
        self.near, self.in_view = False, True
        self.set_down = False  # whether the carried box has touched; the estimate then stays as it was
        self.search_reason = ""  # why perception last found nothing

    def predict(self, time_s: float) -> Floats | None:
        return self._estimator.pose(time_s) if self._estimator else None

    def sinking_mps(self, time_s: float) -> float:
        return self._estimator.sinking_mps(time_s) if self._estimator else 0.0

    def forget(self) -> None:
        self._estimator, self.estimate, self.quality, self.settled = None, None, Quality.NONE, False
        self.set_down = False

    @property
    def lost(self) -> bool:
        return self._estimator is None

    @property
    def behind_load(self) -> bool:
        """Whether the carried box hides the holes for certain, leaving all to the sway sensor."""
        return bool(self.load and self.estimate and self.estimate.gap_m < self._settings.hidden_below_m)

    @property
    def far_end_unseen_s(self) -> float:
        """For how long only one end of the container has been in sight."""
        return max(self._ends_seen_s.values()) - min(self._ends_seen_s.values())

    @property
    def blind_cameras(self) -> list[str]:
        """Those that have added nothing for a while, though others have."""
        newest_s = max(self._cameras_seen_s.values())
        return [name for name, seen_s in self._cameras_seen_s.items() if newest_s - seen_s > _CAMERA_BLIND_S]

    def sees_every_hole(self, now_s: float) -> bool:
        """Only advisory mode keeps count."""
        return now_s - min(self._corners_seen_s) <= self._settings.stale_vision_s

    def update(self, observation: Observation, received: Received[Status], now_s: float) -> list[Sighting]:
        """Returns the sightings that it believed."""
        settings, sightings = self._settings, observation.sightings
        self.search_reason = observation.reason or self.search_reason
        if not self._estimator:
            self._start(sightings, now_s)
        if not self._estimator:
            return []
        if self.load and self.behind_load:
            self.set_down |= received.message.load_kg < _SET_DOWN_SHARE * (
                settings.crane.spreader_kg + self.load.mass_kg
            )
        believed = self._estimator.fuse(sightings)
        if self.load and (self.set_down or self._estimator.fuse_sway(received)):
            self.sway_believed_s = now_s
        if self.set_down:
            return believed
        self._ends_seen_s |= {CORNER_SIGNS[sighting.corner, 0]: now_s for sighting in believed}
        self._cameras_seen_s |= {sighting.camera: now_s for sighting in believed}
        estimate = self._estimator.estimate(now_s)
        unseen_s = now_s - max(self._ends_seen_s.values())
        if settings.mode == "advisory":
            unseen_s = self._follow_person(estimate, believed, now_s)
        early_m = _HIDDEN_EARLY_M if self.load else (settings.hover_m - settings.hidden_below_m) / 2
        if estimate.gap_m < settings.hidden_below_m + early_m:
            self._low_s = now_s
        self.hidden = now_s - self._low_s < _REAPPEARING_S
        if unseen_s <= settings.stale_vision_s:
            self.quality = Quality.MEASURED
        elif self.hidden and unseen_s <= settings.predict_for_s and self._can_predict(estimate):
            self.quality = Quality.PREDICTED
        elif unseen_s <= _LOST_AFTER_S:
            self.quality = Quality.NONE
        else:
            self.forget()
        self.estimate = estimate if self.quality else None
        self.settled = bool(self.quality) and now_s - self.found_s >= _SETTLED_AFTER_S
        return believed

    def _follow_person(self, estimate: Estimate, believed: Sequence[Sighting], now_s: float) -> float:
        """Returns for how long the target has been unseen, by the stricter rule of advisory mode.

        No supervisor doubts these offsets. One hole leaves the yaw free, and a person may move on to another box.
        """
        for sighting in believed:
            self._corners_seen_s[sighting.corner] = now_s
        aside_m = max(abs(estimate.offset.x_m), abs(estimate.offset.y_m))
        unseen_s = math.inf if aside_m > WIDTH_M / 2 else now_s - sorted(self._corners_seen_s)[-2]
        self.near = aside_m < _NEAR_M and estimate.gap_m < _HIGHEST_M
        self.in_view = unseen_s <= self._settings.stale_vision_s or (self.near and self._pictured(estimate) > 1)
        return unseen_s

    def _pictured(self, estimate: Estimate) -> int:
        """How many holes lie inside some camera's picture."""
        geometry = self.geometry
        return len({hole for camera in geometry.rig for hole in geometry.rims_in_view_px(estimate.pose, camera)})

    def _can_predict(self, estimate: Estimate) -> bool:
        """Without the drives' feedback, a prediction soon says nothing."""
        return estimate.sway is not None or estimate.offset.sigma_m < _WORTH_PREDICTING_M

    def _start(self, sightings: Sequence[Sighting], now_s: float) -> None:
        if len({sighting.corner for sighting in sightings}) < 2:
            return
        earliest = {(sighting.camera, sighting.corner): sighting for sighting in reversed(sightings)}
        fit = solve_pose(self.geometry, list(earliest.values())[::-1])
        if fit.is_consistent:
            first_s = min(sighting.time_s for sighting in sightings)
            self._estimator = Estimator(self.geometry, self._settings, self._motion, fit.pose, first_s, self.load)
            self.found_s, self.sway_believed_s, self.search_reason = now_s, now_s, ""
            self._cameras_seen_s = dict.fromkeys(self.geometry.rig, now_s)
            self._ends_seen_s = dict.fromkeys(CORNER_SIGNS[:, 0], -math.inf)
