"""Pictures of container numbers with exact labels: every letter, every arrangement, on walls, doors and roofs."""

import json
import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.errors import InputError
from cranepilot.core.files import read_text, replacing
from cranepilot.core.processes import in_processes
from cranepilot.hal.cameras.files import write_image
from cranepilot.hal.cameras.jpeg import decoded, encoded
from cranepilot.sim.synth.lettering import (
    BOX_PER_GLYPH,
    Arrangement,
    Lettering,
    glyph,
    paint_number,
    paint_text,
    random_number,
    stamp,
)
from cranepilot.sim.synth.naming import image_name, split_of
from cranepilot.vision.boxes import bounds, centre_of, size_of
from cranepilot.vision.labels.formats import MOST_LABEL_MB

SIDE_PX = 384
_SHEET_PX = 640
_SHEET_PER_IMAGE = 1.4
_ARRANGEMENTS: dict[Arrangement, float] = {"row": 0.4, "two rows": 0.2, "column": 0.36, "two columns": 0.04}
_SIZE_CODES = ("22G1", "42G1", "45G1", "45R1", "22K2", "L5G1", "22U1", "42P3")
_WORDS = ("MAX. GROSS", "TARE", "NET", "PAYLOAD", "CU. CAP.", "CAUTION", "HIGH", "SUPER HEAVY", "CONTAINER")
_OUTWARD = np.array([-1, -1, 1, 1])
_SHRINKERS = (cv2.INTER_AREA, cv2.INTER_LINEAR)
_GRAIN = np.random.default_rng(0).standard_normal((2 * SIDE_PX, 2 * SIDE_PX), dtype=np.float32)


def write_numbers(folder: Path, count: int, seed: int, fonts: Sequence[Path], jobs: int | None) -> Iterator[int]:
    """Images and their truth.jsonl. Yields how many are written."""
    if (manifest := folder / "truth.jsonl").exists() and not all(
        '"invented": true' in line for line in read_text(manifest, MOST_LABEL_MB).splitlines()
    ):
        raise InputError(f"{manifest}: it holds other labels, which would be lost; choose another folder")
    for font in fonts:
        glyph("8", 8, Lettering(font))
    samples = in_processes(partial(_sample, seed, fonts), range(count), jobs)
    with replacing(manifest) as scratch, scratch.open("w") as truth:
        for done, (picture, row) in enumerate(samples, 1):
            write_image(folder / str(row["image"]), picture)
            print(json.dumps(row), file=truth)
            yield done


def _sample(seed: int, fonts: Sequence[Path], index: int) -> tuple[Image, dict[str, object]]:
    random = np.random.default_rng([seed, index])
    number, name = random_number(random), image_name(seed, index)
    picture, characters_px = photograph(number, random, fonts)
    return picture, {
        "image": name,
        "split": split_of(index),
        "number": number,
        "invented": True,
        "box_px": bounds(characters_px.reshape(-1, 2)).round(1).tolist(),
        "characters_px": characters_px.round(1).tolist(),
    }


def photograph(
    number: str, random: np.random.Generator, fonts: Sequence[Path] = (), arrangement: Arrangement | None = None
) -> tuple[Image, Floats]:
    """A picture, tilted by up to 40°, and each character's box."""
    arrangement = arrangement or list(_ARRANGEMENTS)[random.choice(4, p=list(_ARRANGEMENTS.values()))]
    lettering, down = _lettering(random, fonts, arrangement), "column" in arrangement
    length = max(paint_number(number, arrangement, 10, lettering).mask.shape) / 10
    height_px = int(np.clip(_SHEET_PER_IMAGE * 120 * 2.6 ** random.random() / length, 13, 44))
    painted = paint_number(number, arrangement, height_px, lettering)
    sheet = np.zeros((_SHEET_PX, _SHEET_PX), np.uint8)
    corner_px = (_SHEET_PX - np.array(painted.mask.shape[::-1])) // 2
    characters_px = painted.characters_px + np.tile(corner_px, 2)
    _other_markings(sheet, characters_px, height_px, lettering, down, random)
    stamp(sheet, painted.mask, corner_px)
    if random.random() < 0.15:  # on a sticker of the other shade, or two
        before = sheet.copy()
        for run_px in np.split(characters_px, [10] if random.random() < 0.5 else []):
            x0, y0, x1, y1 = (
                (bounds(run_px.reshape(-1, 2)) + random.uniform(0, 0.3) * height_px * _OUTWARD).clip(0).astype(int)
            )
            sheet[y0:y1, x0:x1] = ~before[y0:y1, x0:x1]
    steel = _steel(characters_px, height_px, down, random)

    view = _view(bounds(characters_px.reshape(-1, 2)), random)
    paint, light = (
        cv2.warpPerspective(layer, view, (SIDE_PX, SIDE_PX), borderMode=border)
        for layer, border in ((sheet, cv2.BORDER_CONSTANT), (steel, cv2.BORDER_REFLECT))
    )
    centres_px, half_px = centre_of(characters_px), size_of(characters_px) / 2
    seen = [cv2.perspectiveTransform((centres_px + half_px * step)[None], view)[0] for step in ([0, 0], [1, 0], [0, 1])]
    half_px = np.linalg.norm(np.stack(seen[1:], axis=1) - seen[0][:, None], axis=2)
    picture = _compressed(_exposed(paint, light, random), 2 * half_px.mean(axis=0) / BOX_PER_GLYPH, random)
    return picture, np.hstack([seen[0] - half_px, seen[0] + half_px])


