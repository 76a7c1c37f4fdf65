"""What goes into one step of the pilot, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cranepilot.controller.cue import Cue
from cranepilot.controller.estimator import Offset
from cranepilot.controller.events import Notice
from cranepilot.controller.inspection import Finding, Inspection
from cranepilot.core.arrays import Floats
from cranepilot.hal.codec import Received
from cranepilot.hal.messages import Command, Quality, State, Status
from cranepilot.vision.lockholes.sighting import Observation, Sighting


@dataclass(frozen=True)
class Inputs:
    time_s: float
    status: Received[Status] | None  # None while the link is stale
    observation: Observation = field(default_factory=Observation)
    link_problem: str = ""
    camera_problem: str = ""
    inspection: Finding | None = None  # only in the tick in which it arrives
    alarms: tuple[Notice, ...] = ()  # that outlast a move. The pilot only passes them on
    camera_problems: Mapping[str, str] = field(default_factory=dict)  # the same as `camera_problem`, for the HUD


@dataclass(frozen=True)
class Tick:
    inputs: Inputs
    state: State
    quality: Quality
    offset: Offset | None  # None exactly when the quality is
    pose: Floats | None  # the whole pose vector behind the offset, for drawing
    sightings: tuple[Sighting, ...]  # those of the inputs that the estimator believed
    events: tuple[Notice, ...]  # those that began in this tick
    reason: str  # why it is in hold, retreat or fault
    command: Command
    notices: tuple[Notice, ...] = ()  # what the operator should read now, with the cause of a stop first
    cue: Cue = field(default_factory=Cue)
    inspection: Inspection | None = None  # None until there is a photograph or an expected number

    @property
    def time_s(self) -> float:
        return self.inputs.time_s
