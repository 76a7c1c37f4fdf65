"""Whether a box may hang under the spreader, where an advisory PLC does not send the twistlocks' state."""

from cranepilot.controller.track import Track
from cranepilot.hal.messages import Locks, Quality, Status

# Gaps from the spreader's own plane. A box is 2.44 to 2.9 m tall, and hides the holes from about 1.8 m above them.
CLEAR_WITH_A_BOX_M = 5.3
_HIDDEN_BY_A_BOX_M, _NO_BOX_FITS_M = 3.5, 2.4
_UNDER_THE_BOX_M = 0.08  # any further off, and a hole may show beside it


class Hanging:
    def __init__(self) -> None:
        self.told = False  # whether the PLC tells of the twistlocks, and so of the landed pins
        self._low = False
        self._empty_track_s: float | None = None  # when the track was found that showed an empty spreader
        self._seen_empty = False

    @property
    def possible(self) -> bool:
        return not (self.told or self._seen_empty)

    @property
    def may_hide_holes(self) -> bool:
        """As last known."""
        return self.possible and self._low

    def watch(self, status: Status, track: Track, now_s: float) -> None:
        self.told |= status.locks is not Locks.NEITHER
        if not (estimate := track.estimate) or track.quality is not Quality.MEASURED:
            return
        covered = track.sees_every_hole(now_s) or estimate.offset.corner_error_m < _UNDER_THE_BOX_M
        if estimate.gap_m < (_HIDDEN_BY_A_BOX_M if covered else _NO_BOX_FITS_M):
            self._empty_track_s = track.found_s
        self._seen_empty, self._low = self._empty_track_s == track.found_s, estimate.gap_m < CLEAR_WITH_A_BOX_M