def _lettering(random: np.random.Generator, fonts: Sequence[Path], arrangement: Arrangement) -> Lettering:
    wide_gap = 3.0 if arrangement == "row" else 1.1
    owner_gap, check_gap = random.uniform([0, 0.15], [wide_gap, wide_gap / 2.5 + 0.3])
    if random.random() < 0.3:  # all but evenly spaced
        owner_gap, check_gap = random.uniform([0, 0.15], [0.4, 0.3])
    return Lettering(
        font=[None, *fonts][random.integers(len(fonts) + 1)],
        weight=int(random.choice([0, 0, 1, 1, 2])),
        width=random.uniform(0.33, 0.85) if random.random() < 0.88 else random.uniform(0.85, 1.2),
        spacing=random.uniform(0.06, 0.25) if random.random() < 0.7 else random.uniform(0.25, 0.9),
        gaps=(owner_gap, random.uniform(0.1, 0.6) * (random.random() < 0.25), check_gap),
        leading=random.uniform(0.2, 0.9),
        frame=random.uniform(0.03, 0.1) * (random.random() < 0.75),
        proportional=random.random() < 0.3,
        slack=tuple(random.random(11) * random.choice([0, 0, 0.15, 0.4])),
        bow=random.normal(0, 0.35) * (random.random() < 0.25),
    )


def _other_markings(
    sheet: Image, characters_px: Floats, height_px: int, lettering: Lettering, down: bool, random: np.random.Generator
) -> None:
    """Weights, warnings and logos round about, and the size code where it belongs."""
    for _ in range(random.integers(0, 5)):
        size_px = max(6, int(height_px * np.exp(random.normal(-0.1, 0.5))))
        corner_px, upright = random.uniform(0, _SHEET_PX * 0.8, 2), random.random() < 0.15
        style = replace(lettering, spacing=0.12)
        for line in range(1 if upright else random.integers(1, 4)):
            weight = f"{random.integers(2, 70)}.{random.integers(1000):03d} {random.choice(['KG', 'LBS', 'CU.M'])}"
            name = "".join(random.choice(list(string.ascii_uppercase), random.integers(3, 10)))
            text = random.choice([weight, name, random.choice(_WORDS), f"{random.choice(_WORDS)}  {weight}"])
            paint_text(sheet, text, corner_px + np.array([0, 1.4 * line * size_px]), size_px, style, upright)
    box_px = bounds(characters_px.reshape(-1, 2))
    reach_px = np.array([0.5, 3] if down else [3, 0.3]) * height_px
    (x0, y0), (x1, y1) = (box_px.reshape(2, 2) + np.array([-reach_px, reach_px])).clip(0).astype(int)
    sheet[y0:y1, x0:x1] = 0
    if random.random() < 0.7:
        first_px, apart_px = characters_px[random.choice([0, 4, 4, 6])], random.uniform(0.1, 1.2) * height_px
        beside_px = random.choice([box_px[2] + apart_px, box_px[0] - apart_px - height_px])
        corner_px = np.array([beside_px, first_px[1]] if down else [first_px[0], box_px[3] + apart_px / 2])
        paint_text(sheet, random.choice(_SIZE_CODES), corner_px, height_px, lettering, down)


