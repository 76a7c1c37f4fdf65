"""A tick as one picture, for films: the four corners' close-ups over a line of words."""

from collections.abc import Mapping

import numpy as np

from cranepilot.app.hud.corners import CloseUp
from cranepilot.app.hud.facing import corners_on_screen
from cranepilot.app.hud.settings import Facing
from cranepilot.app.overlay import FOUND, WHITE, Colour, draw_line, draw_rim, draw_text
from cranepilot.app.words import offset_text
from cranepilot.controller.tick import Tick
from cranepilot.core.arrays import Image

_BAR_PX, _BACKGROUND = 56, 24
_AIM: Colour = (0, 200, 255)
_GREY: Colour = (170, 170, 170)
_KEY = "green: found rim, amber: where it must be to land"


def draw_corners(close_ups: Mapping[int, CloseUp], facing: Facing, tile_px: int) -> Image:
    picture = np.full((2 * tile_px, 2 * tile_px, 3), _BACKGROUND, np.uint8)
    for index, corner in enumerate(corners_on_screen(facing)):
        if close_up := close_ups.get(corner):
            top_px, left_px = index // 2 * tile_px, index % 2 * tile_px
            picture[top_px + 1 : top_px + tile_px, left_px + 1 : left_px + tile_px] = _tile(close_up, tile_px)[1:, 1:]
    return picture


def with_words(picture: Image, tick: Tick, time_s: float, source: str) -> Image:
    bar = np.full((_BAR_PX, *picture.shape[1:]), _BACKGROUND, np.uint8)
    draw_text(bar, tick.state.name, 12, 36, FOUND, 0.8)
    draw_text(bar, offset_text(tick).replace("°", " deg"), 160, 24, WHITE, 0.5)
    draw_text(bar, f"{time_s:.1f} s   {tick.reason or f'{source}; {_KEY}'}", 160, 45, _GREY)
    return np.vstack([picture, bar])


def _tile(close_up: CloseUp, tile_px: int) -> Image:
    patch = close_up.cut(tile_px)
    if close_up.aim_px is not None:
        draw_line(patch.pixels, patch.from_frame(close_up.aim_px), _AIM, closed=True)
    if close_up.rim_px is not None:
        rim_px = patch.from_frame(close_up.rim_px)
        draw_rim(patch.pixels, rim_px, (rim_px.min(axis=0) + rim_px.max(axis=0)) / 2)
    patch.pixels[:18] //= 3
    draw_text(patch.pixels, close_up.frame.camera, 5, 14)
    return patch.pixels
