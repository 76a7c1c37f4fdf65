"""Each camera's stream, focus, exposure and delay."""

from collections.abc import Iterator
from statistics import fmean, median

import numpy as np

from cranepilot.app.config import Config
from cranepilot.app.doctor.finding import Finding, failed, judged
from cranepilot.app.doctor.watching import CameraLog, Watch
from cranepilot.hal.cameras.health import size_problem
from cranepilot.hal.cameras.opening import is_recording
from cranepilot.vision.rig import RigCamera

_LEAST_FRAMES = 5
_LEAST_RATE_HZ = 15
_MOST_FROZEN_SHARE = 0.1
_SHARPNESS_MARGIN = 1.15  # dirt and rain will take that much
_DARK_LEVEL, _MOST_WHITE_SHARE = 25, 0.3
_MOST_FLICKER = 0.05  # of the mean level, from one frame to the next
_LATE_SHARE = 0.8  # of `max_late_s`; later frames are dropped, and show as gaps


def check_cameras(config: Config, seen: Watch) -> Iterator[Finding]:
    for name, log in seen.cameras.items():
        if len(log.arrivals_s) < _LEAST_FRAMES:
            yield failed("camera", name, log.problem or "hardly a frame arrives", "check its address, cable and power")
            yield Finding("focus", name, "unchecked", "there is no picture, so neither are exposure and delay")
            continue
        yield _stream(config, log, seen.ended_s)
        yield _focus(log)
        yield _exposure(log)
        yield _delay(log, config.rig[name])
    cure = "turn off autofocus and stabilisation, and limit the shutter to 1/500 s, in each camera's own menu"
    yield Finding("focus", "", "unchecked", "a camera's settings do not show in its stream", cure)
    cure = "`cranepilot calibrate mount` measures it"
    yield Finding("delay", "", "unchecked", "the true delay does not show while the crane stands still", cure)


def _stream(config: Config, log: CameraLog, ended_s: float) -> Finding:
    name, arrivals_s = log.settings.name, log.arrivals_s
    assert log.newest
    if is_recording(log.settings, config.folder):
        return judged("camera", name, "its source is a recording", "give a live camera")
    if problem := size_problem(log.newest.size_px, config.rig[name].lens.size_px):
        return failed("camera", name, problem, "")
    rate_hz, gap_s = (len(arrivals_s) - 1) / (arrivals_s[-1] - arrivals_s[0]), np.diff([*arrivals_s, ended_s]).max()
    text = "{} × {} at {:.0f} Hz".format(*log.newest.size_px, rate_hz)
    if rate_hz < _LEAST_RATE_HZ:
        cure = "set 20 Hz, and turn off slow shutter; if both are so, check the network and this computer's load"
        return judged("camera", name, text, cure)
    if gap_s > (stale_s := config.settings.pilot.stale_vision_s):
        text += f", but with a gap of {gap_s:.2f} s, and offsets stop after {stale_s:g} s"
        return judged("camera", name, text, log.problem or "check the network and this computer's load")
    if log.settings.check_frozen and fmean(log.frozen) > _MOST_FROZEN_SHARE:
        cure = "restart it; if the scene is just still, use MJPEG or a higher bit rate, with no noise reduction"
        return judged("camera", name, f"{text}, but the picture looks frozen", cure)
    return judged("camera", name, text)


def _focus(log: CameraLog) -> Finding:
    name, sharpness, least = log.settings.name, median(log.sharpness), log.settings.min_sharpness
    if median(log.contrast) < max(log.settings.min_contrast, 1):
        return Finding("focus", name, "unchecked", "the picture shows no edges")
    text = f"sharpness {sharpness:.2f}, and frames are refused below {least:g}"
    cure = "clean the lens, focus it at about 1.2 m and lock it, then calibrate it again"
    return judged("focus", name, text, cure * (sharpness < _SHARPNESS_MARGIN * least))


def _exposure(log: CameraLog) -> Finding:
    level, white_share = median(log.levels), median(log.white_shares)
    text, cure = f"mean level {level:.0f} of 255, {white_share:.0%} white", ""
    if white_share > _MOST_WHITE_SHARE:
        cure = "lower the gain or shorten the shutter, and shade the lens from lamps"
    elif level < _DARK_LEVEL:
        cure = "take off the lens cap, add light or raise the gain; do not lengthen the shutter"
    elif median(log.contrast) < log.settings.min_contrast:
        text, cure = f"{text}, and blank", "clean the lens, and check that nothing stands before it"
    elif np.abs(np.diff(log.levels)).mean() > _MOST_FLICKER * level:
        text, cure = f"{text}, and flickering", "use lamps that do not flicker, or slow the automatic exposure"
    return judged("exposure", log.settings.name, text, cure)


def _delay(log: CameraLog, camera: RigCamera) -> Finding:
    settings, late_s = log.settings, float(np.quantile(log.late_s, 0.95))
    text, cure = (
        f"delay_s is {settings.delay_s:g}, and 95% of frames are within {1000 * late_s:.0f} ms of the quickest",
        "",
    )
    # `calibrate mount` writes 0 for a camera that is as quick as the PLC's status.
    if not settings.delay_s and (camera.is_rough or "delay_s" not in settings.model_fields_set):
        cure = "no camera is that quick; measure it with `cranepilot calibrate mount`"
    elif late_s > _LATE_SHARE * settings.max_late_s:
        cure = "turn off B-frames and smart codecs, and keep other traffic off the cameras' network"
    return judged("delay", settings.name, text, cure)
