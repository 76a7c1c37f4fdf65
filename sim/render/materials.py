"""How steel and concrete look: paint, rust and markings, each drawn from a seed."""

import colorsys
import string
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import APERTURE_CHAMFER_M

DECAL_SHEETS = 8
_NOISE_PX = 512


@dataclass(frozen=True)
class Material:
    """Rows of the shader's `material` array, and the shapes that go with them."""

    rows: Floats
    body_style: int = 0
    casting_shape_m: tuple[float, float, float] = (APERTURE_CHAMFER_M, 0.004, 0.108)  # chamfer, bevel, floor


def linear_colour(hue: float, saturation: float, value: float) -> Floats:
    return np.array([level**2.2 for level in colorsys.hsv_to_rgb(hue % 1, saturation, value)])


def _rows(random: np.random.Generator, paint: Floats, rust: Floats, paint_rust: float, worn_rust: float) -> Floats:
    """Rust levels run from 0 (none) to 1 (all over)."""
    uniform = random.uniform
    repainted = linear_colour(uniform(), uniform(0, 0.7), uniform(0.15, 0.9))
    worn_paint = repainted if random.random() < 0.2 else paint * uniform(0.6, 1.0)
    second_rust = rust * uniform(0.35, 1.5) if random.random() < 0.7 else linear_colour(0.1, 0.1, uniform(0.2, 0.7))
    throat = uniform(0.3, 0.8)
    return np.array(
        [
            [*paint, paint_rust],
            [*worn_paint, worn_rust],
            [*rust, np.exp(uniform(np.log(0.008), np.log(0.15)))],  # last: how soft a rust edge is
            [*second_rust, uniform(0.15, 0.75)],  # last: share of fine grain in the rust's pattern
            [*uniform(0, 1, 2), 1 / uniform(1.5, 7), 1 / uniform(0.2, 1.2)],  # noise offset, and its two frequencies
            [uniform(0, 0.5) ** 2 * 2, uniform(0, 0.9), uniform(0.02, 0.3), uniform(8, 60)],  # bump, stain, gloss
            [random.integers(DECAL_SHEETS), uniform(0.18, 0.3), uniform(0.1, 1), uniform(0.3, 0.6)],  # decal, ribs
            # Daylight and dirt inside the casting, how brightly twistlocks have polished its rim, daylight below that.
            [np.exp(uniform(np.log(0.03), np.log(0.6))), min(1, uniform(0.25, 1.6)), max(0, uniform(-2, 1)), throat],
        ],
        dtype=np.float32,
    )


@lru_cache(maxsize=64)
def container_material(look_seed: int) -> Material:
    random = np.random.default_rng(look_seed)
    uniform = random.uniform
    saturation = uniform(0, 0.15) if random.random() < 0.25 else uniform(0.3, 0.85)
    paint = linear_colour(uniform(), saturation, uniform(0.25, 0.92))
    rust = linear_colour(uniform(0.02, 0.1), uniform(0.15, 0.7), uniform(0.2, 0.58))
    chamfer_mm = random.choice([1.5, 3.5, 5, 5, 6, 6, 6, 7])
    shape_m = (chamfer_mm / 1000, random.choice([0.001, 0.003, 0.005]), random.choice([0.085, 0.098, 0.108]))
    return Material(
        _rows(random, paint, rust, uniform(0.1, 0.53), uniform(0.3, 0.72)), int(random.integers(24)), shape_m
    )


def spreader_material(random: np.random.Generator) -> Material:
    paint = linear_colour(random.choice([0.13, 0.13, 0.07, 0.0, 0.6]), 0.9, random.uniform(0.6, 0.95))
    return Material(_rows(random, paint, linear_colour(0.07, 0.5, 0.3), random.uniform(0.2, 0.45), 0.7))


def ground_material(random: np.random.Generator) -> Material:
    concrete = linear_colour(random.uniform(), random.uniform(0, 0.15), random.uniform(0.05, 0.7))
    rows = _rows(random, concrete, concrete * random.uniform(0.2, 0.8), random.uniform(0.3, 0.55), 0)
    rows[3, :3] = rows[2, :3] * 0.7
    rows[4, 2:] /= 4
    return Material(rows)


def noise_texture() -> Image:
    """Four independent tiles of cloudy noise, from smooth to gritty."""
    frequencies = np.hypot(np.fft.fftfreq(_NOISE_PX)[:, None], np.fft.rfftfreq(_NOISE_PX)) * _NOISE_PX
    white = np.fft.rfft2(np.random.default_rng(0).normal(size=(4, _NOISE_PX, _NOISE_PX)))
    slopes = np.array([1.45, 1.2, 0.7, 0.7])[:, None, None]
    tiles = np.fft.irfft2(white * (frequencies > 0) / np.hypot(frequencies, 5) ** slopes)
    tiles = 127.5 + 36 * tiles / tiles.std(axis=(1, 2), keepdims=True)
    return np.ascontiguousarray(tiles.clip(0, 255).astype(np.uint8).transpose(1, 2, 0))


def decal_texture() -> Image:
    """Sheets of what a roof's last 1.2 m carries and is not a lockhole: lettering, warnings, patches and punctures."""
    random = np.random.default_rng(1)
    sheets = np.zeros((DECAL_SHEETS, 256, 512, 4), np.uint8)
    for sheet in sheets:
        ink = (235, 235, 235, 255) if random.random() < 0.6 else (12, 12, 12, 255)
        for row_px in (random.integers(50, 110), random.integers(140, 240))[: random.integers(1, 3)]:
            text = "".join([*random.choice(list(string.ascii_uppercase), 3), "U ", *random.choice(list("00689D"), 7)])
            letters = np.zeros(sheet.shape[:2], np.uint8)
            start_px = int(random.integers(70, 150)), int(row_px)
            cv2.putText(letters, text, start_px, 0, random.uniform(0.8, 1.3), 255, 2)
            sheet[letters > 127] = ink
        if random.random() < 0.5:
            for x_px in (*range(45, 130, 20), *range(380, 465, 20)):
                cv2.line(sheet, (x_px, 4), (x_px + 10, 14), (240, 200, 20, 255), 6)
                cv2.line(sheet, (x_px + 10, 4), (x_px + 20, 14), (10, 10, 10, 255), 6)
        for _ in range(random.integers(2, 9)):
            centre_px = (int(random.integers(10, 500)), int(random.integers(50, 245)))
            axes_px = (int(random.integers(2, 15)), int(random.integers(2, 9)))
            shade = int(random.integers(0, 40))
            cv2.ellipse(sheet, centre_px, axes_px, random.uniform(0, 180), 0, 360, (shade, shade, shade, 255), -1)
    return cv2.GaussianBlur(sheets.reshape(-1, 512, 4), (3, 3), 0.6)
