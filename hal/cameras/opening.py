"""From a camera's settings to its frames."""

import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.address import parse_url
from cranepilot.hal.cameras.health import CheckedCamera
from cranepilot.hal.cameras.reader import Reader
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.cameras.sources.mjpeg import Mjpeg
from cranepilot.hal.cameras.sources.recorded import ImageFolder, VideoFile
from cranepilot.hal.cameras.sources.rtsp import Rtsp
from cranepilot.hal.cameras.sources.source import Source
from cranepilot.hal.cameras.sources.usb import Usb
from cranepilot.hal.clock import Clock

_USUAL_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}


class LiveCamera(CheckedCamera):
    """A reader behind the health checks."""

    def __init__(self, reader: Reader, settings: CameraSettings, size_px: tuple[int, int], clock: Clock) -> None:
        super().__init__(reader, settings, size_px, clock, lambda: reader.problem)
        self._reader = reader

    @property
    def has_news(self) -> bool:
        return self._reader.has_news


@contextmanager
def open_camera(
    settings: CameraSettings, size_px: tuple[int, int], clock: Clock, folder: Path = Path()
) -> Iterator[LiveCamera]:
    """Returns at once: a camera that is away is a `problem`, not an error. Paths are relative to `folder`.

    `size_px` is the calibration's, and `clock` must run in real time.
    """
    with open_reader(settings, size_px, clock, folder) as reader:
        yield LiveCamera(reader, settings, size_px, clock)


def open_reader(settings: CameraSettings, size_px: tuple[int, int], clock: Clock, folder: Path) -> Reader:
    """With no health checks, for whoever judges the frames itself. Only a USB camera is asked for `size_px`."""
    return Reader(_source(settings, size_px, clock, folder), settings, clock)


def is_recording(settings: CameraSettings, folder: Path) -> bool:
    text = settings.source.get_secret_value()
    with suppress(OSError):  # opening it will say what is wrong
        return not parse_url(text) and ((folder / text).is_file() or (folder / text).is_dir())
    return False


def source_key(settings: CameraSettings, folder: Path) -> Hashable:
    """Equal for two spellings of one source, whatever the login. It may hold a password, so never show it."""
    text = settings.source.get_secret_value()
    if url := parse_url(text):
        return url.host.lower().removesuffix(f":{_USUAL_PORTS[url.scheme]}"), url.path.rstrip("/")
    with suppress(ValueError):  # a name that no file can have
        return os.path.realpath(folder / text)
    return text


def _source(settings: CameraSettings, size_px: tuple[int, int], clock: Clock, folder: Path) -> Source:
    text = settings.source.get_secret_value()
    if url := parse_url(text):
        return (Rtsp if url.scheme.startswith("rtsp") else Mjpeg)(url, settings, clock)
    if text.startswith(("/dev/video", "/dev/v4l/")):
        return Usb(Path(text), size_px, settings, clock)
    path = folder / text
    try:
        if path.is_char_device():
            return Usb(path, size_px, settings, clock)
        if path.is_dir():
            return ImageFolder(path, settings, clock)
        if path.is_file():
            return VideoFile(path, settings, clock)
        cause = "no such file or folder"
    except OSError as error:
        cause = str(error.strerror)
    raise InputError(
        f"camera {settings.name}: source {settings.source}: {cause}; give a URL, a device, a video file or a folder"
    )