def _steel(characters_px: Floats, height_px: int, down: bool, random: np.random.Generator) -> Image:
    """How brightly each part of the sheet is lit, about 128: corrugations, edges, bars and shadows."""
    period_px, depth = random.uniform(1.2, 6) * height_px, random.uniform(0, 1) ** 2 * 0.55
    faces = np.array([0, random.uniform(-1, 0.3), random.uniform(-0.3, 0.1), random.uniform(-0.6, 0.8)])
    across = (np.arange(_SHEET_PX) / period_px + random.random()) % 1
    profile = 128 * (1 + depth * faces[np.searchsorted([0.33, 0.5, 0.83], across)])
    steel = np.tile(profile.astype(np.uint8), (_SHEET_PX, 1))
    if random.random() < (0.15 if down else 0.4):
        steel = steel.T.copy()
    x0, y0, x1, y1 = bounds(characters_px.reshape(-1, 2)).astype(int).tolist()
    kept = steel[y0:y1, x0:x1].copy()
    for _ in range(random.integers(0, 14)):
        corner_px, size_px = random.integers(-50, _SHEET_PX, 2), np.exp(random.uniform(1, 6.5, 2)).astype(int)
        shade = (random.uniform(10, 220),)
        cv2.rectangle(steel, corner_px.tolist(), (corner_px + size_px).tolist(), shade, int(random.choice([-1, -1, 3])))
    if random.random() < 0.8:
        steel[y0:y1, x0:x1] = kept
    left_px, right_px = characters_px[3, 2], characters_px[4, 0]
    if not down and right_px - left_px > 0.5 * height_px and random.random() < 0.5:  # a door's locking bar
        x, width_px = int((left_px + right_px) / 2), max(2, height_px // 4)
        steel[:, x - width_px : x], steel[:, x : x + width_px] = random.uniform(30, 250, 2)
    return steel


def _view(box_px: Floats, random: np.random.Generator) -> Floats:
    """From the sheet to the picture, which shows the whole number."""
    tilt = random.normal(0, 0.07) if random.random() < 0.65 else random.uniform(-0.7, 0.7)
    turn = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    view, centred = np.eye(3), np.eye(3)
    view[:2, :2] = turn @ (np.eye(2) + random.normal(0, 0.07, (2, 2)) * [[1, 1], [0, 1]]) / _SHEET_PER_IMAGE
    view[2, :2], centred[:2, 2] = random.normal(0, 3e-4, 2), -centre_of(box_px)
    seen_px = bounds(cv2.perspectiveTransform(box_px[[[0, 1], [2, 1], [2, 3], [0, 3]]][None], view @ centred)[0])
    fit = min(1.0, (SIDE_PX - 24) / size_of(seen_px).max())
    placed = np.diag([fit, fit, 1])
    slack_px = np.minimum((SIDE_PX - 20 - fit * size_of(seen_px)) / 2, 50)
    placed[:2, 2] = SIDE_PX / 2 - fit * centre_of(seen_px) + random.uniform(-1, 1, 2) * slack_px
    whole: Floats = placed @ view @ centred
    return whole


def _exposed(paint: Image, light: Image, random: np.random.Generator) -> Image:
    """White on a colour, or dark on a light one, worn and dirty, through a lens."""
    pale = random.random() < 0.4
    wall = random.uniform(150, 230) * random.uniform(0.8, 1.1, 3) if pale else random.uniform(15, 150, 3)
    ink = np.full(3, random.uniform(10, 80) if pale else random.uniform(190, 255))
    wear = np.clip(1.25 - random.uniform(0, 0.45) * np.abs(_blotches(random.integers(20, 130), random)), 0, 1)
    cover = cv2.multiply(paint, wear, dtype=cv2.CV_8U)
    colours = (wall + (ink - wall) * np.linspace(0, random.uniform(0.6, 1), 256)[:, None]).clip(0, 255)
    picture = cv2.applyColorMap(cover, colours.astype(np.uint8)[:, None])
    dirt = random.uniform(0, 0.2) * _blotches(3, random) + random.uniform(0, 0.07) * _blotches(40, random)
    shading = cv2.multiply(light, (1 + dirt) * np.float32(random.uniform(0.55, 1.1)), dtype=cv2.CV_8U)
    picture = cv2.multiply(picture, cv2.merge([shading] * 3), scale=1 / 128)
    return cv2.GaussianBlur(picture, (0, 0), random.uniform(0.3, 0.8))


def _compressed(picture: Image, glyph_px: Floats, random: np.random.Generator) -> Image:
    """Most pictures from gates have been shrunk and compressed until a character has few pixels."""
    if random.random() < 0.3:
        return picture
    scale = min(1, random.uniform(6, 10) / np.sqrt(glyph_px.prod()))
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=int(random.choice(_SHRINKERS)))
    return cv2.resize(decoded(encoded(small, int(random.integers(50, 90)))), (SIDE_PX, SIDE_PX))


def _blotches(cells: int | np.integer, random: np.random.Generator) -> Image:
    x, y = random.integers(SIDE_PX, size=2)
    return cv2.resize(_GRAIN[y : y + cells, x : x + cells], (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
