import copy
import re
import threading
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from cranepilot.app.config import read_config
from cranepilot.app.doctor import watching
from cranepilot.app.doctor.calibration import check_calibration
from cranepilot.app.doctor.cameras import check_cameras
from cranepilot.app.doctor.checks import examine
from cranepilot.app.doctor.computer import check_disk, check_speed
from cranepilot.app.doctor.link import check_link
from cranepilot.app.doctor.page import check_facing
from cranepilot.app.doctor.watching import CameraLog, LinkLog, Watch, watch
from cranepilot.app.starter import write_starter
from cranepilot.core.transforms import transform
from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.frame import StillFrame
from cranepilot.hal.cameras.reader import DeliveredFrame
from cranepilot.hal.codec import Sender
from cranepilot.hal.links.settings import LinkSettings, open_link
from cranepilot.hal.links.terminals import NullModem
from cranepilot.hal.messages import Status
from cranepilot.vision.lens_file import read_lens, write_lens
from cranepilot.vision.rig import load_rig
from cranepilot.vision.rig_writer import write_rig


@pytest.fixture
def config(tmp_path):
    """With changes to the text that `init` writes. Its cameras are devices that do not exist."""
    path, *_ = write_starter(tmp_path, "diagonal", "serial")
    text = path.read_text().replace("rtsp://viewer:PASSWORD@192.0.2.", "no-camera-").replace("/dev/ttyUSB0", "no-port")

    def changed(*changes):
        edited = text
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            edited = edited.replace(old, new)
        path.write_text(edited)
        return read_config(path)

    return changed


def failures(findings):
    return {found.check: f"{found.text}: {found.cure}" for found in findings if found.verdict == "fail"}


