"""The two ways to see the yard: rendered pictures read by the networks, or a model of their sightings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from cranepilot.sim.cameras import Expose
from cranepilot.sim.error_model import fitted_model
from cranepilot.sim.modelled import ModelledPerception, expose_unrendered
from cranepilot.sim.scene import Weather
from cranepilot.vision.lockholes.sighting import Perception
from cranepilot.vision.rig import Rig

if TYPE_CHECKING:
    from cranepilot.vision.lockholes.networks import Networks


@dataclass(frozen=True)
class Shoot:
    """What sensors are made from."""

    rig: Rig  # as its file gives it, which is all that perception may know
    seed: int
    weather: Weather
    networks: "Networks | None"


class Sensors(NamedTuple):
    expose: Expose
    perception: Perception


MakeSensors = Callable[[Shoot], Sensors]


def camera_sensors(shoot: Shoot) -> Sensors:
    # Imported here so that modelled runs load neither OpenGL nor ONNX Runtime.
    from cranepilot.sim.render.studio import Studio
    from cranepilot.vision.lockholes.networks import shipped_networks
    from cranepilot.vision.lockholes.tracker import LockholeTracker

    return Sensors(
        Studio(shoot.seed, shoot.weather).frame, LockholeTracker(shoot.rig, shoot.networks or shipped_networks())
    )


def modelled_sensors(shoot: Shoot) -> Sensors:
    return Sensors(expose_unrendered, ModelledPerception(shoot.rig, shoot.seed, shoot.weather, fitted_model()))


SENSORS: dict[str, MakeSensors] = {"cameras": camera_sensors, "model": modelled_sensors}
