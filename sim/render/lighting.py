"""The light of each weather, already scaled by the camera's automatic exposure."""

from dataclasses import dataclass

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.sim.scene import Weather

# Ranges of the sky's light, the sun's or floodlight's, and that of the lamp beside each camera.
_STRENGTHS: dict[Weather, tuple[tuple[float, float], ...]] = {
    "sun": ((0.06, 0.4), (0.8, 1.9), (0.0, 0.0)),
    "overcast": ((0.55, 1.3), (0.0, 0.2), (0.0, 0.0)),
    "rain": ((0.5, 1.1), (0.0, 0.3), (0.0, 0.25)),
    "night": ((0.005, 0.06), (0.0, 0.35), (0.6, 2.0)),
}


@dataclass(frozen=True)
class Lighting:
    sky: Floats  # linear red, green and blue
    sun: Floats
    towards_sun: Floats
    shadow_softness: float
    lamp: Floats
    lamp_from_camera_m: Floats  # in the spreader's axes
    wetness: float


def draw_lighting(weather: Weather, random: np.random.Generator) -> Lighting:
    sky, sun, lamp = (random.uniform(*strength) for strength in _STRENGTHS[weather])

    def tint(least_warmth: float, most_warmth: float) -> Floats:
        gains: Floats = np.exp(random.uniform(least_warmth, most_warmth) * np.array([1.0, 0.0, -1.3]))
        return gains

    bearing_rad, elevation_rad = random.uniform(0, 2 * np.pi), np.radians(random.uniform(15, 88))
    level = np.cos(elevation_rad)
    wet = weather == "rain" or random.random() < 0.12
    return Lighting(
        sky=sky * tint(-0.2, 0.03),
        sun=sun * tint(0, 0.25) / np.sqrt(np.sin(elevation_rad)),
        towards_sun=np.array([level * np.cos(bearing_rad), level * np.sin(bearing_rad), np.sin(elevation_rad)]),
        shadow_softness=random.uniform(0.005, 0.04) if weather == "sun" else random.uniform(0.03, 0.3),
        lamp=lamp * tint(-0.1, 0.35),
        lamp_from_camera_m=random.uniform([-1, -1, 0], [1, 1, 0.5]) * random.uniform(0.05, 0.6),
        wetness=random.uniform(0.4, 1.0) if wet else 0.0,
    )
