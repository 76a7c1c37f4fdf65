import io
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from cranepilot.hal.cameras.files import list_images, read_image
from cranepilot.hal.cameras.frame import StillFrame, whole
from cranepilot.hal.cameras.health import CheckedCamera
from cranepilot.hal.cameras.settings import HealthSettings
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scene import WEATHERS
from cranepilot.sim.synth.scenes import draw_snapshot
from cranepilot.vision.rig import load_rig

SIZE_PX = (576, 320)
GRAIN = np.random.default_rng(0).standard_normal((500, 800, 1), np.float32).repeat(3, axis=2)


class Bench:
    """A camera at 20 Hz and its clock."""

    def __init__(self, size_px=SIZE_PX, **settings):
        self.time_s, self._frame = 0.0, None
        self.camera = CheckedCamera(self, HealthSettings(**settings), size_px, self)

    def now_s(self):
        return self.time_s

    def latest(self):
        return self._frame

    def play(self, images, age_s=0.0):
        """A dot for each frame that passes, and an x for each that does not."""
        marks = ""
        for image in images:
            self.time_s += 0.05
            self._frame = None if image is None else StillFrame(image, "front", self.time_s - age_s)
            marks += "." if self.camera.latest() else "x"
        return marks


@pytest.fixture(scope="module", params=WEATHERS)
def scene(request):
    """A rendered view without noise, and that weather's noise."""
    studio, camera = Studio(2, request.param), load_rig("corners")["front_left"]
    sensor = studio.sensor(camera)
    studio.sensor = lambda _: replace(sensor, noise=0)
    frame = studio.frame(camera, draw_snapshot(np.random.default_rng(2), 40, 1.0), 0)
    return frame.read(whole(frame), 2), sensor.noise


def film(image, noise, count, speed_px=0.0):
    random, (width, height) = np.random.default_rng(count), SIZE_PX
    images = []
    for index in range(count):
        moved = cv2.warpAffine(image, np.float32([[1, 0, -speed_px * index], [0, 1, -speed_px * index / 2]]), SIZE_PX)
        y, x = random.integers(180, size=2)
        images.append(cv2.add(moved, GRAIN[y : y + height, x : x + width] * np.float32(noise), dtype=cv2.CV_8U))
    return images


def captioned(images):
    images = [image.copy() for image in images]
    for index, image in enumerate(images):
        cv2.putText(image, f"2027-01-02 12:00:{index * 0.05:06.3f}", (8, 26), 0, 0.7, (255, 255, 255), 2)
        cv2.putText(image, "RTG 7 front left", (380, 308), 0, 0.6, (255, 255, 255), 2)
    return images


@pytest.fixture(params=["jpeg", "h264"])
def compress(request, kit):
    def jpeg(images):
        return [cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 1) for image in images]

    def h264(images):
        with av.open(file := io.BytesIO(), "w", format="h264") as container:
            stream = kit.h264_stream(container, SIZE_PX, crf="20")
            for index, image in enumerate(images):
                kit.write(container, stream, image, index)
        with av.open(io.BytesIO(file.getvalue()), format="h264") as container:
            return [frame.to_ndarray(format="bgr24") for frame in container.decode()]

    return lambda images: {"jpeg": jpeg, "h264": h264}[request.param](captioned(images))


def test_a_frozen_picture_is_withheld_from_its_first_frame_until_it_moves(scene, compress):
    moving = film(*scene, 14, speed_px=1)
    images, bench = compress(moving[:7] + [moving[6]] * 16 + moving[7:]), Bench()
    assert bench.play(images[:23]) == "." * 7 + "x" * 16
    assert "frozen" in bench.camera.problem
    assert bench.play(images[23:]) == "xx....."
    assert bench.camera.problem == ""


def test_a_still_scene_is_live(scene, compress):
    assert Bench().play(compress(film(*scene, 14))) == "." * 14


def test_a_touchdown_costs_at_most_one_frame(scene):
    assert Bench().play(film(*scene, 6, speed_px=2)[::-1] + film(*scene, 5)) in ("......x....", "." * 11)


def test_a_dark_scene_is_live_and_a_defocused_one_is_not(scene):
    image, noise = scene
    assert Bench().play(film(image // 5, noise, 4)) == "...."
    bench = Bench()
    assert bench.play(captioned(film(cv2.GaussianBlur(image, (0, 0), 5), noise, 3, speed_px=1))) == "xxx"
    assert "blurred" in bench.camera.problem


@pytest.mark.parametrize(("level", "noise", "word"), [(0, 0, "black"), (16, 6, "black"), (250, 2, "blank")])
def test_an_empty_picture_is_withheld_under_captions_and_noise(compress, level, noise, word):
    bench = Bench()
    assert bench.play(compress(film(np.full((360, 640, 3), level, np.uint8), noise, 5))) == "xxxxx"
    assert word in bench.camera.problem


def test_real_photographs_pass_until_they_are_blurred(real_data):
    for path in list_images([real_data / "roofs"])[::10][:20]:
        image = read_image(path)
        assert Bench(image.shape[1::-1]).play([image]) == ".", path
        assert Bench(image.shape[1::-1]).play([cv2.GaussianBlur(image, (0, 0), 5)]) == "x", path


def test_a_camera_that_pads_its_rate_loses_only_the_copies(kit):
    bench = Bench(kit.size_px)
    assert bench.play([kit.picture(index // 2) for index in range(8)]) == ".x" * 4
    assert bench.camera.problem == ""


@pytest.mark.parametrize("period", [5, 20])
def test_a_still_picture_that_pulses_at_each_key_frame_stays_frozen(kit, period):
    still = kit.picture(0)
    key = cv2.add(still, 3 * GRAIN[:192, :320], dtype=cv2.CV_8U)
    bench = Bench(kit.size_px)
    assert bench.play([key if index % period == period - 1 else still for index in range(100)]) == "." + "x" * 99
    assert "frozen" in bench.camera.problem


def test_a_camera_that_pads_its_rate_thaws(kit):
    bench = Bench(kit.size_px)
    bench.play([kit.picture(0)] * 6)
    assert bench.play([kit.picture(1 + index // 2) for index in range(8)]) == "xxxx.x.x"


def test_checks_can_be_turned_off():
    bench = Bench(check_frozen=False, min_contrast=0, min_sharpness=0)
    assert bench.play([np.zeros((320, 576, 3), np.uint8)] * 5) == "....."


def test_another_resolution_is_refused(kit):
    bench = Bench((1280, 720))
    assert bench.play([kit.picture(0)]) == "x"
    assert "320 × 192 but the calibration is for 1280 × 720" in bench.camera.problem


def test_old_frames_and_silence_are_named(kit):
    bench = Bench(kit.size_px, delay_s=0.2)
    assert "no frame" in bench.camera.problem
    assert bench.play([kit.picture(0)], age_s=0.3) + bench.play([kit.picture(1)], age_s=0.4) == ".x"
    assert "late" in bench.camera.problem
    bench.play([None] * 6)
    assert "stopped coming" in bench.camera.problem
    assert (bench.play([kit.picture(2)]), bench.camera.problem) == (".", "")
