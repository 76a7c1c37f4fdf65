"""Compressed video, through PyAV. OpenCV's reader would print URLs, and lets only one camera connect at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.files import MOST_MEGAPIXELS
from cranepilot.hal.cameras.sources.source import (
    NO_ANSWER,
    STREAM_ENDED,
    LoginRefused,
    Picture,
    SourceError,
    check_size,
    frame_allowance,
)
from cranepilot.hal.clock import Clock

_NO_SENSE = "no answer that makes sense; check the address"


@contextmanager
def open_video(location: str, options: dict[str, str], timeout_s: float | None = None) -> Iterator[InputContainer]:
    # FFmpeg's log and PyAV's exceptions both quote the URL, so neither gets out.
    av.logging.set_level(None)
    try:
        with av.open(location, "r", container_options=options, timeout=timeout_s) as video:
            if not video.streams.video:
                raise SourceError("it holds no video")
            if not (decoder := video.streams.video[0].codec_context):
                raise SourceError("its codec is unknown; use H.264, H.265 or MJPEG")
            check_size(decoder.width, decoder.height)
            decoder.options["max_pixels"] = f"{MOST_MEGAPIXELS}M"  # the size may change on the way
            yield video
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        raise LoginRefused from None
    except av.HTTPNotFoundError:
        raise SourceError("no stream at that path; check the URL") from None
    except (av.ExitError, TimeoutError):
        raise SourceError(NO_ANSWER) from None
    except av.InvalidDataError:
        # The RTSP client reports a time-out in its greeting as this too.
        raise SourceError(_NO_SENSE if timeout_s else "it is cut short, damaged or in an unknown format") from None
    except EOFError:
        raise SourceError(STREAM_ENDED) from None
    except av.FFmpegError as error:
        raise SourceError(str(error.strerror).lower()) from None


def decoded(video: InputContainer, clock: Clock, stopping: Event, live: bool) -> Iterator[Picture]:
    """Every packet must be decoded, as later ones build on it. Only the conversion of colours can wait."""
    stream, converter, allowance = video.streams.video[0], VideoReformatter(), frame_allowance()
    stream.codec_context.thread_count = 1  # more would spin on cores that the controller needs
    spoilt = False

    def convert(frame: av.VideoFrame, spoilt: bool) -> Image | None:
        if spoilt:
            return None
        image = converter.reformat(frame, format="bgr24", threads=1).to_ndarray()
        return image if live else upright(image, frame)

    for packet in video.demux(stream):
        if stopping.is_set():
            return
        if live:
            allowance.spend()
        arrival_s = clock.now_s()
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            frames, spoilt = [], True
        for frame in frames:
            spoilt = is_spoilt(frame, spoilt)
            yield Picture(arrival_s, frame.time, partial(convert, frame, spoilt))


def is_spoilt(frame: av.VideoFrame, last_was: bool) -> bool:
    """FFmpeg marks only the frame that was damaged, though all until the next key frame inherit it."""
    return frame.is_corrupt or (last_was and not frame.key_frame)


def upright(image: Image, frame: av.VideoFrame) -> Image:
    """A phone stores the picture as its sensor lay, and PyAV leaves the turn to us."""
    turns = round(frame.rotation / 90)
    return np.ascontiguousarray(np.rot90(image, turns)) if turns else image
