"""Other cameras, other light: random changes that leave a label true."""

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.jpeg import decoded, encoded

_LEVELS = np.arange(256) / 255
_GRAIN = np.random.default_rng(0).standard_normal((1024, 1024, 3), dtype=np.float32)


def random_turn(random: np.random.Generator, any_angle: bool, squash: float = 0.05) -> Floats:
    """Mirror, rotate and squash. Boxes survive only quarter turns."""
    angle = random.integers(4) * np.pi / 2
    if any_angle and random.random() < 0.6:
        angle += random.uniform(-0.8, 0.8) if random.random() < 0.5 else random.normal(0, 0.06)
    stretch = np.exp(random.normal(0, squash))
    mirror = 1 if random.random() < 0.5 else -1
    turn: Floats = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * [
        mirror * stretch,
        1 / stretch,
    ]
    return turn


def restyle(image: Image, random: np.random.Generator, magnification: float = 1.0) -> Image:
    """`magnification` is how far the image was enlarged, since noise and JPEG blocks come at the camera's scale."""
    side = len(image)
    chances = random.random(8)
    if chances[0] < 0.08:  # a hose, a rope or a lump of dirt in the way
        ends = random.integers(-side // 2, side + side // 2, (2, 2)).tolist()
        shade = (random.uniform(0, 200) * random.uniform(0.6, 1.2, 3)).tolist()
        image = cv2.line(image.copy(), *ends, shade, int(random.integers(2, 3 + side // 7)), cv2.LINE_AA)  # type: ignore[call-overload]
    saturation = 0.0 if chances[1] < 0.1 else random.uniform(0.4, 1.25)
    mixing = saturation * np.eye(3) + (1 - saturation) * random.dirichlet([4, 4, 4])
    if chances[2] < 0.2:
        mixing = random.permutation(mixing)
    image = cv2.transform(image, mixing * np.exp(random.normal(0, 0.05 * saturation, (3, 1))))
    haze, gain, gamma = max(0, random.uniform(-0.2, 0.15)), *np.exp(random.normal([-0.1, 0], [0.3, 0.22]))
    image = cv2.LUT(image, (255 * (haze + gain * (1 - haze) * _LEVELS**gamma)).clip(0, 255).astype(np.uint8))
    if chances[3] < 0.12:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.4, 1.3))
    elif chances[3] < 0.18:  # the swing, under a slow shutter
        image = cv2.blur(image, (1, 3) if chances[4] < 0.5 else (3, 1))
    elif chances[3] < 0.3:  # a camera that sharpens
        image = cv2.addWeighted(image, 1.7, cv2.GaussianBlur(image, (0, 0), max(1, magnification)), -0.7, 0)
    if chances[5] > 0.55:
        return image
    small = max(8, round(side / max(magnification, 1)))
    coarse = cv2.resize(image, (small, small), interpolation=cv2.INTER_AREA)
    x, y = random.integers(len(_GRAIN) - small, size=2)
    spoilt = (coarse + _GRAIN[y : y + small, x : x + small] * (8 * chances[6] ** 2)).clip(0, 255).astype(np.uint8)
    if chances[7] < 0.7:
        spoilt = decoded(encoded(spoilt, int(random.integers(55, 96))))
    flaws = cv2.resize(spoilt.astype(np.float32) - coarse, (side, side), interpolation=cv2.INTER_LINEAR)
    restyled: Image = (image + flaws + 0.5).clip(0, 255).astype(np.uint8)
    return restyled


def relight(image: Image, random: np.random.Generator, sigma: float) -> Image:
    """Brightness, contrast and saturation. Hues stay, since rust has one."""
    brightness, contrast, saturation = np.exp(random.normal(0, sigma, 3))
    mixing = brightness * contrast * (saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.transform(image, np.column_stack([mixing, np.full(3, 100 * brightness * (1 - contrast))]))


def speckle(image: Image, random: np.random.Generator) -> None:
    """Salt and pepper, on up to 2% of the pixels."""
    rows, columns = random.integers(0, image.shape[:2], (int(random.uniform(0, 0.02) * image[..., 0].size), 2)).T
    image[rows, columns] = 255 * random.integers(2, size=(len(rows), 1))
