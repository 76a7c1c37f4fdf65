"""Images, folders and videos, a frame at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, list_images
from cranepilot.hal.cameras.sources.source import SourceError

_FORMATS = "asf,avi,dhav,flv,h264,hevc,jpeg_pipe,matroska,mjpeg,mov,mpeg,mpegts,mxf"
# Whatever its name says, a file could be a playlist of other files or of addresses on the network.
_ONLY_ITSELF = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
_UNSTATED_RATE_HZ = 25
_MOST_MISSING_S = 1.0


def list_inputs(paths: Iterable[Path]) -> list[Path]:
    return list_images(paths, IMAGE_SUFFIXES | VIDEO_SUFFIXES)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def video_frames(path: Path, rate_hz: float) -> Iterator[tuple[float, Image]]:
    """Upright, at most `rate_hz` a second, each with its time from the start. A fault comes after what was sound."""
    import av  # it takes longer than most pictures do

    from cranepilot.hal.cameras.sources.ffmpeg import is_spoilt, open_video, upright

    time_s, turn = -1.0, -1
    try:
        with open_video(str(path.absolute()), _ONLY_ITSELF) as video:
            stream, start_s, spoilt = video.streams.video[0], None, False
            frame_s = 1 / float(stream.average_rate or _UNSTATED_RATE_HZ)
            stated_s = float((stream.duration or 0) * (stream.time_base or 0))
            if not stated_s and len(video.streams) == 1:  # Matroska states only its longest stream's
                stated_s = (video.duration or 0) / av.time_base
            for index, frame in enumerate(video.decode(stream)):
                stamp_s = index * frame_s if frame.time is None else frame.time
                if start_s is None or stamp_s - start_s < time_s:  # joined recordings start their clocks anew
                    start_s = stamp_s - max(time_s + frame_s, 0) * bool(index)
                time_s, spoilt = stamp_s - start_s, is_spoilt(frame, spoilt)
                if (due := int(time_s * rate_hz + 1e-6)) > turn and not spoilt:
                    turn, stored = due, frame.to_ndarray(format="bgr24")
                    yield round(time_s, 3), upright(stored, frame)
            if turn < 0:
                raise SourceError("it holds no frames")
            if time_s + max(frame_s, float(frame.duration * (frame.time_base or 0))) + _MOST_MISSING_S < stated_s:
                raise SourceError(f"it should last {stated_s:.1f} s")
    except SourceError as error:
        if turn >= 0:
            raise InputError(f"{path}: the video breaks off at {time_s:.1f} s ({error}); copy it again") from error
        raise InputError(f"{path}: cannot read it as a video ({error}); give an MP4, MKV, MOV or AVI file") from error
