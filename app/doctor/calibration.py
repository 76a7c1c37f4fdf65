"""Whether the rig has been measured, can see enough, and agrees with the container below."""

import math
from collections.abc import Iterator

import numpy as np

from cranepilot.app.config import Config
from cranepilot.app.doctor.finding import Finding, failed, judged
from cranepilot.app.doctor.watching import Watch
from cranepilot.core.container import HOLE_SPACING_ALONG_M
from cranepilot.sim.survey import Survey
from cranepilot.vision.lockholes.align import align_frames
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.reasons import none_in_view
from cranepilot.vision.rig import RigCamera, has_shipped_lens, has_shipped_mount, unproven_mounts

_OVER_A_BOX = "run this again with the spreader still, 1 to 3 m above a container"


def check_calibration(config: Config, seen: Watch, networks: Networks) -> Iterator[Finding]:
    unproven = unproven_mounts(config.settings.rig_file(config.folder), config.rig)
    for camera in config.rig.values():
        yield _lens(camera)
        yield _mount(camera, unproven.get(camera.name, ""))
    if config.settings.pilot.mode == "auto":
        obstacle = next(filter(None, (Survey(config.rig, ft).obstacle(config.settings.pilot) for ft in (20, 40))), "")
        cure = 'see `cranepilot plan`, and move or add cameras; or set mode = "advisory"'
        yield judged("rig", "", obstacle or "it sees enough to land by itself", cure * bool(obstacle))
    yield _offset(config, seen, networks)


def _lens(camera: RigCamera) -> Finding:
    lens, cure = camera.lens, f"run `cranepilot calibrate lens` for {camera.name}"
    if has_shipped_lens(camera):
        return judged("lens", camera.name, "it is a stand-in, the simulator's", cure)
    if lens.folds:
        return judged("lens", camera.name, "its model fails towards the picture's corners", cure)
    rays = lens.rays([(x_px, lens.matrix[1, 2]) for x_px in (0, lens.size_px[0])])
    return judged("lens", camera.name, f"calibrated, {math.degrees(np.ptp(np.arctan(rays[:, 0]))):.0f}° across")


def _mount(camera: RigCamera, unproven: str) -> Finding:
    text = f"known to {1000 * camera.position_sigma_m:.3g} mm and {math.degrees(camera.rotation_sigma_rad):.2g}°"
    cure = "run `cranepilot calibrate mount`"
    if not camera.is_rough and has_shipped_mount(camera):
        return judged("mount", camera.name, "it is the simulator's, to the last digit", cure)
    return judged("mount", camera.name, unproven or text, cure * bool(unproven or camera.is_rough))


def _offset(config: Config, seen: Watch, networks: Networks) -> Finding:
    frames = [log.newest for name, log in seen.cameras.items() if log.newest]
    if [frame.size_px for frame in frames] != [config.rig[name].lens.size_px for name in seen.cameras]:
        return Finding("offset", "", "unchecked", "not every camera gives a picture of its lens's size")
    size_ft = seen.link.newest.size_ft if seen.link.newest else 0
    if size_ft not in HOLE_SPACING_ALONG_M:
        return Finding("offset", "", "unchecked", "the PLC has not said the spreader's size")
    target = align_frames(HoleGeometry(config.rig, size_ft), networks, frames)
    if isinstance(target, str):
        if target == none_in_view(size_ft):
            return Finding("offset", "", "unchecked", target, _OVER_A_BOX)
        return failed("offset", "", target, f"put that right, or if nothing is wrong, {_OVER_A_BOX}")
    if blind := [name for name in config.rig if name not in {hole.camera for hole in target.sightings}]:
        cure = f"check that it points as the rig says and that nothing hides its hole; if so, {_OVER_A_BOX}"
        return judged("offset", "", f"the others see the container, but not {', '.join(blind)}", cure)
    x_mm, y_mm, z_mm = 1000 * target.fit.pose[:3]
    place = f"x {x_mm:+.0f}, y {y_mm:+.0f}, z {z_mm:+.0f} mm, ± {1000 * target.fit.sigma_m:.1f} mm"
    return judged("offset", "", f"{len(target.sightings)} holes fit a {size_ft} ft container at {place}")
