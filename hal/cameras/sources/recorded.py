"""Video files and folders of images, played in real time as if they were a camera."""

from abc import abstractmethod
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import list_images, read_image
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.cameras.sources.ffmpeg import decoded, open_video
from cranepilot.hal.cameras.sources.source import Picture, Source, SourceError
from cranepilot.hal.clock import Clock

# Each picture's time in the recording, if it has one, and its decoder.
Reel = Generator[tuple[float | None, Callable[[], Image | None]], None, None]

_FILES_ONLY = {"protocol_whitelist": "file"}  # a playlist could name addresses on the network


class Recording(Source):
    may_queue = False

    @abstractmethod
    def _reel(self) -> Reel: ...

    def pictures(self) -> Generator[Picture, None, None]:
        due_s = self._clock.now_s()
        while not self.stopping.is_set():
            last_s = None
            with closing(self._reel()) as reel:
                for time_s, decode in reel:
                    gap_s = 0.0 if time_s is None or last_s is None else time_s - last_s
                    due_s += gap_s if gap_s > 0 else 1 / self._settings.rate_hz
                    last_s = time_s
                    if self.stopping.wait(max(0.0, due_s - self._clock.now_s())):
                        return
                    yield Picture(self._clock.now_s(), due_s, decode)
            if not self._settings.loop:
                return


class VideoFile(Recording):
    def __init__(self, path: Path, settings: CameraSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._path = path.absolute()
        try:
            with closing(self._reel()) as reel:
                if next(reel, None) is None:
                    raise SourceError("it holds no frames")
        except SourceError as error:
            raise InputError(f"{path}: not a video that can be played ({error}); give an MP4 or MKV file") from error

    def _reel(self) -> Reel:
        with open_video(str(self._path), _FILES_ONLY) as video:
            for picture in decoded(video, self._clock, self.stopping, live=False):
                yield picture.stamp_s, picture.decode


class ImageFolder(Recording):
    def __init__(self, folder: Path, settings: CameraSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._paths = list_images([folder])

    def _reel(self) -> Reel:
        for path in self._paths:
            yield None, partial(_read_or_skip, path)


def _read_or_skip(path: Path) -> Image | None:
    try:
        return read_image(path)
    except InputError:
        return None
