"""What a site may tune about the pilot."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from cranepilot.controller.crane import Crane
from cranepilot.core.settings import LongSeconds, Metres, Seconds, Settings

TICK_S = 0.05


class StackSettings(Settings):
    """These replace the pilot's settings of the same names while it stacks. Heights are up to the box's underside."""

    hidden_below_m: Metres = Field(default=1.8, description="The carried box hides the holes below this height")
    hover_m: Metres = Field(default=0.1, description="The height at which it waits to drop")
    retreat_m: Metres = Field(default=3.2, description="The height to which it lifts to look again after a miss")
    drop_mps: float = Field(default=0.22, gt=0, lt=0.3, description="The speed of the drop")
    drop_within_mm: PositiveFloat = Field(default=2.0, description="The forecast error that opens the drop gate")
    drop_widening_mmps: PositiveFloat = Field(default=0.4, description="How fast the gate widens while it waits")
    drop_sigma_mm: PositiveFloat = Field(default=13.0, description="The most uncertain offset to go on blind with")
    gust_within_mm: PositiveFloat = Field(
        default=14.0, description="It waits while gusts throw the box further than this"
    )
    predict_for_s: Seconds = Field(default=60.0, description="How long it steers with the holes hidden")
    acquire_timeout_s: Seconds = Field(default=8.0, description="The longest search for a target")

    @model_validator(mode="after")
    def _retreats_into_sight(self) -> Self:
        if not self.hover_m < self.hidden_below_m < self.retreat_m:
            raise ValueError("hidden_below_m should lie between hover_m and retreat_m")
        return self


class CueSettings(Settings):
    """The person, and the levers, that advisory mode's cue is timed for."""

    reaction_s: float = Field(default=0.5, ge=0, le=1.5, description="From a change of the cue until a lever moves")
    creep_mps: PositiveFloat = Field(default=0.03, description="Gantry and trolley speed for a single arrow")
    move_mps: PositiveFloat = Field(default=0.15, description="Their speed for a double arrow")
    creep_degps: PositiveFloat = Field(default=0.12, description="The skew drive's speed for a single arrow")
    move_degps: PositiveFloat = Field(default=0.5, description="Its speed for a double arrow")
    lower_mps: float = Field(default=0.2, gt=0, lt=0.3, description="The hoist's speed when the cue says aligned")
    along_mm: PositiveFloat = Field(default=40.0, description="Aligned means every corner within this, lengthwise")
    across_mm: PositiveFloat = Field(default=20.0, description="And within this, across")
    rope_m: PositiveFloat = Field(default=12.0, description="The usual rope length at touchdown, if the PLC sends none")


class PilotSettings(Settings):
    mode: Literal["advisory", "auto"] = Field(
        default="advisory", description="advisory sends only offsets; auto also drives"
    )
    crane: Crane = Field(default=Crane(), description="The crane's data sheet")

    # Heights are from the highest casting up to the spreader's landing plane.
    hidden_below_m: Metres = Field(default=0.25, description="The spreader hides the holes below this height")
    hover_m: Metres = Field(default=0.32, description="The height at which it waits to drop")
    retreat_m: Metres = Field(default=1.0, description="The height to which it lifts after a miss")
    number_from_m: Metres = Field(default=3.5, description="The height at which it waits for an expected number")
    drop_mps: float = Field(default=0.24, gt=0, lt=0.3, description="The speed of the drop")

    # Errors are at the worst corner. The drop gate starts tight and opens towards its widest as the pilot waits.
    descend_within_mm: PositiveFloat = Field(default=400.0, description="It descends once this near")
    drop_within_mm: PositiveFloat = Field(default=1.5, description="The forecast error that opens the drop gate")
    drop_widening_mmps: PositiveFloat = Field(default=0.7, description="How fast the gate widens while it waits")
    drop_widest_mm: PositiveFloat = Field(default=12.0, description="The widest that the gate gets")
    drop_sigma_mm: PositiveFloat = Field(default=5.0, description="The most uncertain offset to drop on")
    abort_beyond_mm: PositiveFloat = Field(default=25.0, description="The forecast error that calls off a drop")
    release_within_mm: PositiveFloat = Field(default=16.0, description="A box set down further off is lifted again")

    trial_mps: float = Field(default=0.03, gt=0, le=0.05, description="The speed of a trial lift")
    trial_m: Metres = Field(default=0.1, description="How much rope a trial lift takes in once it is taut")
    lift_within_mm: PositiveFloat = Field(default=60.0, description="It lifts only with the ropes this near to plumb")

    lift_gap_m: Metres = Field(default=0.05, description="It leaves a box nearer than this to the next in line")

    camera_timing_s: float = Field(
        default=0.0, ge=0, le=0.1, description="One sigma of the error in frames' timestamps; 0 for triggered cameras"
    )
    sway_delay_s: float = Field(default=0.06, ge=0, le=0.5, description="How late the sway sensor's readings are")

    attempts: PositiveInt = Field(default=3, description="It gives up after this many misses")
    stale_vision_s: float = Field(default=0.17, gt=0, le=0.8, description="It holds after this long without a sighting")
    predict_for_s: Seconds = Field(default=3.0, description="How long it steers with the holes hidden")
    acquire_timeout_s: Seconds = Field(default=4.0, description="The longest search for a target")
    hold_timeout_s: Seconds = Field(default=4.0, description="The longest hold")
    number_timeout_s: Seconds = Field(default=6.0, description="It holds if an expected number is not read by then")
    override_timeout_s: LongSeconds = Field(default=60.0, description="The longest hold for a wrong or unread number")
    land_timeout_s: Seconds = Field(default=6.0, description="The longest drop")
    lock_timeout_s: Seconds = Field(default=4.0, description="The longest turn of the twistlocks")
    patience_s: LongSeconds = Field(default=30.0, description="The longest wait for a drop; then it climbs and refuses")
    move_timeout_s: LongSeconds = Field(default=110.0, description="The longest move")
    stack: StackSettings = Field(default=StackSettings(), description="What differs while it stacks a carried box")
    cue: CueSettings = Field(default=CueSettings(), description="How advisory mode guides a person")

    @model_validator(mode="after")
    def _hovers_in_sight(self) -> Self:
        if not self.hidden_below_m < self.hover_m < self.retreat_m:
            raise ValueError("hover_m should lie between hidden_below_m and retreat_m")
        return self
