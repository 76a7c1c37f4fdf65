"""Draws the yard through a pinhole, with OpenGL on Mesa's software EGL."""

from collections.abc import Hashable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from cranepilot.core.arrays import Image
from cranepilot.core.container import (
    APERTURE_LENGTH_M,
    APERTURE_WIDTH_M,
    CASTING_TOP_PLATE_M,
)
from cranepilot.sim.markings import roof_sheet
from cranepilot.sim.render import meshes
from cranepilot.sim.render.context import View, once_per_thread, shared_context, texture
from cranepilot.sim.render.lighting import Lighting
from cranepilot.sim.render.materials import DECAL_SHEETS, Material, decal_texture, noise_texture
from cranepilot.sim.render.stage import Part, Stage

_MOST_SHADOW_BOXES = 24
_SHEET_UNIT = 2
_LIGHT_PAINT = 0.25  # on which a number is black
_CONSTANTS = {
    "MOST_SHADOW_BOXES": _MOST_SHADOW_BOXES,
    "DECAL_SHEETS": float(DECAL_SHEETS),
    "APERTURE_HALF": f"vec2({APERTURE_LENGTH_M / 2}, {APERTURE_WIDTH_M / 2})",
    "TOP_PLATE": CASTING_TOP_PLATE_M,
    "CASTING_LOW": f"vec3{tuple(meshes.CASTING_LOW_M.tolist())}",
    "CASTING_HIGH": f"vec3{tuple(meshes.CASTING_HIGH_M.tolist())}",
    **{surface.name: float(surface) for surface in meshes.Surface},
}


class Renderer:
    """One per thread: see `shared_renderer`."""

    def __init__(self) -> None:
        self._gl = shared_context()
        self._textures = [texture(pixels, unit) for unit, pixels in enumerate([noise_texture(), decal_texture()])]
        self._program = cache(self._compile)
        self._sheet: Any = None
        self._vertex_arrays: dict[Hashable, Any] = {}
        self._canvases: dict[Hashable, tuple[Any, Any]] = {}

    def draw(self, stage: Stage, lighting: Lighting, view: View) -> Image:
        """The picture, with a fourth channel of no meaning."""
        world_from_camera, edge_rays, size_px, multisample = view
        (x0, y0), (x1, y1) = edge_rays.tolist()
        clip_from_world = view.clip_from_world()

        eye_m = world_from_camera[:3, 3]
        corner_rays = np.array([[x0, y0, 1], [x1, y0, 1], [x0, y1, 1], [x1, y1, 1]]) @ world_from_camera[:3, :3].T
        light, place = np.zeros((2, 4, 4), np.float32)
        light[:, :3] = lighting.sky, lighting.sun, lighting.lamp, lighting.towards_sun
        light[:2, 3] = lighting.wetness, lighting.shadow_softness
        places = np.ones((3, 4))
        places[:, :3], places[2, 3] = (eye_m, eye_m + lighting.lamp_from_camera_m, lighting.towards_sun), 0
        samples, picture = self._canvas(size_px, multisample)
        samples.viewport = (0, 0, *size_px)
        samples.use()
        samples.clear(0.6, 0.55, 0.5)
        for part, shading_m in stage.in_view(eye_m, corner_rays, lighting):
            program = self._program(part.shader)
            if part.look_seed is not None:
                self._paint_number(part.look_seed, part.material)
            place[:3], place[3], boxes_m = places @ part.part_from_world.T, part.detail, shading_m[:_MOST_SHADOW_BOXES]
            for name, rows in (("light", light), ("place", place), ("material", part.material.rows)):
                # The compiler drops the last rows of an array where a shader does not use them.
                program[name].write(rows[: program[name].array_length])
            program["clip_from_part"].write((clip_from_world @ part.world_from_part).T.astype(np.float32, order="C"))
            program["world_from_part"].write(part.world_from_part.T.astype(np.float32, order="C"))
            program["shadow_boxes"].write(boxes_m.astype(np.float32).tobytes().ljust(_MOST_SHADOW_BOXES * 24, b"\0"))
            program["shadow_box_count"].value = len(boxes_m)
            # The image's y runs down, which mirrors every triangle once already.
            self._gl.front_face = "ccw" if part.mirrored else "cw"
            self._vertex_array(part).render()
        if multisample:
            self._gl.copy_framebuffer(picture, samples)
        pixels = picture.read(viewport=(0, 0, *size_px), components=4)
        return np.frombuffer(pixels, np.uint8).reshape(size_px[1], size_px[0], 4)

    def _paint_number(self, look_seed: int, material: Material) -> None:
        if self._sheet:
            self._sheet.release()
        self._sheet = texture(roof_sheet(look_seed, material.rows[0, :3].mean() > _LIGHT_PAINT), _SHEET_UNIT)

    def _compile(self, shader: str) -> Any:
        numbered = shader == "NUMBERED"  # a body with one sheet of decals to itself
        defined = _CONSTANTS | ({"BODY": "", "DECAL_SHEETS": 1.0} if numbered else {shader: ""})
        header = "#version 330\n" + "".join(f"#define {name} {value}\n" for name, value in defined.items())
        vertex, fragment = (
            header + files(__package__).joinpath(f"yard.{stage}.glsl").read_text() for stage in ("vertex", "fragment")
        )
        program: Any = self._gl.program(vertex_shader=vertex, fragment_shader=fragment)
        if "BODY" in defined:
            program["decals"].value = _SHEET_UNIT if numbered else 1
        return program

    def _vertex_array(self, part: Part) -> Any:
        if (key := (part.shader, part.shape)) not in self._vertex_arrays:
            build, arguments = part.shape
            vertices = self._gl.buffer(build(*arguments).astype(np.float32).tobytes())
            layout = [(vertices, "3f 3f 1f", "position", "normal", "surface")]
            self._vertex_arrays[key] = self._gl.vertex_array(self._program(part.shader), layout)
        return self._vertex_arrays[key]

    def _canvas(self, size_px: tuple[int, int], multisample: bool) -> tuple[Any, Any]:
        """The buffer to draw in and the one to read. Clearing costs by area, so they fit closely."""
        width, height = (-(-side // (grain := 16 if side <= 160 else 128)) * grain for side in size_px)
        size, gl, samples = (width, height), self._gl, 4 * multisample
        if (size, samples) not in self._canvases:
            drawn = gl.framebuffer(gl.renderbuffer(size, samples=samples), gl.depth_renderbuffer(size, samples=samples))
            self._canvases[size, samples] = drawn, gl.framebuffer(gl.renderbuffer(size)) if multisample else drawn
        return self._canvases[size, samples]


@once_per_thread
def shared_renderer() -> Renderer:
    return Renderer()
