"""A rig's survey as one sheet: the cameras from above, what each sees, and holes and error against height."""

import math
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cranepilot.app.overlay import Colour, draw_line, draw_text
from cranepilot.controller.crane import length_m
from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import CORNER_NAMES, CORNER_SIGNS, WIDTH_M, hole_centres_m
from cranepilot.sim.survey import Outlook, Survey
from cranepilot.vision.lockholes.pose import LANDING_SIGMA_M

_PAPER, _PANEL, _RULE, _FAINT, _INK = (255, 255, 255), (247, 244, 242), (220, 214, 210), (125, 112, 104), (48, 36, 28)
_LANDABLE = (226, 244, 224)
_CORNERS: list[Colour] = [(178, 114, 0), (0, 159, 230), (115, 158, 0), (167, 121, 204)]  # apart for colour-blind eyes
_WIDTH_PX, _MARGIN_PX, _LABELS_PX, _GAP_PX = 1400, 40, 270, 16
_ABOVE_PX, _BAR_PX, _CHART_PX, _HEADING_PX, _VIEWS_ACROSS = 240, 26, 260, 52, 4
_LEAST_LABELLED_PX = 100
_LEAST_M, _MOST_M, _STEPS = 0.15, 8.0, 160
_TICKS_M = (0.2, 0.3, 0.5, 1, 2, 3, 5, 8)
_RIMS_AT_M = (0.3, 1.0, 3.0)
_TICKS_MM = (1, 2, 5, 10, 20, 50, 100, 200, 500)


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class _Sheet:
    """Drawn from the top down."""

    def __init__(self) -> None:
        self.image = np.zeros((0, _WIDTH_PX, 3), np.uint8)
        self._used_px = 0

    def row(self, height_px: int, left_px: int = _MARGIN_PX) -> _Box:
        self._used_px += height_px
        more_px = self._used_px + _MARGIN_PX - len(self.image)
        self.image = np.vstack([self.image, np.full((more_px, _WIDTH_PX, 3), _PAPER, np.uint8)])
        return _Box(left_px, self._used_px - height_px, _WIDTH_PX - _MARGIN_PX, self._used_px)

    def heading(self, words: str, scale: float = 0.62, colour: Colour = _INK, height_px: int = _HEADING_PX) -> None:
        box = self.row(height_px)
        self.text(words, box.left, box.bottom - 18, colour, scale)

    def text(
        self, words: str, x_px: float, y_px: float, colour: Colour = _FAINT, scale: float = 0.48, side: float = 0
    ) -> None:
        """`y_px` is its middle, and `side` the share of it that lies left of `x_px`."""
        (width_px, height_px), _ = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        draw_text(self.image, words, x_px - side * width_px, y_px + 0.35 * height_px, colour, scale)

    def line(self, points_px: ArrayLike, colour: Colour, width_px: int = 1, closed: bool = False) -> None:
        draw_line(self.image, np.asarray(points_px, float), colour, closed, width_px)

    def fill(self, box: _Box, colour: Colour) -> None:
        self.image[round(box.top) : round(box.bottom), round(box.left) : round(box.right)] = colour

    def dot(self, centre_px: Floats, radius_px: int, colour: Colour) -> None:
        cv2.circle(self.image, np.rint(centre_px).astype(int).tolist(), radius_px, colour, -1, cv2.LINE_AA)


def plan_picture(survey: Survey, title: str, remarks: Sequence[str]) -> Image:
    outlooks = [survey.at(height_m) for height_m in np.geomspace(_LEAST_M, _MOST_M, _STEPS).tolist()]
    sheet = _Sheet()
    sheet.heading(title, 0.95, height_px=70)
    for remark in remarks:
        sheet.heading(remark, 0.55, _FAINT, 26)
    _from_above(sheet, survey, outlooks)
    _views(sheet, survey, outlooks)
    _bars(sheet, survey, outlooks)
    _errors(sheet, outlooks)
    return sheet.image


