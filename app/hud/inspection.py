"""What the page shows of a container's inspection."""

from collections import Counter
from functools import lru_cache

import cv2
import numpy as np

from cranepilot.app.hud.hud import View
from cranepilot.app.overlay import FOUND, Colour
from cranepilot.controller.inspection import BoxPx, Damage, Inspection, Verdict
from cranepilot.hal.cameras.jpeg import picture_url

VERDICTS = {
    Verdict.NOT_ASKED: "",
    Verdict.PENDING: "Reading",
    Verdict.MATCH: "Matches the job",
    Verdict.OVERRIDDEN: "Overridden",
    Verdict.MISMATCH: "Not the job's",
    Verdict.UNREAD: "Not read",
}
_LONGEST_SIDE_PX = 480
_DAMAGED: Colour = (60, 80, 255)


def inspection_view(inspection: Inspection) -> View:
    photo = inspection.photo_jpeg and _marked(inspection.photo_jpeg, inspection.number_box_px, inspection.damage)
    return {
        "number": inspection.number,
        "unconfirmed": inspection.unconfirmed,
        "verdict": VERDICTS[inspection.verdict],
        "wrong": inspection.verdict in (Verdict.MISMATCH, Verdict.UNREAD),
        "damage": Counter(damage.label for damage in inspection.damage).most_common(),
        "picture": photo or None,
    }


@lru_cache(maxsize=1)
def _marked(jpeg: bytes, number_box_px: BoxPx | None, damage: tuple[Damage, ...]) -> str | None:
    if (photo := cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)) is None:
        return None
    scale = min(1.0, _LONGEST_SIDE_PX / max(photo.shape))
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    for box_px, colour in [(number_box_px, FOUND), *((each.box_px, _DAMAGED) for each in damage)]:
        if box_px:
            x0, y0, x1, y1 = (round(edge * scale) for edge in box_px)
            cv2.rectangle(photo, (x0, y0), (x1, y1), colour, 2)
    return picture_url(photo)
