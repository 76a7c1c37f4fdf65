"""What a real lens and sensor add to a clean picture. All of it is fixed by pixel, so windows agree with frames."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.frame import Window
from cranepilot.sim.scene import Weather

MOST_BLUR_MARGIN_PX = 3
_NOISE_TILE_PX = 509
_INFRARED = np.tile([0.15, 0.3, 0.55], (3, 1))


@dataclass(frozen=True)
class Smudge:
    """Dirt, a raindrop or glare: a soft disc on the lens."""

    centre_px: tuple[float, float]
    radius_px: float
    opacity: float
    shade: float

    def draw(self, picture: Image, window: Window, step: int) -> None:
        (x_px, y_px), radius_px = self.centre_px, self.radius_px
        if not (
            window.x0 - radius_px < x_px < window.x1 + radius_px
            and window.y0 - radius_px < y_px < window.y1 + radius_px
        ):
            return
        (columns, across), (rows, down) = self._profile(0, window, step), self._profile(1, window, step)
        covered = picture[rows, columns]
        covered += (self.shade - covered) * np.outer(self.opacity * down, across.repeat(3)).reshape(covered.shape)

    def _profile(self, axis: int, window: Window, step: int) -> tuple[slice, Floats]:
        """The columns or rows that it touches, and its strength in each."""
        places_px = np.arange(window[axis], window[axis + 2], step, dtype=np.float32) + (step - 1) / 2
        radii = (places_px - self.centre_px[axis]) / self.radius_px
        touched = slice(*radii.searchsorted([-1, 1]))
        return touched, (1 - radii[touched] ** 2) ** 2


@dataclass(frozen=True)
class Sensor:
    size_px: tuple[int, int]
    blur_px: float
    noise: float  # in grey levels
    infrared: bool
    smudges: tuple[Smudge, ...]

    def margin_px(self, step: int) -> int:
        """How far beyond a window its blur reads, in the window's own pixels."""
        return min(math.ceil(3 * self.blur_px / step - 0.5), MOST_BLUR_MARGIN_PX)

    def develop(self, clean: Image, window: Window, step: int, noise_key: int) -> Image:
        """`clean` covers the window and its margin."""
        margin = self.margin_px(step)
        blurred = cv2.GaussianBlur(clean, (2 * margin + 1,) * 2, self.blur_px / step)
        blurred = blurred[margin : len(clean) - margin, margin : clean.shape[1] - margin]
        picture: Image = cv2.cvtColor(blurred, cv2.COLOR_BGRA2BGR).astype(np.float32)
        for smudge in self.smudges:
            smudge.draw(picture, window, step)
        x, y = divmod(noise_key % _NOISE_TILE_PX**2, _NOISE_TILE_PX)
        grain = _grain(self.size_px)[y + window.y0 // step :, x + window.x0 // step :]
        picture += grain[: len(picture), : picture.shape[1]] * np.float32(self.noise / step)
        if self.infrared:
            picture = cv2.transform(picture, _INFRARED)
        return cv2.convertScaleAbs(np.maximum(picture, 0))


def draw_sensor(weather: Weather, size_px: tuple[int, int], random: np.random.Generator) -> Sensor:
    uniform = random.uniform

    def smudges(count: int, radii_px: tuple[float, float], opacity: float, shades: tuple[int, int]) -> list[Smudge]:
        return [
            Smudge(
                (uniform(0, size_px[0]), uniform(0, size_px[1])),
                uniform(*radii_px),
                uniform(0.1, opacity),
                uniform(*shades),
            )
            for _ in range(count)
        ]

    dirt = smudges(int(random.integers(8)), (20, 110), 0.6, (20, 90))
    drops = smudges(int(random.integers(5, 16)) if weather == "rain" else 0, (15, 70), 0.55, (110, 200))
    glare = smudges(int(weather in ("sun", "night") and random.random() < 0.3), (150, 600), 0.45, (220, 255))
    return Sensor(
        size_px,
        blur_px=uniform(0.3, 1.2 if weather == "rain" else 0.9),
        noise=uniform(3, 8) if weather == "night" else uniform(1, 3.5),
        infrared=weather == "night" and random.random() < 0.35,
        smudges=(*dirt, *drops, *glare),
    )


@cache
def _grain(size_px: tuple[int, int]) -> Floats:
    """A frame's noise is a part of this."""
    tile = np.random.default_rng(0).standard_normal((_NOISE_TILE_PX, _NOISE_TILE_PX, 4), dtype=np.float32)
    return np.pad(0.8 * tile[..., :1] + 0.6 * tile[..., 1:], ((0, size_px[1]), (0, size_px[0]), (0, 0)), mode="wrap")
