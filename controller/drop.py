"""The drop gate: whether the spreader may leave its hover and sink towards the castings."""

import math

from cranepilot.controller.planners.planner import corner_error_m
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.track import Track
from cranepilot.hal.messages import Quality, Status

HOVER_BAND_M = 0.1
_STAYS_OPEN_MM = 1.5  # so that noise does not make the hoist chatter
_CALM_S = 0.5


def is_hovering(settings: PilotSettings, track: Track) -> bool:
    return track.estimate is not None and track.estimate.gap_m < settings.hover_m + HOVER_BAND_M


class DropGate:
    """For one attempt. It widens while the spreader waits for a lull."""

    def __init__(self, settings: PilotSettings) -> None:
        self._settings = settings
        self._hovering_since_s = math.inf
        self.open = False  # down to the last call, it can close again

    def judge(self, status: Status, track: Track, forecast_mm: float, waits_for_lull: bool, now_s: float) -> None:
        """Each tick in which the spreader hovers, and nothing else forbids the drop."""
        settings, gate_mm = self._settings, self._settings.abort_beyond_mm
        self._hovering_since_s = min(self._hovering_since_s, now_s)
        if waits_for_lull:
            widened_mm = settings.drop_within_mm + settings.drop_widening_mmps * (now_s - self._hovering_since_s)
            gate_mm = min(widened_mm, settings.drop_widest_mm)
            if self.open:
                gate_mm += _STAYS_OPEN_MM
        gusty = False
        if track.load and track.estimate and track.estimate.sway:
            # The sway sensor is slow to show a gust, so a box that is passing through is not trusted to stop on cue.
            drift_m = corner_error_m(track.geometry.size_ft, _CALM_S * track.estimate.sway.rate[None])
            forecast_mm = max(forecast_mm, 1000 * drift_m)
            gusty = 1000 * track.estimate.gust_m > settings.stack.gust_within_mm
        measured = self.open or track.quality is Quality.MEASURED
        in_sight = measured and track.far_end_unseen_s <= settings.stale_vision_s
        slow = self.open or -status.hoist_mps <= settings.drop_mps
        self.open = not gusty and (in_sight or track.behind_load) and slow and forecast_mm <= gate_mm
