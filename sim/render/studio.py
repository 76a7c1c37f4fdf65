"""Frames of the yard through a rig's real lenses, drawn only where they are read."""

import math
import zlib
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.transforms import rotation_zyx, transform
from cranepilot.hal.cameras.frame import Window
from cranepilot.sim.cameras import Exposure
from cranepilot.sim.render.context import View
from cranepilot.sim.render.lighting import Lighting, draw_lighting
from cranepilot.sim.render.materials import ground_material, spreader_material
from cranepilot.sim.render.renderer import shared_renderer
from cranepilot.sim.render.sensor import MOST_BLUR_MARGIN_PX, Sensor, draw_sensor
from cranepilot.sim.render.stage import Stage, ground_part
from cranepilot.sim.scene import Snapshot, Weather
from cranepilot.vision.lens import Lens
from cranepilot.vision.rig import RigCamera

_RAY_GRID_PX = 8
# Multisampling triples the cost of a picture. Without it, an edge along a row of pixels would snap to that row and
# shift a hole's centre, so the pinhole picture is drawn slightly askew and the error averages out along each edge.
_ASKEW_RAD = 0.11


class Studio:
    """The light, the ground and the state of each lens for one move."""

    def __init__(self, seed: int, weather: Weather, multisample: bool = False, numbered: bool = False) -> None:
        """`numbered` paints each container's own number on its roof."""
        self._numbered = numbered
        self.seed, self.weather, self.multisample = seed, weather, multisample
        random = np.random.default_rng([seed, zlib.crc32(b"studio")])
        self.lighting = draw_lighting(weather, random)
        self._ground, self._spreader = ground_part(ground_material(random)), spreader_material(random)
        self._sensors: dict[str, Sensor] = {}
        self._staged: tuple[Snapshot, Stage] | None = None

    def frame(self, camera: RigCamera, snapshot: Snapshot, index: int) -> "RenderedFrame":
        """What the camera, on its true mount, records of the snapshot. `index` fixes the noise."""
        return RenderedFrame(camera, snapshot, self, index)

    def sensor(self, camera: RigCamera) -> Sensor:
        if camera.name not in self._sensors:
            random = np.random.default_rng([self.seed, zlib.crc32(camera.name.encode())])
            self._sensors[camera.name] = draw_sensor(self.weather, camera.lens.size_px, random)
        return self._sensors[camera.name]

    def stage(self, snapshot: Snapshot) -> Stage:
        """Cameras that expose together share a stage."""
        if self._staged is None or self._staged[0] is not snapshot:
            self._staged = snapshot, Stage(snapshot, self._spreader, self._ground, self._numbered)
        return self._staged[1]


@dataclass(frozen=True)
class RenderedFrame(Exposure):
    studio: Studio
    index: int

    @cached_property
    def world_from_camera(self) -> Floats:
        return self.snapshot.world_from_spreader @ self.true_camera.spreader_from_camera(self.snapshot.spreader_size_ft)

    def read(self, window: Window, step: int = 1) -> Image:
        studio, lens, sensor = self.studio, self.true_camera.lens, self.studio.sensor(self.true_camera)
        x0, y0, x1, y1 = (edge // step + MOST_BLUR_MARGIN_PX for edge in window)
        margin, roll_rad = sensor.margin_px(step), 0.0 if studio.multisample else _ASKEW_RAD
        lattice = _lattice(lens, step, roll_rad)[y0 - margin : y1 + margin, x0 - margin : x1 + margin]
        border = np.concatenate([lattice[0], lattice[-1], lattice[:, 0], lattice[:, -1]]).T.copy()
        # Even bounds keep OpenGL's 2 × 2 blocks, and so its choice of texture detail, the same in every window.
        left, top = (2 * math.floor(least / 2) for least in border.min(axis=1).tolist())
        right, bottom = (2 * math.ceil(most / 2 + 0.5) for most in border.max(axis=1).tolist())
        rays = (np.array([[left, top], [right, bottom]]) - 0.5) * (step / lens.focal_px)
        world_from_pinhole = self.world_from_camera @ _rolled(roll_rad)
        view = View(world_from_pinhole, rays, (right - left, bottom - top), studio.multisample)
        pinhole = shared_renderer().draw(studio.stage(self.snapshot), self._lighting(), view)
        # As complex numbers, since numpy is slow to broadcast along a last axis of two.
        places_px = (lattice.view(np.complex64) - complex(left, top)).view(np.float32)
        bent = cv2.remap(pinhole, places_px, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return sensor.develop(bent, window, step, zlib.crc32(f"{studio.seed} {self.camera} {self.index}".encode()))

    def _lighting(self) -> Lighting:
        """Automatic exposure keeps the lamp's light on the roof below about constant."""
        lighting, containers = self.studio.lighting, self.snapshot.containers
        roof_m = containers[0].world_from_container[2, 3] if containers else 0.0
        distance_m = self.world_from_camera[2, 3] + lighting.lamp_from_camera_m[2] - roof_m
        return replace(lighting, lamp=lighting.lamp * (distance_m**2 + 0.2))


@cache
def _rolled(roll_rad: float) -> Floats:
    return transform(rotation=rotation_zyx(roll_rad))


def _lattice(lens: Lens, step: int, roll_rad: float) -> Floats:
    """For each block of pixels, and a margin for blur, where its ray falls in a pinhole picture of the same scale."""
    return _lattice_of(lens.size_px, lens.matrix.tobytes(), lens.distortion.tobytes(), lens.fisheye, step, roll_rad)


@lru_cache(maxsize=32)
def _lattice_of(
    size_px: tuple[int, int], matrix: bytes, distortion: bytes, fisheye: bool, step: int, roll_rad: float
) -> Floats:
    lens = Lens(size_px, np.frombuffer(matrix).reshape(3, 3), np.frombuffer(distortion), fisheye)
    # Rays vary smoothly, so a coarse grid is undistorted and then enlarged, with a spare cell all round.
    grid = _RAY_GRID_PX
    blocks = [side // step + 2 * MOST_BLUR_MARGIN_PX for side in size_px]
    axes = [(np.arange(-1, count // grid + 2) + 0.5) * grid - MOST_BLUR_MARGIN_PX for count in blocks]
    coarse = lens.rays(np.stack(np.meshgrid(*axes), axis=-1) * step - 0.5) * lens.focal_px / step
    coarse = coarse @ rotation_zyx(roll_rad)[:2, :2]
    fine: Image = cv2.resize(coarse.astype(np.float32), None, fx=grid, fy=grid, interpolation=cv2.INTER_LINEAR)
    return fine[grid : grid + blocks[1], grid : grid + blocks[0]]
