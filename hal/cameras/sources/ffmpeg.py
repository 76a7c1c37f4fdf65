"""Compressed video, through PyAV. OpenCV's reader would print URLs, and lets only one camera connect at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

import av
import av.logging
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.sources.source import NO_ANSWER, STREAM_ENDED, LoginRefused, Picture, SourceError
from cranepilot.hal.clock import Clock


@contextmanager
def open_video(location: str, options: dict[str, str], timeout_s: float | None = None) -> Iterator[InputContainer]:
    # FFmpeg's log and PyAV's exceptions both quote the URL, so neither gets out.
    av.logging.set_level(None)
    try:
        with av.open(location, "r", container_options=options, timeout=timeout_s, metadata_errors="replace") as video:
            if not video.streams.video:
                raise SourceError("it holds no video")
            yield video
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise LoginRefused from None
    except av.HTTPNotFoundError:
        raise SourceError("no stream at that path; check the URL") from None
    except (av.ExitError, TimeoutError):
        raise SourceError(NO_ANSWER) from None
    except av.InvalidDataError:
        # The RTSP client reports a time-out in its greeting as this too.
        raise SourceError("no answer that makes sense; check the address" if timeout_s else "unknown format") from None
    except EOFError:
        raise SourceError(STREAM_ENDED) from None
    except av.FFmpegError as error:
        raise SourceError(str(error.strerror).lower()) from None


def decoded(video: InputContainer, clock: Clock, stopping: Event) -> Iterator[Picture]:
    """Every packet must be decoded, as later ones build on it. Only the conversion of colours can wait."""
    stream, converter = video.streams.video[0], VideoReformatter()
    stream.codec_context.thread_count = 1  # more would spin on cores that the controller needs

    def convert(frame: av.VideoFrame) -> Image | None:
        return None if frame.is_corrupt else converter.reformat(frame, format="bgr24", threads=1).to_ndarray()

    for packet in video.demux(stream):
        if stopping.is_set():
            return
        arrival_s = clock.now_s()
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            frames = []
        for frame in frames:
            yield Picture(arrival_s, None if frame.pts is None else frame.time, partial(convert, frame))
