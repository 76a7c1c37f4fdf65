"""Images, folders and videos, a frame at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, list_images
from cranepilot.hal.cameras.sources.source import SourceError

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

_FORMATS = "asf,avi,dhav,flv,h264,hevc,jpeg_pipe,matroska,mjpeg,mov,mpeg,mpegts,mxf"
# Whatever its name says, a file could be a playlist of other files or of addresses on the network.
_ONLY_ITSELF = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
_UNSTATED_RATE_HZ = 25
_MOST_MISSING_S = 1.0
_UNCOUNTED_FRAMES = 2**30  # what an AVI states that was written to a pipe


def list_inputs(paths: Iterable[Path]) -> list[Path]:
    return list_images(paths, IMAGE_SUFFIXES | VIDEO_SUFFIXES)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def video_frames(path: Path, rate_hz: float) -> Iterator[tuple[float, Image]]:
    """Upright, at most `rate_hz` a second, each with its time from the start. A fault comes after what was sound."""
    # PyAV takes longer to import than most pictures do to read.
    from cranepilot.hal.cameras.sources.ffmpeg import is_spoilt, open_video, upright

    time_s, turn = -1.0, -1
    try:
        with open_video(str(path.absolute()), _ONLY_ITSELF) as video:
            stream, start_s, spoilt = video.streams.video[0], None, False
            frame_s = 1 / float(stream.average_rate or _UNSTATED_RATE_HZ)
            for index, frame in enumerate(_to_its_stated_end(video, frame_s)):
                stamp_s = index * frame_s if frame.time is None else frame.time
                if start_s is None or stamp_s - start_s < time_s:  # joined recordings start their clocks anew
                    start_s = stamp_s - max(time_s + frame_s, 0) * bool(index)
                time_s, spoilt = stamp_s - start_s, is_spoilt(frame, spoilt)
                if (due := int(time_s * rate_hz + 1e-6)) > turn and not spoilt:
                    turn, stored = due, frame.to_ndarray(format="bgr24")
                    yield round(time_s, 3), upright(stored, frame)
            if turn < 0:
                raise SourceError("it holds no frames")
    except SourceError as error:
        if turn >= 0:
            raise InputError(f"{path}: the video breaks off at {time_s:.1f} s ({error}); copy it again") from error
        raise InputError(f"{path}: cannot read it as a video ({error}); give a whole MP4, MKV, MOV or AVI") from error


def _to_its_stated_end(video: "InputContainer", frame_s: float) -> Iterator["VideoFrame"]:
    """FFmpeg takes a cut for the end. Every stream counts, as Matroska states only how long the longest one is."""
    stream, held_s = video.streams.video[0], 0.0
    stated_s = float((stream.duration or 0) * (stream.time_base or 0)) or (video.duration or 0) / 1e6
    if video.format.name == "avi":  # FFmpeg guesses a cut one's duration from its size
        stated_s = float(stream.frames * (stream.time_base or 0)) if stream.frames < _UNCOUNTED_FRAMES else 0
    for packet in video.demux():
        if packet.size:
            stamp, tick_s = packet.dts if packet.pts is None else packet.pts, float(packet.time_base)
            start_s = held_s if stamp is None else stamp * tick_s
            held_s = max(held_s, start_s + max(frame_s, (packet.duration or 0) * tick_s))
        if packet.stream is stream:
            yield from stream.decode(packet)
    if held_s + _MOST_MISSING_S < stated_s:
        raise SourceError(f"it should last {stated_s:.1f} s")
