"""A picture with its verdict. The words go below it, so its pixels keep the coordinates that replies give."""

import textwrap

import cv2
import numpy as np

from cranepilot.app.overlay import FOUND, WHITE, Colour, draw_line, draw_text
from cranepilot.core.arrays import Floats, Image
from cranepilot.vision.inspection.hookup import Judgement, Order
from cranepilot.vision.inspection.ports import Port

_COLOURS: dict[str, Colour] = {"correct": FOUND, "wrong": (80, 80, 255), "unknown": (0, 200, 255)}
_COUPLED: Colour = (255, 220, 90)
_DARK: Colour = (24, 24, 24)
_LEAST_WIDTH_PX = 960
_DEPTHS = 3  # neighbours' tags take turns, as they are wider than their ports
_SCALE, _LINE_PX, _MARGIN_PX, _LINE_LETTERS = 0.55, 24, 12, 100


def annotated(image: Image, judgement: Judgement, order: Order | None, caption: str) -> Image:
    zoom = max(1.0, image.shape[1] / _LEAST_WIDTH_PX)
    lines = [
        (f"{judgement.verdict.upper()}: {judgement.text}", _COLOURS[judgement.verdict]),
        (_order_text(order), WHITE),
        (caption, WHITE),
    ]
    rows = [(part, colour) for line, colour in lines for part in textwrap.wrap(line, _LINE_LETTERS)]
    line_px, lowest_px = zoom * _LINE_PX, max((port.box_px[3] for port in judgement.ports), default=0)
    words_y_px = max(len(image), lowest_px + line_px * (_DEPTHS + 0.5))  # below the tags too
    below_px = round(words_y_px + line_px * len(rows) + zoom * _MARGIN_PX) - len(image)
    beside_px = max(0, _LEAST_WIDTH_PX - image.shape[1])
    picture = cv2.copyMakeBorder(image, 0, below_px, 0, beside_px, cv2.BORDER_CONSTANT, value=_DARK)
    for found in judgement.found:
        _draw_box(picture, found.box_px, WHITE, round(zoom))
    for place, port in enumerate(judgement.ports):
        _draw_port(picture, port, port in judgement.misplaced, lowest_px + line_px * (1 + place % _DEPTHS), zoom)
    for number, (text, colour) in enumerate(rows, 1):
        draw_text(picture, text, zoom * _MARGIN_PX, words_y_px + line_px * number, colour, zoom * _SCALE)
    return picture


def _order_text(order: Order | None) -> str:
    if order is None:
        return "No order, so compartments are not checked"
    return "Order: " + ", ".join(f"arm {arm} on compartment {to}" for arm, to in order.compartment_by_arm.items())


def _draw_box(picture: Image, box_px: Floats, colour: Colour, width_px: int) -> None:
    draw_line(picture, box_px[[[0, 1], [2, 1], [2, 3], [0, 3]]], colour, closed=True, width_px=width_px)


def _draw_port(picture: Image, port: Port, misplaced: bool, tag_y_px: float, zoom: float) -> None:
    usual = _COUPLED if port.coupled else WHITE
    colour = _COLOURS["wrong"] if misplaced else usual if port.sure else _COLOURS["unknown"]
    text = "vapour" if port.kind == "vapour" else f"C{'?' if port.compartment is None else port.compartment}"
    if port.coupled:
        text = f"arm {'?' if port.arm is None else port.arm} on {text}"
    _draw_box(picture, port.box_px, colour, round(2 * zoom))
    (width_px, height_px), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, zoom * _SCALE, 1)
    foot_px, half_px = np.array([port.box_px[::2].mean(), port.box_px[3]]), np.array([width_px, height_px]) / 2 + 3
    centre_px = np.clip([foot_px[0], tag_y_px], half_px, picture.shape[1::-1] - half_px)
    draw_line(picture, np.array([foot_px, centre_px]), colour, width_px=round(zoom))
    first_px, last_px = np.rint([centre_px - half_px, centre_px + half_px]).astype(int).tolist()
    cv2.rectangle(picture, first_px, last_px, _DARK, cv2.FILLED)
    draw_text(picture, text, centre_px[0] - width_px / 2, centre_px[1] + height_px / 2 - zoom, colour, zoom * _SCALE)
