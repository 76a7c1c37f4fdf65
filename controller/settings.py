"""What a site may tune about the pilot."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from cranepilot.controller.crane import Crane
from cranepilot.core.settings import Settings

TICK_S = 0.05


class PilotSettings(Settings):
    mode: Literal["advisory", "auto"] = "advisory"
    crane: Crane = Crane()

    # Heights are from the highest casting up to the spreader's landing plane.
    hidden_below_m: PositiveFloat = 0.25
    hover_m: PositiveFloat = 0.32
    retreat_m: PositiveFloat = 1.0
    drop_mps: Annotated[float, Field(gt=0, lt=0.3)] = 0.24

    # Errors are at the worst corner. The drop gate starts tight and opens towards its widest as the pilot waits.
    descend_within_mm: PositiveFloat = 150.0
    drop_within_mm: PositiveFloat = 1.5
    drop_widening_mmps: PositiveFloat = 0.7
    drop_widest_mm: PositiveFloat = 12.0
    drop_sigma_mm: PositiveFloat = 5.0
    abort_beyond_mm: PositiveFloat = 25.0

    attempts: PositiveInt = 3
    stale_vision_s: PositiveFloat = 0.17
    predict_for_s: PositiveFloat = 3.0
    acquire_timeout_s: PositiveFloat = 4.0
    hold_timeout_s: PositiveFloat = 4.0
    land_timeout_s: PositiveFloat = 6.0
    lock_timeout_s: PositiveFloat = 4.0
    move_timeout_s: PositiveFloat = 110.0

    @model_validator(mode="after")
    def _hovers_in_sight(self) -> Self:
        if not self.hidden_below_m < self.hover_m < self.retreat_m:
            raise ValueError("hover_m should lie between hidden_below_m and retreat_m")
        return self
