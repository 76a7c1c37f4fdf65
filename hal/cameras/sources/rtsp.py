"""RTSP cameras."""

from collections.abc import Generator

from cranepilot.hal.cameras.address import Url
from cranepilot.hal.cameras.settings import CameraSettings
from cranepilot.hal.cameras.sources.ffmpeg import decoded, open_video
from cranepilot.hal.cameras.sources.source import STREAM_ENDED, Picture, Source, SourceError
from cranepilot.hal.clock import Clock

_OPTIONS = {
    "rtsp_transport": "tcp",  # a lost UDP packet would smear the picture until the next key frame
    "allowed_media_types": "video",
    # Studying the stream would only build a backlog.
    "probesize": "32",
    "analyzeduration": "1",
    "fpsprobesize": "0",
}


class Rtsp(Source):
    def __init__(self, url: Url, settings: CameraSettings, clock: Clock) -> None:
        super().__init__(settings, clock)
        self._url = url

    def pictures(self) -> Generator[Picture, None, None]:
        with open_video(self._url.reveal(with_login=True), _OPTIONS, self._settings.timeout_s) as video:
            yield from decoded(video, self._clock, self.stopping, live=True)
        raise SourceError(STREAM_ENDED)
