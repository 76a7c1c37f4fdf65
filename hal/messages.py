"""What the pilot and the PLC tell each other each cycle, in SI units. `plc/cranepilot.dbc` lays it out on the wire."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

ALL_PINS = 0b1111
NUMBER_LENGTH = 11

# Gantry along x, trolley along y and hoist upwards in m/s, then skew counter-clockwise in rad/s.
Speeds = tuple[float, float, float, float]
STOPPED: Speeds = (0.0, 0.0, 0.0, 0.0)


class State(IntEnum):
    IDLE = 1
    ACQUIRE = 2
    ALIGN = 3
    DESCEND = 4
    LAND = 5
    LOCK = 6
    DONE = 7
    HOLD = 8
    RETREAT = 9
    FAULT = 10
    TRIAL = 11
    HOIST = 12
    TRAVEL = 13
    UNLOCK = 14


class Quality(IntEnum):
    NONE = 0
    PREDICTED = 1
    MEASURED = 2


class Advice(IntEnum):
    NONE = 0
    MOVE = 1  # follow the arrows
    CATCH = 2  # the arrows are timed jogs that take the swing out
    WAIT = 3
    LOWER = 4  # still high: come down
    ALIGNED = 5  # lower now, slowly, to land
    BLIND = 6  # the spreader hides the holes, as expected: keep lowering
    LANDED = 7
    RAISE = 8  # missed or drifted: lift
    CARRYING = 9
    TRAVELLING = 10  # no container is near


class Locks(IntEnum):
    NEITHER = 0
    UNLOCKED = 1
    LOCKED = 2


class Job(IntEnum):
    NONE = 0
    PICK = 1  # land and lock
    LIFT = 2  # pick, then a trial lift, then hoist clear
    STACK = 3  # set the carried box on the one below, and release it
    CARRY = 4  # hoist clear, travel to a slot, then stack


@dataclass(frozen=True)
class _Drives:
    gantry_mps: float = 0.0
    trolley_mps: float = 0.0
    hoist_mps: float = 0.0
    skew_radps: float = 0.0

    @classmethod
    def of(cls, every_field: dict[str, Any]) -> Self:
        """Takes over the dict. A frozen dataclass's own constructor is ten times slower."""
        message = object.__new__(cls)
        object.__setattr__(message, "__dict__", every_field)
        return message

    @property
    def speeds(self) -> Speeds:
        return self.gantry_mps, self.trolley_mps, self.hoist_mps, self.skew_radps


@dataclass(frozen=True)
class Status(_Drives):
    """From the PLC. The speeds are measured ones."""

    gantry_m: float = 0.0
    trolley_m: float = 0.0
    rope_m: float = 0.0
    skew_rad: float = 0.0
    load_kg: float = 0.0
    slack_rope: bool = False
    landed_pins: int = 0  # a bit per corner, in the order of CORNER_NAMES
    locks: Locks = Locks.NEITHER
    size_ft: int = 0
    job: Job = Job.NONE
    consent: bool = False
    overload: bool = False
    twin_boxes: bool = False  # two 20 ft boxes lie under the spreader
    slewed: bool = False  # the trolley is turned by 180°, so the gantry runs along -x and the trolley along -y
    # The sway sensor: the spreader's place and yaw under the trolley.
    sway_valid: bool = False
    sway_x_m: float = 0.0
    sway_y_m: float = 0.0
    sway_yaw_rad: float = 0.0
    # The job's particulars.
    box_height_m: float = 0.0  # of the carried box
    clear_rope_m: float = 0.0  # the rope length at which that box clears all in its way
    slot_gantry_m: float = 0.0  # how far each drive still is from the slot
    slot_trolley_m: float = 0.0
    neighbour_height_m: float = 0.0  # of the tallest neighbour above the target; 0 if none is taller
    neighbour_gap_m: float = 0.0
    # What else has hold of the drives. The PLC withdraws consent for each, and these say why.
    own_anti_sway: bool = False
    joystick_override: bool = False
    emergency_stop: bool = False
    # The container that the job names, spelt out a character at a time in the box height's place.
    number_expected: bool = False
    number_character: int = 0  # ASCII
    number_place: int = 0
    number_override: bool = False

    @property
    def seated(self) -> bool:
        return self.landed_pins == ALL_PINS and self.slack_rope

    @property
    def taken_over(self) -> bool:
        return self.emergency_stop or self.joystick_override or self.own_anti_sway


@dataclass(frozen=True)
class Command(_Drives):
    """From the pilot. The speeds are set-points; they, `lock` and `unlock` count only while `drive` is set."""

    drive: bool = False
    lock: bool = False
    unlock: bool = False
    state: State = State.IDLE
    event: int = 0  # why it holds, retreats or has given up
    quality: Quality = Quality.NONE
    offset_x_m: float = 0.0
    offset_y_m: float = 0.0
    offset_z_m: float = 0.0
    offset_yaw_rad: float = 0.0
    sigma_m: float = 0.0
    test_pattern: bool = False  # the values are made up, to check signs and scaling; a PLC acts on none of them
    # The cue, for lamps. Only advisory mode sends it, in the skew set-point's place.
    advice: Advice = Advice.NONE
    arrow_x: int = 0
    arrow_y: int = 0
    arrow_yaw: int = 0
