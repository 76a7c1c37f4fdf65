"""Every check, in the order in which to put things right."""

from collections.abc import Iterator

from cranepilot.app.config import Config
from cranepilot.app.doctor.calibration import check_calibration
from cranepilot.app.doctor.cameras import check_cameras
from cranepilot.app.doctor.computer import check_device, check_disk, check_speed
from cranepilot.app.doctor.finding import Finding
from cranepilot.app.doctor.link import check_link
from cranepilot.app.doctor.page import check_facing
from cranepilot.app.doctor.watching import watch
from cranepilot.vision.lockholes.networks import Networks


def examine(config: Config, seconds: float) -> Iterator[Finding]:
    networks = Networks(config.models)
    _ = networks.detector, networks.rim  # loading is no part of their time
    seen = watch(config, seconds)
    yield from check_cameras(config, seen)
    yield from check_link(seen.link)
    yield from check_calibration(config, seen, networks)
    yield check_facing(config.settings.hud)
    yield check_device(networks)
    yield check_speed(config, seen, networks)
    yield check_disk(config)
