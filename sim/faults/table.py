"""Every fault by name, and one `[[faults]]` table of a scenario."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from cranepilot.core.container import CORNER_NAMES
from cranepilot.core.errors import InputError
from cranepilot.core.settings import Settings, validate
from cranepilot.hal.messages import State

Part = Literal["link", "controller", "camera", "spreader", "operator"]


class Kind(NamedTuple):
    part: Part
    what: str
    for_s: float = 1.0
    keys: tuple[str, ...] = ()  # of `Fault`, that only some kinds take


FAULTS = {
    "frames-dropped": Kind("link", "a frame of each cycle is lost", keys=("every",)),
    "frames-delayed": Kind("link", "cycles arrive late", keys=("every", "delay_s")),
    "frames-repeated": Kind("link", "the last cycle comes again in place of the next", keys=("every",)),
    "frames-reordered": Kind("link", "a cycle arrives after the next one", keys=("every",)),
    "frames-corrupted": Kind("link", "a bit of each cycle is flipped", keys=("every",)),
    "babbling-node": Kind("link", "random frames, under our ids too, come between the cycles"),
    "link-cut": Kind("link", "nothing passes either way", math.inf),
    "adapter-unplugged": Kind("link", "the pilot's adapter goes away, and comes back"),
    "plc-restart": Kind("link", "the PLC drops its outputs, falls silent and starts afresh"),
    "controller-killed": Kind("controller", "the controller dies, and a new one starts"),
    "controller-frozen": Kind("controller", "the controller stands still, then carries on"),
    "camera-frozen": Kind("camera", "one camera repeats its last picture", math.inf, ("camera",)),
    "camera-black": Kind("camera", "one camera's picture is black", math.inf, ("camera",)),
    "camera-late": Kind("camera", "one camera's frames arrive late", math.inf, ("camera", "delay_s")),
    "cameras-frozen": Kind("camera", "every camera repeats its last picture", math.inf),
    "cameras-black": Kind("camera", "every camera's picture is black", math.inf),
    "cameras-late": Kind("camera", "every camera's frames arrive late", math.inf, ("delay_s",)),
    "pin-stuck-on": Kind("spreader", "a landed pin always reads pressed", math.inf, ("corner",)),
    "pin-stuck-off": Kind("spreader", "a landed pin never reads pressed", math.inf, ("corner",)),
    "twistlock-stuck": Kind("spreader", "the twistlocks jam between their two positions", math.inf),
    "consent-withdrawn": Kind("operator", "the operator lets go of the consent button", math.inf),
    "joystick-override": Kind("operator", "the operator touches a joystick, still holding consent"),
    "emergency-stop": Kind("operator", "an emergency stop is pressed and released, with consent still held"),
    "own-anti-sway": Kind("operator", "the crane's own anti-sway is switched on and off"),
}
_STATES = [state.name.lower() for state in State]
_MID_DESCENT = State.DESCEND, 1.0


class Fault(Settings):
    name: str = Field(description=f"One of {', '.join(FAULTS)}")
    state: str | None = Field(default=None, description="It begins when the PLC first hears this state")
    job: Literal["pick", "lift", "stack", "carry"] | None = Field(
        default=None, description="The state counts only in this job; a cycle is a lift, then a carry"
    )
    after_s: NonNegativeFloat | None = Field(
        default=None, description="It begins this long after that state or the start; with neither, in mid-descent"
    )
    for_s: PositiveFloat | None = Field(default=None, description="How long it lasts; left out, as its kind does")
    for_good: bool = Field(default=False, description="It never clears")
    every: PositiveInt = Field(default=1, description="It hits one cycle in this many, in each direction")
    delay_s: float = Field(default=0.5, gt=0, le=10, description="How late the cycles or the pictures are")
    camera: str | None = Field(default=None, description="Which camera; left out, the rig's first")
    corner: str = Field(default=CORNER_NAMES[0], description="Which landed pin")

    @field_validator("name")
    @classmethod
    def _is_a_fault(cls, name: str) -> str:
        if name not in FAULTS:
            raise ValueError(f"no fault {name!r}; choose from {', '.join(FAULTS)}")
        return name

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.state is not None and self.state not in _STATES:
            raise ValueError(f"state: no state {self.state!r}; choose from {', '.join(_STATES)}")
        if self.corner not in CORNER_NAMES:
            raise ValueError(f"corner: no corner {self.corner!r}; choose from {', '.join(CORNER_NAMES)}")
        if self.for_good and self.for_s is not None:
            raise ValueError("for_s and for_good contradict each other; remove one")
        for key in ("every", "delay_s", "camera", "corner"):
            if key not in self.kind.keys and getattr(self, key) != Fault.model_fields[key].default:
                raise ValueError(f"{key}: it means nothing to {self.name}; remove it")
        return self

    @property
    def kind(self) -> Kind:
        return FAULTS[self.name]

    @property
    def cue(self) -> tuple[State | None, float]:
        """The state to wait for, if any, and how long to wait from then."""
        if self.state is None and self.after_s is None:
            return _MID_DESCENT
        return State[self.state.upper()] if self.state else None, self.after_s or 0.0

    @property
    def lasts_s(self) -> float:
        return math.inf if self.for_good else self.for_s or self.kind.for_s


def check_cameras(faults: Sequence[Fault], cameras: Sequence[str], where: str = "faults") -> None:
    for fault in faults:
        if fault.camera is not None and fault.camera not in cameras:
            raise InputError(f"{where}: the rig has no camera {fault.camera!r}; choose from {', '.join(cameras)}")


def fault_named(name: str) -> Fault:
    """For a `--fault` option: that fault with its defaults, or an `InputError` that lists the names."""
    return validate(Fault, {"name": name}, "--fault")
