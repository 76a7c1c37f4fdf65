"""The operator's desk and the yard's map: which jobs the PLC passes on, with their particulars."""

from typing import Any

from cranepilot.hal.messages import NUMBER_LENGTH, Job
from cranepilot.sim.markings import number_of
from cranepilot.sim.physics.yard import Yard
from cranepilot.sim.scenario import Scenario

_JOBS = {"pick": [Job.PICK], "lift": [Job.LIFT], "stack": [Job.STACK], "cycle": [Job.LIFT, Job.CARRY]}
_TALLER_M = 0.05
# A lifted box's underside clears the tallest box by the first, and its slot by the second.
_ABOVE_TALLEST_M, _ABOVE_SLOT_M = 1.0, 4.0
_CHARACTER_S, _PRESS_S = 0.1, 0.5


class Desk:
    """Its operator holds consent throughout."""

    def __init__(self, yard: Yard, scenario: Scenario) -> None:
        self._yard, self._gap_m, self._jobs = yard, scenario.yard.gap_m, list(_JOBS[scenario.job])
        site = yard.site
        target = site.containers[0]
        self._box_height_m = (site.carried or target).height_m
        clear_m = max(box.top_m for box in site.containers) + _ABOVE_TALLEST_M
        if site.slot:
            clear_m = max(clear_m, site.slot.top_m + _ABOVE_SLOT_M)
        self.clear_rope_m = site.touchdown_rope_m - (clear_m + target.height_m - target.top_m)
        self._slot_m: list[float] = []  # as the map has it, once a box is on its way there
        self._number, self._override_s = "", scenario.inspection.override_at_s
        if (expected := scenario.inspection.expected) != "none":
            self._number = number_of(site.containers[0 if expected == "target" else len(site.targets)].look_seed)
        self.next_job()

    @property
    def has_more(self) -> bool:
        return bool(self._jobs)

    def next_job(self) -> None:
        self.job, stacks = self._jobs.pop(0), self._yard.stacks
        if self.job is Job.CARRY and (slot := self._yard.site.slot):
            stacks.aim_at((slot,))
            self._slot_m = (slot.world_from_container[:2, 3] + self._yard.site.slot_error_m).tolist()
        # The map knows the heights of whole boxes, not how they tilt.
        row_m = stacks.targets[0].world_from_container[1, 3]
        near = (box for box in stacks.containers if abs(box.world_from_container[1, 3] - row_m) < 3 + self._gap_m)
        taller_m = max(box.top_m for box in near) - stacks.target_top_m
        self._signals: dict[str, Any] = {
            "job": self.job,
            "consent": True,
            "neighbour_height_m": taller_m if taller_m > _TALLER_M else 0.0,
            "neighbour_gap_m": self._gap_m,
        }
        if self.job is not Job.PICK:
            self._signals |= {"box_height_m": self._box_height_m, "clear_rope_m": self.clear_rope_m}

    def signals(self) -> dict[str, Any]:
        if self._number and self.job in (Job.PICK, Job.LIFT):
            return self._signals | self._number_signals()
        if not self._slot_m:
            return self._signals
        gantry_m, trolley_m = self._yard.to_drives_m(*self._slot_m)
        return self._signals | {"slot_gantry_m": gantry_m, "slot_trolley_m": trolley_m}

    def _number_signals(self) -> dict[str, Any]:
        now_s, override_s = self._yard.time_s, self._override_s
        place = int(now_s / _CHARACTER_S) % NUMBER_LENGTH
        return {
            "number_expected": True,
            "number_place": place,
            "number_character": ord(self._number[place]),
            "number_override": override_s is not None and 0 <= now_s - override_s < _PRESS_S,
        }
