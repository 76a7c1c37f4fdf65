import time

import av
import cv2
import pytest

from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import write_image


@pytest.fixture(params=["folder", "video"])
def recording(request, kit, tmp_path):
    if request.param == "folder":
        for number in range(6):
            write_image(tmp_path / f"{number}.png", kit.picture(number))
        return tmp_path
    with av.open(tmp_path / "landing.mp4", "w") as container:
        stream = kit.h264_stream(container, kit.size_px)
        for number in range(6):
            kit.write(container, stream, kit.picture(number), number)
    return tmp_path / "landing.mp4"


@pytest.mark.realtime
def test_a_recording_plays_in_real_time_and_ends(kit, recording):
    start_s, camera = time.monotonic(), kit.open(recording, max_late_s=2)
    last = kit.until(lambda: (frame := camera.latest()) and kit.number(frame) == 5 and frame)
    assert last.time_s - start_s >= 0.25
    assert kit.problem(camera, "ended") == f"{recording}: the recording has ended"


def test_a_recording_can_loop(kit, recording):
    camera = kit.open(recording, loop=True)
    frames = [kit.until(camera.latest) for _ in range(8)]
    assert [frame.time_s for frame in frames] == sorted({frame.time_s for frame in frames})
    assert {kit.number(frame) for frame in frames} <= set(range(6))


def test_a_path_that_cannot_be_played_is_refused_at_once(kit, tmp_path):
    (tmp_path / "notes.mp4").write_text("not a video")
    for name, words in (("absent.mp4", "no such file"), ("notes.mp4", "not a video"), ("", "no images")):
        with pytest.raises(InputError, match=f"{tmp_path / name}: {words}"):
            kit.open(tmp_path / name)


@pytest.mark.parametrize("has_mjpeg", [False, True])
def test_a_usb_camera_gives_whole_frames_and_is_found_again_after_unplugging(kit, tmp_path, monkeypatch, has_mjpeg):
    device, asked, released = tmp_path / "camera", {}, []
    device.symlink_to("/dev/null")

    class Capture:
        def __init__(self, *_):
            self.number = 0

        def isOpened(self):
            return True

        def set(self, key, value):
            asked[key] = value
            return True

        def get(self, key):
            if key == cv2.CAP_PROP_FOURCC:
                return float(cv2.VideoWriter.fourcc(*"MJPG" if has_mjpeg else "YUYV"))
            return 1000 * time.monotonic()

        def grab(self):
            time.sleep(0.02)
            self.number += 1
            return device.exists()

        def retrieve(self):
            """Every other JPEG is cut short, which OpenCV's own decoding does not tell."""
            if asked.get(cv2.CAP_PROP_CONVERT_RGB, 1):
                return True, kit.picture(self.number)
            jpeg = cv2.imencode(".jpg", kit.picture(self.number))[1].reshape(1, -1)
            return True, jpeg[:, :-500] if self.number % 2 else jpeg

        def release(self):
            released.append(self)

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    camera = kit.open(device)
    assert kit.until(camera.latest).size_px == (asked[cv2.CAP_PROP_FRAME_WIDTH], asked[cv2.CAP_PROP_FRAME_HEIGHT])
    assert (cv2.CAP_PROP_CONVERT_RGB in asked) == has_mjpeg
    assert not has_mjpeg or {kit.number(kit.until(camera.latest)) % 2 for _ in range(4)} == {0}
    device.unlink()
    kit.problem(camera, "plug the camera in")
    device.symlink_to("/dev/null")
    kit.until(camera.latest)
    kit.close()
    assert len(released) == 2
