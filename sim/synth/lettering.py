"""ISO 6346 numbers as they are painted: a mask of the paint, with a box round each character."""

import string
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont
from stdnum import iso6346

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.errors import InputError

Arrangement = Literal["row", "two rows", "column", "two columns"]
_DRAWN_PX = 80
# A character's box is as loose as people draw it, so that painted and photographed labels agree.
BOX_PER_GLYPH = 1.3


@dataclass(frozen=True)
class Lettering:
    """Lengths are in character heights."""

    font: Path | None = None  # None is Pillow's own, Aileron
    weight: int = 2  # how far strokes are thickened, in eightieths of the font's size
    width: float = 0.6
    spacing: float = 0.18
    gaps: tuple[float, float, float] = (0.9, 0.0, 0.45)  # after the owner code, three digits and the serial number
    leading: float = 0.4  # between rows, or between columns
    frame: float = 0.07  # the line round the check digit; 0 for none
    proportional: bool = False  # whether narrow characters take less room
    slack: tuple[float, ...] = (0.0,) * 11  # further room before each character, as on a corrugated wall
    bow: float = 0.0  # how far the ends of the line lie from its middle's level, as on a tank


@dataclass(frozen=True)
class Painted:
    mask: Image  # one channel, 255 where the paint covers
    characters_px: Floats  # a box for each character


def random_number(random: np.random.Generator) -> str:
    """With a right check digit. Nearly all containers are freight, whose category is U."""
    owner = "".join(random.choice(list(string.ascii_uppercase), 3)) + random.choice(list("UJZ"), p=[0.9, 0.05, 0.05])
    body = f"{owner}{random.integers(1_000_000):06d}"
    return body + str(iso6346.calc_check_digit(body))


def paint_number(
    number: str, arrangement: Arrangement = "row", height_px: int = 48, lettering: Lettering | None = None
) -> Painted:
    """Any eleven capitals and digits, so a wrong check digit can be painted too. The margin is half a character."""
    lettering = lettering or Lettering()
    glyphs = [glyph(character, height_px, lettering) for character in number]
    upright = arrangement.endswith(("column", "columns"))
    breaks = arrangement.startswith("two")
    gaps = dict(zip((4, 7, 10), np.multiply(lettering.gaps, height_px), strict=True))
    places, along_px, across_px = [], 0.0, 0.0
    for index, shape in enumerate(glyphs):
        along_px += gaps.get(index, 0) + lettering.slack[index] * height_px
        if breaks and index == 4:
            along_px, across_px = 0.0, (lettering.leading + (lettering.width if upright else 1)) * height_px
        room_px = height_px if upright else _room_px(shape, height_px, lettering)
        place = (along_px + room_px / 2, across_px + lettering.bow * height_px * (index / 5 - 1) ** 2)
        places.append(place[::-1] if upright else place)
        along_px += room_px + lettering.spacing * height_px
    half_px = np.array([lettering.width, 1]) * height_px / 2
    margin_px = half_px + height_px / 2
    centres_px = np.array(places) - np.min(places, axis=0) + margin_px
    mask = np.zeros(np.ceil(centres_px.max(axis=0) + margin_px).astype(int)[::-1] + 1, np.uint8)
    for shape, centre_px in zip(glyphs, centres_px, strict=True):
        stamp(mask, shape, centre_px - (np.array(shape.shape[::-1]) - 1) / 2)
    if lettering.frame:
        reach_px = half_px + (0.12 + lettering.frame) * height_px
        corners = (centres_px[-1] + [-reach_px, reach_px]).round().astype(int).tolist()
        cv2.rectangle(mask, corners[0], corners[1], (255,), max(1, round(lettering.frame * height_px)))
    return Painted(mask, np.hstack([centres_px - BOX_PER_GLYPH * half_px, centres_px + BOX_PER_GLYPH * half_px]))


def paint_text(mask: Image, text: str, corner_px: Floats, height_px: int, lettering: Lettering, down: bool) -> None:
    """Other markings, from their top left corner."""
    place_px = np.array(corner_px, float)
    for character in text:
        shape = glyph(character, height_px, lettering)
        room_px = _room_px(shape, height_px, lettering)
        stamp(mask, shape, place_px + np.array([(room_px - shape.shape[1]) / 2, 0]))
        place_px[int(down)] += (height_px if down else room_px) + lettering.spacing * height_px


def stamp(mask: Image, shape: Image, corner_px: Floats) -> None:
    """Whatever falls outside the mask is lost."""
    x, y = np.round(corner_px).astype(int)
    shown = shape[max(-y, 0) : max(len(mask) - y, 0), max(-x, 0) : max(mask.shape[1] - x, 0)]
    under = mask[max(y, 0) :, max(x, 0) :][: len(shown), : shown.shape[1]]
    np.maximum(under, shown, out=under)


def glyph(character: str, height_px: int, lettering: Lettering) -> Image:
    drawn = _drawn(character, lettering.font, lettering.weight)
    # Sign writers squeeze M and W to little more than the width of the rest.
    share = min(drawn.shape[1] / _drawn("8", lettering.font, lettering.weight).shape[1], 1.25) ** 0.8
    size_px = max(1, round(share * lettering.width * height_px)), height_px
    return cv2.resize(drawn, size_px, interpolation=cv2.INTER_AREA)


def _room_px(shape: Image, height_px: int, lettering: Lettering) -> float:
    return max(float(shape.shape[1]), (0.65 if lettering.proportional else 1) * lettering.width * height_px)


@cache
def _drawn(character: str, font: Path | None, weight: int) -> Image:
    """Cut to the capitals' height, and to its own width."""
    try:
        face = ImageFont.truetype(font, _DRAWN_PX) if font else ImageFont.load_default(_DRAWN_PX)
    except OSError as error:
        raise InputError(f"{font}: cannot read it as a font; give a TrueType or OpenType file") from error
    sheet = Pillow.new("L", (2 * _DRAWN_PX, 2 * _DRAWN_PX))
    ImageDraw.Draw(sheet).text((_DRAWN_PX // 4, _DRAWN_PX // 4), character, 255, face, stroke_width=weight)
    left, top, right, bottom = sheet.getbbox() or (0, 0, _DRAWN_PX // 3, _DRAWN_PX)
    if not character.isalnum():
        _, top, _, bottom = (int(edge) + _DRAWN_PX // 4 for edge in face.getbbox("H", stroke_width=weight))
    return np.asarray(sheet)[top:bottom, left:right]
