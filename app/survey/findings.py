"""What each image or video shows, in one form for both kinds of inspection."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from cranepilot.app.survey.inputs import is_video, video_frames
from cranepilot.core.arrays import Floats, Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import read_image
from cranepilot.vision.inspection.damage import DamageFinder
from cranepilot.vision.inspection.number import NumberReader
from cranepilot.vision.inspection.vote import Vote

Frames = Iterator[tuple[float, Image]]


@dataclass(frozen=True)
class Finding:
    group: str  # the list of the JSON row that it is in
    name: str
    box_px: list[float]
    score: float
    in_video: dict[str, float] = field(default_factory=dict)  # `time_s` is of the frame that the box is in

    @classmethod
    def of(cls, group: str, name: str, box_px: Floats, score: float, **in_video: float) -> "Finding":
        return cls(group, name, [round(edge, 1) for edge in box_px.tolist()], round(score, 4), in_video)


@dataclass(frozen=True)
class Result:
    path: Path
    findings: list[Finding]
    error: str | None = None


class Survey(Protocol):
    title: str
    groups: tuple[str, ...]
    name_key: str
    video_keys: tuple[str, ...]
    nothing: str

    def in_image(self, image: Image) -> list[Finding]: ...

    def in_video(self, frames: Frames) -> list[Finding]: ...


class NumberSurvey(Survey):
    title, name_key, nothing = "Container numbers", "number", "no number"
    groups, video_keys = ("numbers", "unconfirmed"), ("time_s", "first_s", "last_s", "frames")

    def __init__(self, reader: NumberReader) -> None:
        self._reader = reader

    def in_image(self, image: Image) -> list[Finding]:
        reading = self._reader.read(image)
        return [
            Finding.of(group, own.number, own.box_px, own.score)
            for group in self.groups
            for own in getattr(reading, group)
        ]

    def in_video(self, frames: Frames) -> list[Finding]:
        vote = Vote()
        for time_s, image in frames:
            vote.add(self._reader.read(image), time_s)
        verdict, findings = vote.verdict(), []
        for group in self.groups:
            for own in getattr(verdict, group):
                times = {key: getattr(own, key) for key in self.video_keys}
                findings.append(Finding.of(group, own.best.number, own.best.box_px, own.best.score, **times))
        return findings


class DamageSurvey(Survey):
    title, name_key, nothing = "Container damage", "label", "no finding (damage is not ruled out)"
    groups, video_keys = ("damage",), ("time_s",)

    def __init__(self, finder: DamageFinder, min_score: float | None) -> None:
        self._finder, self._min_score = finder, min_score

    def in_image(self, image: Image, **in_video: float) -> list[Finding]:
        found = self._finder.find(image, self._min_score)
        return [Finding.of("damage", own.label, own.box_px, own.score, **in_video) for own in found]

    def in_video(self, frames: Frames) -> list[Finding]:
        return [finding for time_s, image in frames for finding in self.in_image(image, time_s=time_s)]


def survey_file(survey: Survey, path: Path, rate_hz: float, reached: Callable[[float], None]) -> Result:
    """A video that breaks off keeps what was found until then. `reached` hears the time of each of its frames."""
    faults = []

    def sound_frames() -> Frames:
        try:
            for time_s, image in video_frames(path, rate_hz):
                reached(time_s)
                yield time_s, image
        except InputError as error:
            faults.append(str(error))

    if is_video(path):
        return Result(path, survey.in_video(sound_frames()), *faults)
    try:
        return Result(path, survey.in_image(read_image(path)))
    except InputError as error:
        return Result(path, [], str(error))
