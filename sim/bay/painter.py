"""Draws a bay's mesh, with the sun's shadows."""

from functools import cache
from importlib.resources import files
from typing import Any

import moderngl
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.transforms import invert, looking_at
from cranepilot.sim.bay.solids import Solids
from cranepilot.sim.render.context import View, shared_context, texture
from cranepilot.sim.render.lighting import Lighting
from cranepilot.sim.render.materials import noise_texture

_NOISE_UNIT, _SIGNS_UNIT, _SHADOW_UNIT = 3, 4, 5  # the yard has those below
_SHADOW_PX = 384
_SHADOW_REACH_M = np.array([3.0, 3.0, 20.0, 1.0])
_LAYOUT = "3f 3f 4f 4f", "position", "normal", "finish", "marks"


class _Painter:
    def __init__(self, size_px: tuple[int, int]) -> None:
        gl = self._gl = shared_context()
        vertex, fragment = (
            files(__package__).joinpath(f"bay.{own}.glsl").read_text() for own in ("vertex", "fragment")
        )
        self._shaded: Any = gl.program(vertex_shader=vertex, fragment_shader=fragment)
        self._bare: Any = gl.program(vertex_shader=vertex, fragment_shader="#version 330\nvoid main() {}")
        self._noise, self._depths = texture(noise_texture(), _NOISE_UNIT), gl.depth_texture((_SHADOW_PX, _SHADOW_PX))
        self._depths.repeat_x = self._depths.repeat_y = False
        for name, unit in (("noise", _NOISE_UNIT), ("signs", _SIGNS_UNIT), ("shadows", _SHADOW_UNIT)):
            self._shaded[name] = unit
        self._shadows = gl.framebuffer(depth_attachment=self._depths)
        self._picture = gl.framebuffer(gl.renderbuffer(size_px), gl.depth_renderbuffer(size_px))

    def draw(self, solids: Solids, signs: Image, lighting: Lighting, grime: float, view: View) -> Image:
        gl, eye_m, middle_m = self._gl, view.world_from_camera[:3, 3], np.array([0.0, 0, 1])
        world_from_sun = looking_at(middle_m, middle_m - lighting.towards_sun, up=[1, 0, 0])
        shadow_from_world = invert(world_from_sun) / _SHADOW_REACH_M[:, None]
        light = np.zeros((6, 4), np.float32)
        lamp_m = eye_m + lighting.lamp_from_camera_m
        light[:, :3] = lighting.sky, lighting.sun, lighting.lamp, lighting.towards_sun, eye_m, lamp_m
        light[:3, 3] = lighting.wetness, grime, 97 * grime % 1
        self._shaded["light"].write(light)
        self._shaded["shadow_from_world"].write(_columns(shadow_from_world))
        vertices, triangles = (gl.buffer(own) for own in solids.mesh())
        sheet = texture(signs, _SIGNS_UNIT)
        self._depths.use(_SHADOW_UNIT)
        gl.disable(moderngl.CULL_FACE)  # pipes are open, and show their insides
        for program, canvas, clip_from_world in (
            (self._bare, self._shadows, shadow_from_world),
            (self._shaded, self._picture, view.clip_from_world()),
        ):
            canvas.use()
            canvas.clear(*np.sqrt(lighting.sky + 0.2 * lighting.sun)[::-1].tolist())
            program["clip_from_world"].write(_columns(clip_from_world))
            array = gl.vertex_array(program, [(vertices, *_LAYOUT)], triangles, skip_errors=True)
            array.render()
            array.release()
        gl.enable(moderngl.CULL_FACE)
        pixels = np.frombuffer(self._picture.read(components=4), np.uint8).reshape(*view.size_px[::-1], 4)
        for used in (vertices, triangles, sheet):
            used.release()
        return pixels


_painter = cache(_Painter)


def draw_bay(solids: Solids, signs: Image, lighting: Lighting, grime: float, view: View) -> Image:
    """Blue, green, red, and the owner of each pixel."""
    return _painter(view.size_px).draw(solids, signs, lighting, grime, view)


def _columns(matrix: Floats) -> Floats:
    return matrix.T.astype(np.float32, order="C")
