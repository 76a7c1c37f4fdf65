"""All that the page shows of one tick, in the operator's own directions: right, forward and clockwise."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cranepilot.app.hud.banner import banner, is_alarm
from cranepilot.app.hud.corners import CloseUp, CloseUps, Outlines
from cranepilot.app.hud.facing import OPPOSITE, cab_from_spreader, corners_on_screen
from cranepilot.app.hud.hud import View
from cranepilot.app.hud.inspection import inspection_view
from cranepilot.app.hud.settings import AS_DRAWN, Facing, HudSettings
from cranepilot.controller.events import RESPONSES, Notice
from cranepilot.controller.tick import Inputs, Tick
from cranepilot.core.arrays import Floats
from cranepilot.core.container import half_spacings_m
from cranepilot.hal.cameras.frame import Frame
from cranepilot.hal.cameras.jpeg import picture_url
from cranepilot.hal.messages import Locks
from cranepilot.vision.rig import Rig

# Along and across: how far off a twistlock's cone still guides it in, and how far off a stacked box may stand.
_CONE_M, _STACK_M = (0.05, 0.025), (0.038, 0.025)


class Effort(NamedTuple):
    size_px: int  # of a close-up
    most_s: float  # after this long, no more close-ups are begun


_FULL = Effort(256, math.inf)


class Viewer:
    """Takes ticks in order, though any may be left out."""

    def __init__(self, rig: Rig, settings: HudSettings, auto: bool, recorded: bool = False) -> None:
        self._rig, self._settings, self._auto, self._recorded = rig, settings, auto, recorded
        self._spreader_reports = auto  # an advisory PLC need not send the locks and pins, which then read as zeros
        self._face(settings.facing or AS_DRAWN)

    def skip(self, tick: Tick, frames: Sequence[Frame], outlines_px: Outlines) -> dict[int, CloseUp]:
        """Follow a tick without drawing it."""
        if received := tick.inputs.status:
            status, facing = received.message, self._settings.facing or AS_DRAWN
            self._spreader_reports |= status.locks is not Locks.NEITHER or bool(status.landed_pins)
            facing = OPPOSITE[facing] if status.slewed and not self._settings.cab_slews else facing
            if facing != self._facing:
                self._face(facing)
        return self._close_ups.update(tick, frames, outlines_px)

    def view(self, tick: Tick, frames: Sequence[Frame], outlines_px: Outlines, effort: Effort = _FULL) -> View:
        camera_problems = tick.inputs.camera_problems
        status = tick.inputs.status.message if tick.inputs.status else None
        close_ups = self.skip(tick, frames, outlines_px).items()
        self._draw({corner: each for corner, each in close_ups if each.frame.camera not in camera_problems}, effort)
        spreader = status if self._spreader_reports else None

        def corner_view(corner: int) -> View:
            close_up, shown = self._drawn.get(corner, (None, {}))
            camera = close_up.frame.camera if close_up else next(iter(self._close_ups.cameras_of(corner)), None)
            pin = spreader and bool(spreader.landed_pins >> corner & 1)
            marks = {} if tick.offset else {"aim": None, "rim": None}
            return {"camera": camera, "problem": camera_problems.get(camera or "", ""), "pin": pin, **shown, **marks}

        carried_m = status.box_height_m if status and status.locks is Locks.LOCKED else 0.0
        return {
            "auto": self._auto,
            "oriented": self._settings.facing is not None,
            "state": tick.state.name.capitalize(),
            "banner": banner(tick, self._auto)._asdict(),
            "notices": [_notice_view(notice, tick.inputs) for notice in sorted(tick.notices, key=_urgency)],
            "size_ft": status and status.size_ft,
            "linked": status is not None,
            "locks": spreader and spreader.locks.name.lower(),
            "cameras": [{"name": name, "problem": camera_problems.get(name, "")} for name in self._rig],
            "corners": [corner_view(corner) for corner in self._order],
            "box_mm": np.abs(self._turned_mm(half_spacings_m(self._close_ups.size_ft))).tolist(),
            "zone_mm": np.abs(self._turned_mm(_STACK_M if carried_m else _CONE_M)).tolist(),
            "inspection": tick.inspection and inspection_view(tick.inspection),
            "guidance": self._guidance(tick, carried_m),
        }

    def _face(self, facing: Facing) -> None:
        self._facing, self._close_ups = facing, CloseUps(self._rig, facing, self._recorded)
        self._cab_from_spreader, self._order = cab_from_spreader(facing), corners_on_screen(facing)
        self._drawn: dict[int, tuple[CloseUp, View]] = {}

    def _draw(self, close_ups: Mapping[int, CloseUp], effort: Effort) -> None:
        """The oldest first, so that on a slow computer the corners take turns."""
        deadline_s = time.monotonic() + effort.most_s
        drawn = self._drawn = {corner: old for corner, old in self._drawn.items() if corner in close_ups}
        for corner in sorted(close_ups, key=lambda corner: drawn[corner][0].shown_s if corner in drawn else -math.inf):
            if corner not in drawn or drawn[corner][0] is not close_ups[corner]:
                drawn[corner] = close_ups[corner], _drawn(close_ups[corner], effort.size_px)
                if time.monotonic() > deadline_s:
                    break

    def _guidance(self, tick: Tick, carried_m: float) -> View | None:
        if (offset := tick.offset) is None:
            return None
        cue, now = tick.cue, (offset.x_m, offset.y_m, offset.yaw_rad)
        return {
            "quality": tick.quality.name.lower(),
            "now": self._way(now),
            "settle": self._way(cue.settle) if cue.settle else None,
            "arrows": [*(self._cab_from_spreader @ cue.arrows[:2]).astype(int).tolist(), -cue.arrows[2]],
            "swing_mm": np.abs(self._turned_mm(cue.swing_m)).tolist() if cue.swing_m else None,
            "path_mm": self._turned_mm(cue.path_m).tolist() if cue.path_m else [],
            "height_m": round(max(0.0, -offset.z_m - carried_m), 3),
            "sigma_mm": round(1000 * offset.sigma_m, 1),
        }

    def _way(self, offset: Sequence[float]) -> list[float]:
        """Millimetres to the right and forward, and degrees clockwise."""
        return [*self._turned_mm(offset[:2]).tolist(), round(-math.degrees(offset[2]), 3)]

    def _turned_mm(self, xy_m: ArrayLike) -> Floats:
        turned_mm: Floats = np.round(1000 * np.asarray(xy_m) @ self._cab_from_spreader.T, 1)
        return turned_mm


def _notice_view(notice: Notice, inputs: Inputs) -> View:
    _, what, cure = RESPONSES[notice.event]
    # While each corner tells its own camera's problem, each kind is said once here.
    kinds = dict.fromkeys(inputs.camera_problems.values() if notice.detail == inputs.camera_problem else ())
    return {"what": what, "cure": cure, "detail": "; ".join(kinds) or notice.detail, "alarm": is_alarm(notice)}


def _urgency(notice: Notice) -> tuple[bool, bool]:
    return not is_alarm(notice), not RESPONSES[notice.event].cure


def _drawn(close_up: CloseUp, size_px: int) -> View:
    """Outlines are in hundredths of the picture's side."""
    patch = close_up.cut(size_px)

    def outline(points_px: Floats | None) -> object:
        if points_px is None:
            return None
        return np.round((patch.from_frame(points_px) + 0.5) * 100 / size_px, 1).tolist()

    return {"picture": picture_url(patch.pixels), "aim": outline(close_up.aim_px), "rim": outline(close_up.rim_px)}