def _from_above(sheet: _Sheet, survey: Survey, outlooks: list[Outlook]) -> None:
    sheet.heading("Cameras (squares) and holes (dots) from above")
    box, size_ft = sheet.row(_ABOVE_PX), survey.geometry.size_ft
    eyes_m = {name: camera.spreader_from_camera(size_ft)[:2, 3] for name, camera in survey.geometry.rig.items()}
    half_m = np.array([length_m(size_ft), WIDTH_M]) / 2
    room_px = np.array([box.right - box.left - 260, box.bottom - box.top - 30]) / 2
    px_per_m = (room_px / np.abs([half_m, *eyes_m.values()]).max(axis=0)).min()

    def placed(points_m: Floats) -> Floats:
        points_px: Floats = points_m[..., :2] * [px_per_m, -px_per_m] + np.reshape(box, (2, 2)).mean(axis=0)
        return points_px

    sheet.fill(_Box(*placed(half_m * [-1, 1]), *placed(half_m * [1, -1])), _PANEL)
    sheet.line(placed(CORNER_SIGNS[[0, 1, 3, 2]] * half_m), _RULE, closed=True)
    holes_px = placed(hole_centres_m(size_ft))
    for name, corner in _seen(outlooks):
        sheet.line([placed(eyes_m[name]), holes_px[corner]], _CORNERS[corner])
    for corner, (hole_px, (end, side)) in enumerate(zip(holes_px, CORNER_SIGNS, strict=True)):
        sheet.dot(hole_px, 7, _CORNERS[corner])
        sheet.text(_hole(corner), hole_px[0] - 16 * end, hole_px[1] + 10 * side, _CORNERS[corner], side=end > 0)
    for name, eye_m in eyes_m.items():
        x_px, y_px = placed(eye_m)
        sheet.fill(_Box(x_px - 6, y_px - 6, x_px + 6, y_px + 6), _INK)
        sheet.text(name, x_px + math.copysign(14, eye_m[0]), y_px, _INK, side=eye_m[0] < 0)


def _views(sheet: _Sheet, survey: Survey, outlooks: list[Outlook]) -> None:
    sheet.heading("Each camera's picture: where the holes go as the spreader comes down")
    cameras, marked = list(survey.geometry.rig.values()), [survey.at(height_m) for height_m in _RIMS_AT_M]
    across = min(max(len(cameras), 3), _VIEWS_ACROSS)
    width_px = (_WIDTH_PX - 2 * _MARGIN_PX + _GAP_PX) / across - _GAP_PX
    height_px = max(width_px * camera.lens.size_px[1] / camera.lens.size_px[0] for camera in cameras)
    for index, camera in enumerate(cameras):
        if index % across == 0:
            row = sheet.row(round(height_px) + 30)
        corner_px = np.array([row.left + index % across * (width_px + _GAP_PX), row.top])
        scale = width_px / camera.lens.size_px[0]
        sheet.fill(_Box(*corner_px, *corner_px + np.multiply(camera.lens.size_px, scale)), _PANEL)
        sheet.text(camera.name, corner_px[0], row.bottom - 16, _INK)
        for view in (view for view in _seen(outlooks) if view[0] == camera.name):
            path_px = [outlook.rims_px[view].mean(axis=0) for outlook in outlooks if view in outlook.rims_px]
            sheet.line(corner_px + scale * np.array(path_px), _CORNERS[view[1]])
            for outlook in (outlook for outlook in marked if view in outlook.rims_px):
                rim_px = corner_px + scale * outlook.rims_px[view]
                sheet.line(rim_px, _CORNERS[view[1]], 2, closed=True)
                sheet.text(f"{outlook.height_m:g} m", rim_px[:, 0].mean(), rim_px[:, 1].max() + 11, scale=0.4, side=0.5)


