"""One HTML page with each finding drawn on its picture. Pictures are read again one at a time, so memory stays flat."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cranepilot.app.reports.templates import html_templates
from cranepilot.app.survey.findings import Finding, Result, Survey
from cranepilot.app.survey.inputs import is_video, video_frames
from cranepilot.app.survey.tables import when
from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing
from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.jpeg import picture_url
from cranepilot.vision.boxes import size_of

MOST_PICTURES = 1000
_PICTURE_PX, _CLOSE_UP_PX = 720, 360
_COLOURS = ("#ffd400", "#19d3f3", "#ff7ad9", "#9dff57", "#ff9d42", "#c9a7ff")
_NUMBER_COLOURS = {"numbers": "#5aff5a", "unconfirmed": "#ffb020"}


@dataclass(frozen=True)
class _Card:
    result: Result
    findings: Sequence[Finding]
    image: Image | None = None


def write_page(survey: Survey, results: Sequence[Result], rate_hz: float, path: Path) -> None:
    findings = [finding for result in results for finding in result.findings]
    labels = Counter(own.name for own in findings if own.group not in _NUMBER_COLOURS)
    colours = {label: _COLOURS[index % len(_COLOURS)] for index, label in enumerate(sorted(labels))}
    counts = [
        ("file" if len(results) == 1 else "files", len(results)),
        ("confirmed", sum(own.group == "numbers" for own in findings)),
        ("unconfirmed", sum(own.group == "unconfirmed" for own in findings)),
        *labels.most_common(),
        (f"with {survey.nothing}", sum(not (result.findings or result.error) for result in results)),
        ("unreadable", sum(bool(result.error) for result in results)),
    ]
    templates = html_templates()
    templates.filters.update(when=when, inline=_inline, close_up=_close_up)
    templates.filters["colour"] = lambda own: _NUMBER_COLOURS.get(own.group) or colours[own.name]
    page = templates.get_template("survey.html").generate(
        survey=survey, counts=counts, cards=_cards(results, rate_hz), most_pictures=MOST_PICTURES
    )
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def _cards(results: Sequence[Result], rate_hz: float) -> Iterator[_Card]:
    """One for each image, and for each frame of a video that has a finding."""
    room = MOST_PICTURES
    for result in results:
        by_time = defaultdict[float | None, list[Finding]](list)
        for finding in result.findings:
            by_time[finding.in_video.get("time_s")].append(finding)
        with suppress(InputError):  # the first pass has reported it
            if room and not is_video(result.path) and not result.error:
                yield _Card(result, result.findings, read_image(result.path))
                room -= 1
                continue
            for time_s, image in video_frames(result.path, rate_hz) if room and by_time else ():
                if time_s in by_time:
                    yield _Card(result, by_time.pop(time_s), image)
                    room -= 1
                if not (room and by_time):
                    break
        if by_time or not result.findings:
            yield _Card(result, [finding for left in by_time.values() for finding in left])


def _inline(image: Image, longest_px: int = _PICTURE_PX) -> str:
    scale = min(1, longest_px / max(image.shape[:2]))
    size_px = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return picture_url(cv2.resize(image, size_px, interpolation=cv2.INTER_AREA))


def _close_up(image: Image, finding: Finding) -> str:
    box_px = np.array(finding.box_px)
    x0, y0, x1, y1 = (box_px + np.array([-1, -1, 1, 1]) * (0.04 * size_of(box_px).max() + 2)).clip(0).astype(int)
    return _inline(image[y0:y1, x0:x1], _CLOSE_UP_PX)
