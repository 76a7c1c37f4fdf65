"""What PyAV leaves to its caller."""

from threading import Event

import av
import numpy as np
import pytest

from cranepilot.app.survey.inputs import video_frames
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.hal.cameras.sources import ffmpeg
from cranepilot.hal.cameras.sources.ffmpeg import decoded, open_video
from cranepilot.hal.clock import WallClock
from cranepilot.hal.flood import Allowance, FloodError


def film(kit, path, count, turn_deg=0):
    with av.open(path, "w") as container:
        stream = kit.h264_stream(container, kit.size_px, sc_threshold="0")
        if turn_deg:
            stream.set_display_rotation(turn_deg)
        for number in range(count):
            kit.write(container, stream, kit.picture(number), number)
    return path


def images(path, live=False):
    with open_video(str(path), {}) as video:
        return [picture.decode() for picture in decoded(video, WallClock(), Event(), live)]


def test_frames_built_on_a_damaged_one_are_withheld_until_the_next_key_frame(kit, tmp_path):
    with av.open(path := film(kit, tmp_path / "cut.h264", 12)) as video:
        packets = [bytes(packet) for packet in video.demux() if packet.size]
    packets[3] = packets[3][: len(packets[3]) // 2]
    path.write_bytes(b"".join(packets))
    assert [number for number, image in enumerate(images(path)) if image is not None] == [0, 1, 2, 10, 11]
    assert [kit.number(StillFrame(image)) for _, image in video_frames(path, 1000)] == [0, 1, 2, 10, 11]


def test_a_turned_video_plays_upright(kit, tmp_path):
    (image,) = images(film(kit, tmp_path / "phone.mp4", 1, 90))
    assert np.abs(image.astype(int) - np.rot90(kit.picture(0))).mean() < 8


def test_a_stream_is_held_to_the_frame_allowance_and_a_file_is_not(kit, tmp_path, monkeypatch):
    monkeypatch.setattr(ffmpeg, "frame_allowance", lambda: Allowance(1, "frames", burst_s=2))
    path = film(kit, tmp_path / "quick.mp4", 12)
    assert len(images(path)) == 12
    with pytest.raises(FloodError):
        images(path, live=True)


def test_a_codec_that_cannot_be_decoded_is_one_clear_error(kit, tmp_path):
    path = film(kit, tmp_path / "odd.mkv", 1)
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4/ISO/AVC", b"V_OTHER/ISO/XYZ"))
    with pytest.raises(InputError, match="its codec is unknown"):
        kit.open(path)