def _bars(sheet: _Sheet, survey: Survey, outlooks: list[Outlook]) -> None:
    sheet.heading("Holes in sight")
    for name in survey.geometry.rig:
        for index, view in enumerate([view for view in _seen(outlooks) if view[0] == name] or [(name, -1)]):
            box = sheet.row(_BAR_PX, _LABELS_PX)
            middle_px = (box.top + box.bottom) / 2
            _height_rules(sheet, box)
            sheet.text("" if index else name, _MARGIN_PX, middle_px, _INK)
            sheet.text(_hole(view[1]) if view[1] >= 0 else "no hole", box.left - 10, middle_px, side=1)
            for in_sight, run in groupby(((view in one.rims_px, one.height_m) for one in outlooks), itemgetter(0)):
                if in_sight:
                    heights_m = [height_m for _, height_m in run]
                    left_px, right_px = _x_px(box, heights_m[0]), _x_px(box, heights_m[-1])
                    sheet.fill(_Box(left_px, box.top + 4, right_px + 1, box.bottom - 4), _CORNERS[view[1]])
                    span = f"{heights_m[0]:.2g} to {heights_m[-1]:.2g} m"
                    if right_px - left_px > _LEAST_LABELLED_PX:
                        sheet.text(span, left_px + 6, middle_px, _PAPER, 0.42)
                    else:
                        sheet.text(span, left_px - 6, middle_px, scale=0.42, side=1)


def _errors(sheet: _Sheet, outlooks: list[Outlook]) -> None:
    sheet.heading("Expected error of one measurement at the worst corner, root mean square")
    sheet.row(12)
    box = sheet.row(_CHART_PX, _LABELS_PX)
    worst_mm = max((1000 * outlook.fit.sigma_m for outlook in outlooks if outlook.fit), default=0)
    top_mm = next((tick for tick in _TICKS_MM if tick >= max(20, worst_mm)), _TICKS_MM[-1])

    def y_px(error_mm: float) -> float:
        return box.bottom - _CHART_PX * math.log(min(max(error_mm, 1), top_mm)) / math.log(top_mm)

    sheet.fill(box._replace(top=y_px(1000 * LANDING_SIGMA_M)), _LANDABLE)
    _height_rules(sheet, box)
    for tick_mm in _TICKS_MM[: _TICKS_MM.index(top_mm) + 1]:
        sheet.fill(box._replace(top=y_px(tick_mm), bottom=round(y_px(tick_mm)) + 1), _RULE)
        sheet.text(f"{tick_mm} mm", box.left - 10, y_px(tick_mm), side=1)
    sheet.text(
        f"good enough to land on: {1000 * LANDING_SIGMA_M:g} mm", box.left + 10, y_px(1000 * LANDING_SIGMA_M) + 13
    )
    for _, run in groupby(outlooks, lambda outlook: outlook.fit is None):
        if curve_px := [(_x_px(box, one.height_m), y_px(1000 * one.fit.sigma_m)) for one in run if one.fit]:
            sheet.line(curve_px, _INK, 2)
    below = sheet.row(50, _LABELS_PX)
    for height_m in _TICKS_M:
        sheet.text(f"{height_m:g} m", _x_px(box, height_m), below.top + 16, side=0.5)
    sheet.text("the spreader's height above the castings", (box.left + box.right) / 2, below.bottom - 6, side=0.5)


def _height_rules(sheet: _Sheet, box: _Box) -> None:
    for height_m in _TICKS_M:
        x_px = round(_x_px(box, height_m))
        sheet.fill(box._replace(left=x_px, right=x_px + 1), _RULE)


def _x_px(box: _Box, height_m: float) -> float:
    return box.left + (box.right - box.left) * math.log(height_m / _LEAST_M) / math.log(_MOST_M / _LEAST_M)


def _seen(outlooks: list[Outlook]) -> list[tuple[str, int]]:
    return sorted({view for outlook in outlooks for view in outlook.rims_px})


def _hole(corner: int) -> str:
    return CORNER_NAMES[corner].replace("_", " ")
