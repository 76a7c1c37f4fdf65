"""What each image or video shows, in one form for both kinds of inspection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Protocol

from cranepilot.app.survey.inputs import is_video, video_frames
from cranepilot.app.threads import in_order, inference_threads, shared_out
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
    at_once: int  # pictures

    def in_image(self, image: Image) -> list[Finding]: ...

    def in_video(self, frames: Frames) -> list[Finding]: ...


class NumberSurvey(Survey):
    title, name_key, nothing = "Container numbers", "number", "no number"
    groups, video_keys = ("numbers", "unconfirmed"), ("time_s", "first_s", "last_s", "frames")

    def __init__(self, models: Path | None, paths: Sequence[Path]) -> None:
        self.at_once, threads = shared_out(inference_threads() if any(map(is_video, paths)) else len(paths))
        self._reader = NumberReader(models, threads)

    def in_image(self, image: Image) -> list[Finding]:
        reading = self._reader.read(image)
        return [
            Finding.of(group, own.number, own.box_px, own.score)
            for group in self.groups
            for own in getattr(reading, group)
        ]

    def in_video(self, frames: Frames) -> list[Finding]:
        vote = Vote()
        for reading, time_s in in_order(lambda frame: (self._reader.read(frame[1]), frame[0]), frames, self.at_once):
            vote.add(reading, time_s)
        verdict, findings = vote.verdict(), []
        for group in self.groups:
            for own in getattr(verdict, group):
                times = {key: getattr(own, key) for key in self.video_keys}
                findings.append(Finding.of(group, own.best.number, own.best.box_px, own.best.score, **times))
        return findings


class DamageSurvey(Survey):
    title, name_key, nothing = "Container damage", "label", "no finding (damage is not ruled out)"
    groups, video_keys = ("damage",), ("time_s",)
    at_once = 1  # its network is large enough to use the cores, and Ctrl-C would wait for a large picture's thread

    def __init__(self, models: Path | None, min_score: float | None) -> None:
        self._finder, self._min_score = DamageFinder(models, inference_threads()), min_score

    def in_image(self, image: Image, **in_video: float) -> list[Finding]:
        found = self._finder.find(image, self._min_score)
        return [Finding.of("damage", own.label, own.box_px, own.score, **in_video) for own in found]

    def in_video(self, frames: Frames) -> list[Finding]:
        return [finding for time_s, image in frames for finding in self.in_image(image, time_s=time_s)]


def survey_files(
    survey: Survey, paths: Sequence[Path], rate_hz: float, reached: Callable[[float], None]
) -> Iterator[Result]:
    """`reached` hears the time of each frame of a video."""
    for are_videos, alike in groupby(paths, is_video):
        if are_videos:
            yield from (_survey_video(survey, path, rate_hz, reached) for path in alike)
        else:
            yield from in_order(partial(_survey_image, survey), alike, survey.at_once)


def _survey_image(survey: Survey, path: Path) -> Result:
    try:
        return Result(path, survey.in_image(read_image(path)))
    except InputError as error:
        return Result(path, [], str(error))


def _survey_video(survey: Survey, path: Path, rate_hz: float, reached: Callable[[float], None]) -> Result:
    """One that breaks off keeps what was found until then."""
    faults = []

    def sound_frames() -> Frames:
        try:
            for time_s, image in video_frames(path, rate_hz):
                reached(time_s)
                yield time_s, image
        except InputError as error:
            faults.append(str(error))

    return Result(path, survey.in_video(sound_frames()), *faults)