@pytest.mark.parametrize(
    ("spoil", "how", "check", "words"),
    [
        (None, {}, None, ""),
        (lambda image, _: cv2.blur(image, (21, 21)), {}, "focus", "focus it"),
        (lambda image, _: cv2.add(image, (190,) * 3), {}, "exposure", "lower the gain"),
        (lambda image, _: image // 8, {}, "exposure", "add light"),
        (lambda image, n: cv2.add(image, (n % 2 * 30,) * 3), {}, "exposure", "flickering"),
        (lambda image, _: image[:, :960], {}, "camera", "960 × 720 but the calibration is for 1280 × 720"),
        (None, {"step_px": 0}, "camera", "frozen"),
        (None, {"period_s": 0.1}, "camera", "slow shutter"),
        (None, {"silent_s": 1}, "camera", "a gap of 1.0"),
        (None, {"late_s": 0.14}, "delay", "B-frames"),
        (None, {"delay_s": 0}, "delay", "calibrate mount"),
    ],
)
def test_each_fault_of_a_camera_fails_its_own_check(config, corner_views, spoil, how, check, words):
    how = {"step_px": 3, "period_s": 0.05, "silent_s": 0, "late_s": 0, "delay_s": 0.18} | how
    crane, image = config("0.18", str(how["delay_s"])), read_image(corner_views[1]["front_left"])
    log = CameraLog(crane.settings.camera[0])
    for number in range(8):
        moved, due_s = np.roll(image, how["step_px"] * number, axis=1), number * how["period_s"]
        arrival_s = due_s + how["late_s"] * (0 < number < 7)
        log.note(DeliveredFrame(spoil(moved, number) if spoil else moved, "", due_s - how["delay_s"], arrival_s))
    found = failures(check_cameras(crane, Watch({"front_left": log}, LinkLog(), due_s + how["silent_s"])))
    assert list(found) == [check] * bool(check)
    assert words in found.get(check, "")


def test_new_settings_fail_with_what_is_left_to_do_and_nothing_is_contacted(tmp_path, monkeypatch):
    for opener in ("open_reader", "open_link"):
        monkeypatch.setattr(watching, opener, lambda *_: pytest.fail("it opened an example's address"))
    findings = list(examine(read_config(write_starter(tmp_path, "diagonal", "modbus")[0]), 5))
    found = failures(findings)
    assert all("still the example's" in found[check] for check in ("camera", "link"))
    assert ("calibrate lens" in found["lens"], "calibrate mount" in found["mount"]) == (True, True)
    assert "set `facing` in [hud]" in found["facing"]
    assert {one.check for one in findings if one.verdict == "pass"} <= {"networks", "speed", "disk"}
    assert "PASSWORD" not in str(findings)


def test_the_command_fails_on_missing_devices(cranepilot, config):
    config()
    done = cranepilot("doctor", "--config", "crane.toml")
    assert done.returncode == 1
    assert "cannot open serial on no-port" in done.stdout
    assert "-> check device, and that the adapter is plugged in" in done.stdout


@pytest.mark.parametrize(("newer", "size_ft", "failing"), [(0, 40, []), (0, 0, ["size"]), (1, 40, ["protocol"])])
@pytest.mark.realtime
def test_it_hears_the_plcs_version_and_size_and_sends_nothing(config, tmp_path, newer, size_ft, failing):
    sender, done, heard = Sender(Status), threading.Event(), []
    sender._layout = layout = copy.copy(sender._layout)
    layout.version += newer
    with NullModem(tmp_path) as modem, open_link(LinkSettings(kind="serial", device=str(modem.plc)), "plc") as link:

        def be_plc():
            while not done.wait(0.02):
                link.send(sender.pack(Status(size_ft=size_ft), time.monotonic()))
                heard.extend(link.receive())

        (plc := threading.Thread(target=be_plc)).start()
        try:
            seen = watch(config("no-port", str(modem.pilot), "baud = 115200", "timeout_s = 2"), 0.3)
        finally:
            done.set()
            plc.join()
    assert (list(failures(check_link(seen.link))), heard) == (failing, [])


@pytest.mark.parametrize(
    ("names", "size_ft", "verdict", "words"),
    [
        (("front_left", "rear_right"), 40, "pass", "2 holes fit a 40 ft container"),
        (("rear_right", "front_left"), 40, "fail", "crossed"),
        (("front_left", "rear_right"), 0, "unchecked", "size"),
    ],
)
def test_the_rig_is_tried_on_the_container_below(config, networks, corner_views, names, size_ft, verdict, words):
    crane = config('"rig.toml"', '"diagonal"')
    logs = {
        camera.name: CameraLog(camera, newest=StillFrame(read_image(corner_views[1][shown]), camera.name))
        for camera, shown in zip(crane.settings.camera, names, strict=True)
    }
    *others, offset = check_calibration(crane, Watch(logs, LinkLog(newest=Status(size_ft=size_ft))), networks)
    assert (offset.verdict, words in offset.text) == (verdict, True)
    assert all("the simulator's" in text for text in failures(others).values())


def test_a_camera_that_is_upside_down_fails_though_the_others_give_an_offset(tmp_path, networks, corner_views):
    crane = replace(read_config(write_starter(tmp_path, "corners", "can")[0]), rig=load_rig("corners"))
    images = {name: read_image(path) for name, path in corner_views[1].items()}
    images["rear_right"] = cv2.flip(images["rear_right"], -1)
    logs = {one.name: CameraLog(one, newest=StillFrame(images[one.name], one.name)) for one in crane.settings.camera}
    found = failures(check_calibration(crane, Watch(logs, LinkLog(newest=Status(size_ft=40))), networks))
    assert "but not rear_right" in found["offset"]


def measured(crane):
    """Leave the rig as `calibrate mount` would."""
    sigmas = {"position_sigma_m": 0.002, "rotation_sigma_rad": 0.001}
    rig = {
        name: replace(one, mount_from_camera=transform((0.01, 0, 0)) @ one.mount_from_camera, **sigmas)
        for name, one in crane.rig.items()
    }
    write_rig(rig, crane.folder / "rig.toml", crane.folder / "rig.toml")


def test_a_mount_passes_only_with_its_sigmas_and_the_lens_that_it_was_measured_with(config, networks, tmp_path):
    def failure():
        return failures(check_calibration(config(), Watch({}, LinkLog()), networks)).get("mount", "")

    measured(config())
    assert not failure()
    lens = read_lens(path := tmp_path / "front_left.yaml")
    write_lens(path, replace(lens, matrix=lens.matrix + 3 * np.eye(3, k=2)), "again")
    assert "its lens has changed" in failure()
    assert [camera.is_rough for camera in config().rig.values()] == [True, False]
    write_lens(path, lens, "as it was")
    assert not failure()
    (tmp_path / "rig.toml").write_text(re.sub(r"\n\w+_sigma_.*", "", (tmp_path / "rig.toml").read_text()))
    assert "nothing says that it was measured" in failure()


def test_a_delay_that_was_measured_as_none_passes(config):
    measured(config())
    for changes, fails in ((("0.18", "0.0"), False), (("delay_s =", "# "), True)):
        crane = config(*changes)
        log = CameraLog(crane.settings.camera[0])
        for number in range(8):
            log.note(DeliveredFrame(np.zeros((72, 128, 3), np.uint8), "", number / 20, number / 20))
        assert ("delay" in failures(check_cameras(crane, Watch({"front_left": log}, LinkLog())))) == fails


def test_a_facing_is_left_for_the_cab_to_confirm(config):
    found = check_facing(config("# facing", "facing").settings.hud)
    assert (found.verdict, "must say Left" in found.cure) == ("unchecked", True)


def test_a_busy_computer_and_a_small_or_missing_disk_fail(config, networks):
    crane = config()
    assert check_speed(crane, Watch({}, LinkLog(), busy_cores=1000), networks).verdict == "fail"

    def disk(**keys):
        recording = crane.settings.recording.model_copy(update=keys)
        return check_disk(replace(crane, settings=crane.settings.model_copy(update={"recording": recording})))

    assert disk(budget_mb=1).verdict == "pass"
    assert "lower budget_mb" in disk(budget_mb=1e12).cure
    assert "cannot be written" in disk(folder="rig.toml/moves").text
    assert not (crane.folder / "recordings").exists()
