"""A recording as a video: what the cameras' windows held, at the speed at which it happened."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av

from cranepilot.app.hud.corners import CloseUps
from cranepilot.app.hud.settings import Facing
from cranepilot.app.panel import draw_corners, with_words
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.settings import TICK_S
from cranepilot.core.errors import InputError
from cranepilot.core.files import replacing

_TILE_PX = 384
_CODECS = {
    ".mp4": ("libx264", {"preset": "veryfast", "crf": "20"}),
    ".webm": ("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "28", "b": "0"}),
}


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"{path}: --video should end in {' or '.join(_CODECS)}")


def write_video(recording: Recording, path: Path, facing: Facing, on_tick: Callable[[int], None]) -> None:
    close_ups, times_s = CloseUps(recording.rig, facing, recorded=True), recording.times_s - recording.times_s[0]
    codec, options = _CODECS[path.suffix.lower()]
    # An open file, since FFmpeg would take a name with a colon in it for a network address.
    with replacing(path) as scratch, scratch.open("wb") as file, av.open(file, "w", path.suffix[1:].lower()) as video:
        stream, last_slot = video.add_stream(codec, round(1 / TICK_S), options), -1
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.thread_type = "FRAME"  # so that it encodes while the next picture is drawn
        for index, moment in enumerate(recording):
            shown = close_ups.update(moment.tick, moment.frames, moment.outlines_px)
            if (slot := round(times_s[index] / TICK_S)) > last_slot:
                picture = with_words(draw_corners(shown, facing, _TILE_PX), moment.tick, times_s[index], "recording")
                frame = av.VideoFrame.from_ndarray(picture, "bgr24")
                if index == 0:
                    stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
                frame.pts, frame.time_base, last_slot = slot, Fraction(1, round(1 / TICK_S)), slot
                video.mux(stream.encode(frame))
            on_tick(index + 1)
        video.mux(stream.encode())
