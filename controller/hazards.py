"""What the load, its neighbours and the wind forbid in an automatic move."""

import math

from cranepilot.controller.drop import HOVER_BAND_M
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.senses import IN_TRANSIT, WATCHING, Senses
from cranepilot.controller.settings import PilotSettings
from cranepilot.hal.messages import State, Status

_SWAY_SILENT_S = 0.3
# Of the gap to the next box in line. The sway sensor's bias hides a small lean, so the gusts count too.
_LEAN_SHARE, _GUST_SHARE = 0.6, 0.014


def hazard(
    settings: PilotSettings, state: State, status: Status, senses: Senses, giving_up: bool, now_s: float
) -> Notice | None:
    """The first that stands."""
    load, estimate = senses.track.load, senses.track.estimate
    if status.overload:
        return Notice(Event.OVERLOAD, f"{status.load_kg / 1000:.0f} t")
    if status.twin_boxes:
        return Notice(Event.TWIN_BOXES)
    if load and status.landed_pins and status.load_kg > settings.crane.spreader_kg + load.mass_kg / 2:
        # Taken for a touchdown, it would end the steering and release the box unchecked.
        return Notice(Event.NOT_READY, "a landed pin is pressed while the box hangs")
    if senses.room.too_tight:
        return Notice(Event.NO_ROOM)
    if giving_up and estimate and estimate.gap_m > senses.room.clear_m - HOVER_BAND_M:
        return Notice(Event.TOO_WINDY)
    needs_sway = state in IN_TRANSIT or (load and state in WATCHING)
    if needs_sway and (not status.sway_valid or senses.sway_silent_s(now_s) > _SWAY_SILENT_S):
        return Notice(Event.SWAY_LOST)
    if state is State.TRIAL and status.slack_rope and _would_swing(settings, status, senses):
        return Notice(Event.WOULD_SWING)
    return None


def _would_swing(settings: PilotSettings, status: Status, senses: Senses) -> bool:
    """A box catches several times the wind that the spreader did, and swings out as it leaves its seat."""
    gap_m = status.neighbour_gap_m or math.inf
    leaning = 1000 * max(abs(status.sway_x_m), abs(status.sway_y_m)) > settings.lift_within_mm
    gusty = senses.close_set and bool(senses.gauge.gusts_m[0] > _GUST_SHARE * gap_m)
    return leaning or gusty or gap_m < settings.lift_gap_m or abs(status.sway_x_m) > _LEAN_SHARE * gap_m
