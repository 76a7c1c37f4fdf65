"""From a camera's settings to its frames."""

from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def open_camera(
    settings: CameraSettings, size_px: tuple[int, int], clock: Clock, folder: Path = Path()
) -> Iterator[CheckedCamera]:
    """Returns at once: a camera that is away is a `problem`, not an error. Paths are relative to `folder`.

    `size_px` is the calibration's, and `clock` must run in real time.
    """
    with open_reader(settings, size_px, clock, folder) as reader:
        yield CheckedCamera(reader, settings, size_px, clock, lambda: reader.problem)


def open_reader(settings: CameraSettings, size_px: tuple[int, int], clock: Clock, folder: Path = Path()) -> Reader:
    """The same without the health checks, for a caller that puts something between the two."""
    return Reader(_source(settings, size_px, clock, folder), settings, clock)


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
