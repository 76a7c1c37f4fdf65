"""The simulated yard as someone on the next stack sees it."""

import numpy as np

from cranepilot.app.overlay import draw_line
from cranepilot.controller.crane import Crane
from cranepilot.core.arrays import Image
from cranepilot.core.container import CORNER_SIGNS, HOLE_SPACING_ALONG_M
from cranepilot.core.transforms import apply, invert, looking_at
from cranepilot.hal.cameras.frame import whole
from cranepilot.sim.render.studio import RenderedFrame, Studio
from cranepilot.sim.scene import Snapshot
from cranepilot.vision.lens import Lens
from cranepilot.vision.rig import RigCamera

_FOCAL_PER_WIDTH = 0.92


def onlooker_frame(snapshot: Snapshot, studio: Studio, width_px: int) -> RenderedFrame:
    """From a camera that stands still above the stack and looks along the target. Nothing is drawn yet."""
    target, reach_m = snapshot.containers[0].world_from_container, HOLE_SPACING_ALONG_M[snapshot.spreader_size_ft] / 2
    pose = looking_at(apply(target, [reach_m + 6, -5.5, 3.6]), apply(target, [0.35 * reach_m, 0, 1.2]), up=[0, 0, 1])
    height_px, focal_px = width_px * 3 // 4, _FOCAL_PER_WIDTH * width_px
    matrix = np.array([[focal_px, 0, width_px / 2], [0, focal_px, height_px / 2], [0, 0, 1]])
    lens = Lens((width_px, height_px), matrix, np.zeros(8))
    camera = RigCamera("onlooker", lens, "centre", invert(snapshot.world_from_spreader) @ pose, 0, 0)
    return studio.frame(camera, snapshot, 0)


def draw_yard(frame: RenderedFrame) -> Image:
    """With the ropes, which the renderer leaves out."""
    picture, camera = frame.read(whole(frame)), frame.true_camera
    for foot_m in CORNER_SIGNS * Crane().rope_points_m:
        rope_m = apply(invert(camera.mount_from_camera), [[*foot_m, 1.25], [*foot_m, 9.0]])
        draw_line(picture, camera.lens.project(rope_m), (40, 40, 40))
    return picture
