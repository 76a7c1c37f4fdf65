"""What one move was asked to do, fixed when it begins."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from cranepilot.controller.crane import Crane
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.container import HOLE_SPACING_ALONG_M
from cranepilot.hal.messages import Job, Locks, Status

_SHORTEST_ROPE_M = 1.0
_BOX_HEIGHTS_M = (1.0, 3.5)
_STACKING = (Job.STACK, Job.CARRY)


class Load(NamedTuple):
    """The box under the spreader."""

    mass_kg: float
    height_m: float

    @classmethod
    def weighed(cls, status: Status, crane: Crane) -> Self:
        return cls(max(0.0, status.load_kg - crane.spreader_kg), status.box_height_m)


@dataclass(frozen=True)
class Task:
    job: Job
    size_ft: int
    slewed: bool
    drives_report: bool
    settings: PilotSettings  # with a stack's heights and limits in place of a pick's

    @classmethod
    def asked(cls, status: Status, settings: PilotSettings) -> Self:
        """Advisory mode has no job to follow, and always measures for a pick."""
        job = status.job if settings.mode == "auto" else Job.PICK
        if job in _STACKING:
            settings = settings.model_copy(update=settings.stack.model_dump(exclude={"gust_within_mm"}))
        # A PLC sends 0 for what it lacks.
        reported = status.rope_m >= _SHORTEST_ROPE_M and status.gantry_m != 0 != status.trolley_m
        return cls(job, status.size_ft, status.slewed, reported or settings.mode == "auto", settings)

    @property
    def stacking(self) -> bool:
        return self.job in _STACKING

    def has_no_advice(self, status: Status) -> bool:
        """An offset from the spreader's own plane would overstate the room under a carried box."""
        return self.settings.mode == "advisory" and status.locks is Locks.LOCKED

    def misfit(self, status: Status) -> str:
        """What makes a status unusable for this move, if anything."""
        if status.size_ft != self.size_ft or self.size_ft not in HOLE_SPACING_ALONG_M:
            return f"a size of {status.size_ft} ft"
        if self.drives_report and status.rope_m < _SHORTEST_ROPE_M:
            return f"a rope of {status.rope_m:.1f} m"
        if status.slewed != self.slewed:
            return "the trolley slewed during the move"
        if self.stacking and not _BOX_HEIGHTS_M[0] < status.box_height_m < _BOX_HEIGHTS_M[1]:
            return f"a box height of {status.box_height_m:.1f} m"
        if self.job in (Job.LIFT, Job.CARRY) and status.clear_rope_m <= _SHORTEST_ROPE_M:
            return f"a clear rope length of {status.clear_rope_m:.1f} m"
        return ""


def unslewed(status: Status) -> Status:
    """The status with the gantry and the trolley along the spreader's axes."""
    if not status.slewed:
        return status
    return replace(
        status,
        gantry_m=-status.gantry_m,
        trolley_m=-status.trolley_m,
        gantry_mps=-status.gantry_mps,
        trolley_mps=-status.trolley_mps,
        slot_gantry_m=-status.slot_gantry_m,
        slot_trolley_m=-status.slot_trolley_m,
    )
