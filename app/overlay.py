"""Found holes and boxes, drawn on pictures."""

from collections.abc import Iterable

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.vision.boxes import centre_of, size_of
from cranepilot.vision.detector import Found
from cranepilot.vision.evaluate import Case
from cranepilot.vision.labels.model import LabelledImage
from cranepilot.vision.lockholes.locate import FoundHole
from cranepilot.vision.preprocess import cut_patch

Colour = tuple[int, int, int]
FOUND: Colour = (90, 255, 90)
LABELLED: Colour = (255, 90, 255)
WHITE: Colour = (240, 240, 240)
_SUBPIXEL_BITS = 4
_TILE_PX, _CAPTION_PX, _SHEET_COLUMNS = 200, 36, 6


def draw_line(image: Image, points_px: Floats, colour: Colour, closed: bool = False, width_px: int = 1) -> None:
    fixed = np.round(points_px * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(image, [fixed], closed, colour, width_px, cv2.LINE_AA, _SUBPIXEL_BITS)


def draw_rim(image: Image, outline_px: Floats, centre_px: Floats, colour: Colour = FOUND) -> None:
    span_px = np.ptp(outline_px, axis=0).max()
    width_px = 1 + int(span_px / 150)
    draw_line(image, outline_px, colour, closed=True, width_px=width_px)
    for arm_px in np.eye(2) * max(2, span_px / 14):
        draw_line(image, np.array([centre_px - arm_px, centre_px + arm_px]), colour, width_px=width_px)


def draw_text(image: Image, text: str, x_px: float, y_px: float, colour: Colour = WHITE, scale: float = 0.45) -> None:
    cv2.putText(image, text, (round(x_px), round(y_px)), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)


def with_holes(image: Image, holes: Iterable[FoundHole]) -> Image:
    picture = image.copy()
    for hole in holes:
        draw_rim(picture, hole.outline_px, hole.rim.centre_px)
        draw_text(picture, f"{hole.score:.2f}", max(hole.box_px[0], 0), max(hole.box_px[1] - 5, 12), FOUND)
    return picture


def contact_sheet(cases: list[Case]) -> Image:
    """A close-up of each case: the label in magenta and what was found in green."""
    tiles = []
    for case in cases:
        shown = case.truth or case.found
        assert shown is not None
        frame = StillFrame(read_image(case.image.path))
        side_px = min(2.5 * size_of(shown.box_px).max(), max(frame.size_px))
        patch = cut_patch(frame, centre_of(shown.box_px), side_px, _TILE_PX)
        if case.truth:
            draw_rim(
                patch.pixels, patch.from_frame(case.truth.outline_px), patch.from_frame(case.truth.centre_px), LABELLED
            )
        if case.found:
            draw_rim(patch.pixels, patch.from_frame(case.found.outline_px), patch.from_frame(case.found.rim.centre_px))
        verdict = (
            "not a hole" if not case.truth else f"{case.errors_px['U-Net']:.1f} px off" if case.found else "missed"
        )
        tiles.append((patch.pixels, case.image.path.name, verdict))
    return _sheet(tiles)


def box_sheet(cases: list[tuple[LabelledImage, list[Found]]]) -> Image:
    """Each whole picture: its labels in magenta and what was found in green."""
    tiles = []
    for image, found in cases:
        pixels = read_image(image.path)
        scales = _TILE_PX / np.array(pixels.shape[1::-1])
        pixels = cv2.resize(pixels, (_TILE_PX, _TILE_PX), interpolation=cv2.INTER_AREA)
        for boxes, colour in ((image.shapes, LABELLED), (found, FOUND)):
            for box in boxes:
                corners_px = box.box_px[[[0, 1], [2, 1], [2, 3], [0, 3]]] * scales
                draw_line(pixels, corners_px, colour, closed=True)
                draw_text(pixels, box.label, corners_px[0, 0] + 2, corners_px[0, 1] + 9, colour, scale=0.35)
        tiles.append((pixels, image.path.name, f"{len(image.shapes)} labelled, {len(found)} found"))
    return _sheet(tiles)


def _sheet(tiles: list[tuple[Image, str, str]]) -> Image:
    rows = -(-len(tiles) // _SHEET_COLUMNS)
    sheet = np.zeros((rows * (_TILE_PX + _CAPTION_PX), _SHEET_COLUMNS * _TILE_PX, 3), np.uint8)
    for index, (pixels, name, verdict) in enumerate(tiles):
        row, column = divmod(index, _SHEET_COLUMNS)
        top_px, left_px = row * (_TILE_PX + _CAPTION_PX), column * _TILE_PX
        sheet[top_px : top_px + _TILE_PX, left_px : left_px + _TILE_PX] = pixels
        draw_text(sheet, name[-24:], left_px + 4, top_px + _TILE_PX + 14)
        draw_text(sheet, verdict, left_px + 4, top_px + _TILE_PX + 30)
    return sheet
