"""What is wrong with the cameras' view of the target, or with the offset from it, at each stage of a move."""

from collections.abc import Iterator

from cranepilot.controller.drop import is_hovering
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.senses import Senses
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.track import Track
from cranepilot.hal.messages import Locks, State, Status
from cranepilot.vision.lockholes.reasons import NOTHING_THERE

_FAR_END_UNSEEN_S = 1.0
_GAP_SIGMA_M = 0.025  # the most doubt about a carried box's height above the target


def while_searching(settings: PilotSettings, track: Track, camera_problem: str, searched_s: float) -> Iterator[Notice]:
    if settings.mode == "auto":
        yield Notice(Event.SEARCHING)
        if not track.estimate and searched_s > settings.acquire_timeout_s:
            yield Notice(Event.NO_TARGET, camera_problem or track.search_reason)
        return
    if not track.hidden:
        yield Notice(Event.SEARCHING, "" if track.search_reason in NOTHING_THERE else track.search_reason)
    if camera_problem:
        yield Notice(Event.CAMERA_BLIND, camera_problem)


def while_tracking(
    settings: PilotSettings, state: State, track: Track, camera_problem: str, forecast_mm: float, seating: bool
) -> Iterator[Notice]:
    """`seating` says that a landed pin was pressed a moment ago."""
    auto, estimate = settings.mode == "auto", track.estimate
    # An end that drops out of sight may be a passing glare, unless a lost camera can be the cause.
    far_end_limit_s = settings.stale_vision_s if camera_problem or track.has_lone_camera else _FAR_END_UNSEEN_S
    if state is State.LAND and track.hidden and estimate is None:
        # The prediction has run out. Holding here would leave the cones resting on the castings.
        if not seating:
            yield Notice(Event.MISSED)
    elif estimate is None:
        why = camera_problem or track.search_reason
        yield Notice(Event.OUT_OF_TIME if track.load and track.hidden else Event.VISION_STALE, why)
    elif state is State.LAND:
        # No cone guides a box, so only the estimate can tell that it stands askew.
        if track.set_down and (off_mm := estimate.offset.corner_error_m * 1000) > settings.release_within_mm:
            yield Notice(Event.MISSED, f"{off_mm:.0f} mm off")
        elif track.load and not track.set_down and forecast_mm > settings.abort_beyond_mm:
            yield Notice(Event.DRIFTED)
    elif auto and not (track.load or track.hidden) and track.far_end_unseen_s > far_end_limit_s:
        yield Notice(Event.FAR_CORNERS_UNCERTAIN)
    elif auto and _too_uncertain(settings, track):
        yield Notice(Event.OFFSET_UNCERTAIN, f"±{estimate.offset.sigma_m * 1000:.0f} mm")
    elif track.blind_cameras:
        yield Notice(Event.CAMERA_BLIND, camera_problem or ", ".join(track.blind_cameras))


def sight_not_expected(status: Status, senses: Senses, camera_problem: str) -> bool:
    """A person lands, carries and travels at will, and none of it is the cameras' fault."""
    if status.landed_pins or status.locks is Locks.LOCKED:
        return True
    track, in_view = senses.track, senses.track.in_view and not senses.hanging.may_hide_holes
    return track.estimate is None and (track.hidden or not (in_view or camera_problem))


def _too_uncertain(settings: PilotSettings, track: Track) -> bool:
    """Judged where the cameras have done all that they can."""
    at_last_sight = track.hidden if track.load else is_hovering(settings, track) and not track.hidden
    if track.estimate is None or not at_last_sight:
        return False
    doubts_height = track.load is not None and track.estimate.gap_sigma_m > _GAP_SIGMA_M
    return doubts_height or track.estimate.offset.sigma_m * 1000 > settings.drop_sigma_mm
