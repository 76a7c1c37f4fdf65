"""What a recording holds. Fields may be added to any of these; a change of meaning needs a new `FORMAT`."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

from cranepilot.controller.events import Event
from cranepilot.controller.machine import FINAL
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Tick
from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.frame import Window
from cranepilot.hal.links.link import Packet
from cranepilot.vision.lockholes.sighting import Observation
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.rig import Rig

if TYPE_CHECKING:
    from cranepilot.vision.lockholes.networks import Networks
    from cranepilot.vision.lockholes.rim import Rim

FORMAT = 1
LIBRARY = "cranepilot"  # also the name of the metadata record that holds the header
OWN_PLANNER = "own"  # in place of the name of a user's code, which a replay must be given anew
TICK, PLC, VISION, RECORDER, EVENTS, PHOTOGRAPHS = "/tick", "/plc", "/vision", "/recorder", "/events", "/photographs"


def pixels_topic(camera: str) -> str:
    return f"/cameras/{camera}/pixels"


@dataclass(frozen=True)
class Header:
    rig: Rig
    settings: PilotSettings
    planner: str = "mpc"
    models: Mapping[str, str] = field(default_factory=dict)  # each network's SHA-256, by its job
    source: str = "{}"  # the crane's file or the scenario as JSON, for people
    version: str = field(default_factory=lambda: version("cranepilot"))


def checksum(facts: Mapping[str, str]) -> str:
    """MCAP guards its chunks, but not its metadata."""
    return f"{zlib.crc32(json.dumps({key: facts[key] for key in sorted(facts) if key != 'crc'}).encode()):08x}"


def model_hashes(networks: "Networks") -> dict[str, str]:
    paths = {"detector": networks.detector.path, "rim": networks.rim.path}
    return {job: hashlib.sha256(path.read_bytes()).hexdigest() for job, path in paths.items()}


class Start(Enum):
    """What a replay makes afresh to take a tick."""

    PILOT = auto()
    SERVICE = auto()
    RELEASED_SERVICE = auto()


def is_shutting_down(tick: Tick) -> bool:
    return tick.command.event == Event.SHUTTING_DOWN


def begins_anew(before: Tick, tick: Tick) -> bool:
    """Whether a service gave this tick to a fresh pilot, so that a fresh, released service would do the same."""
    return before.state in FINAL and tick.state is not before.state and not is_shutting_down(tick)


@dataclass(frozen=True)
class Mark:
    """The recorder's own notes on a tick."""

    start: Start | None = None
    lead_in: bool = False  # the pilot is older than the file, and a fresh one may not make this tick
    lost_ticks: int = 0  # just before this one
    lost_pixels: bool = False


class Cutout(NamedTuple):
    """One read of a frame."""

    camera: str
    time_s: float
    window: Window
    step: int


class Expected(NamedTuple):
    camera: str
    corner: int
    pose: Floats


class Outline(NamedTuple):
    camera: str
    corner: int
    points_px: Floats


@dataclass(frozen=True)
class Look:
    """One job of vision's, with all that it takes to do it again."""

    size_ft: int
    least_depth_m: float
    expected: tuple[Expected, ...]  # the holes that it followed; none in a search
    cutouts: tuple[Cutout, ...]
    observation: Observation
    outlines: tuple[Outline, ...] = ()


@dataclass(frozen=True)
class Vision:
    """A tick's pictures are numbered in the order of its looks' cutouts."""

    looks: tuple[Look, ...] = ()


class Seen(NamedTuple):
    """A look that waits to be encoded."""

    look: Look
    pixels: list[Image]
    rims: Mapping[View, "Rim"]


class Take(NamedTuple):
    """A tick that waits to be encoded."""

    tick: Tick
    mark: Mark
    received: list[Packet]
    sent: list[Packet]
    seen: list[Seen]

    @property
    def pixel_bytes(self) -> int:
        return sum(image.nbytes for seen in self.seen for image in seen.pixels)


class WirePacket(NamedTuple):
    id: int
    hex: str


class Traffic(NamedTuple):
    """As it crossed the link, good or bad."""

    received: tuple[WirePacket, ...] = ()
    sent: tuple[WirePacket, ...] = ()
