"""Draws the yard through a pinhole, with OpenGL on Mesa's software EGL."""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import moderngl
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.container import (
    APERTURE_LENGTH_M,
    APERTURE_WIDTH_M,
    CASTING_TOP_PLATE_M,
    HOLE_FROM_END_M,
    WIDTH_M,
)
from cranepilot.core.errors import InputError
from cranepilot.core.transforms import apply, invert
from cranepilot.sim.render import meshes
from cranepilot.sim.render.lighting import Lighting
from cranepilot.sim.render.materials import DECAL_SHEETS, Material, container_material, decal_texture, noise_texture
from cranepilot.sim.scene import Container, Snapshot, spreader_blocks

_MOST_SHADOW_BOXES = 24
_NEAR_M, _FAR_M = 0.05, 200.0
_BOX_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T.astype(bool)
_CONSTANTS = {
    "MOST_SHADOW_BOXES": _MOST_SHADOW_BOXES,
    "DECAL_SHEETS": float(DECAL_SHEETS),
    "APERTURE_HALF": f"vec2({APERTURE_LENGTH_M / 2}, {APERTURE_WIDTH_M / 2})",
    "TOP_PLATE": CASTING_TOP_PLATE_M,
    "CASTING_LOW": f"vec3{tuple(meshes.CASTING_LOW_M.tolist())}",
    "CASTING_HIGH": f"vec3{tuple(meshes.CASTING_HIGH_M.tolist())}",
    **{surface.name: float(surface) for surface in meshes.Surface},
}


@dataclass(frozen=True)
class Part:
    """One mesh, placed in the world."""

    shader: str
    shape: tuple[Callable[..., Floats], tuple[Hashable, ...]]  # the function that builds its mesh, and the arguments
    material: Material
    world_from_part: Floats
    corners_m: Floats  # of its bounding box, in the world
    detail: tuple[float, float, float, float] = (0, 0, 0, 0)  # the shader's place[3]
    mirrored: bool = False


@dataclass(frozen=True)
class Stage:
    """Parts, nearest first, with the boxes that cast shadows on them as (box, low or high, xyz)."""

    parts: list[Part]
    shadow_boxes_m: Floats


def _corners_m(world_from_part: Floats, low_m: Any, high_m: Any) -> Floats:
    return apply(world_from_part, np.where(_BOX_CORNERS, high_m, low_m))


def stage_containers(containers: tuple[Container, ...], ground: Material) -> Stage:
    castings, bodies = [], []
    for container in containers:
        material, holes_m = container_material(container.look_seed), container.holes_m
        for index, hole_m in enumerate(holes_m):
            container_from_casting = np.diag([*np.sign(hole_m[:2]), 1, 1])
            container_from_casting[:3, 3] = hole_m
            pose = container.world_from_container @ container_from_casting
            corners_m = _corners_m(pose, meshes.CASTING_LOW_M, meshes.CASTING_HIGH_M)
            shape = (meshes.casting_mesh, material.casting_shape_m)
            detail = (0.0, 0.0, 0.83 * index, 1.31 * index)
            castings.append(Part("CASTING", shape, material, pose, corners_m, detail, hole_m[0] * hole_m[1] < 0))
        pose, half_m = container.world_from_container, np.array([holes_m[0, 0] + HOLE_FROM_END_M, WIDTH_M / 2])
        corners_m = _corners_m(pose, [*-half_m, -container.height_m], [*half_m, 0])
        body = (meshes.body_mesh, (container.size_ft, container.height_m, material.body_style))
        bodies.append(Part("BODY", body, material, pose, corners_m, (holes_m[0, 0], holes_m[0, 1], 0, 0)))
    floor = Part(
        "PLAIN", (meshes.ground_mesh, ()), ground, np.eye(4), _corners_m(np.eye(4), [-80, -80, 0], [80, 80, 0])
    )
    # Shadow boxes lie along the world's axes, and well inside the steel so that a tilted box does not shade itself.
    boxes_m = [np.sort(body.corners_m, axis=0)[[3, 4]] + [[0.04, 0.04, 0], [-0.04, -0.04, -0.05]] for body in bodies]
    return Stage([*castings, *bodies, floor], np.reshape(boxes_m, (-1, 2, 3)))


def with_spreader(stage: Stage, snapshot: Snapshot, material: Material) -> Stage:
    pose = snapshot.world_from_spreader
    centres_m, halves_m = np.array(spreader_blocks(snapshot.spreader_size_ft)).transpose(1, 0, 2)
    corners_m = _corners_m(pose, (centres_m - halves_m).min(axis=0) - [0, 0, 0.2], (centres_m + halves_m).max(axis=0))
    spreader = Part("PLAIN", (meshes.spreader_mesh, (snapshot.spreader_size_ft,)), material, pose, corners_m)
    boxes_m = apply(pose, centres_m)[:, None] + halves_m[:, None] * [[-1], [1]]
    return Stage([spreader, *stage.parts], np.vstack([boxes_m, stage.shadow_boxes_m]))


class View(NamedTuple):
    world_from_camera: Floats
    edge_rays: Floats  # through the picture's outer corners: [[x0, y0], [x1, y1]]
    size_px: tuple[int, int]
    multisample: bool


class Renderer:
    """One per process: see `shared_renderer`."""

    def __init__(self) -> None:
        # Windows are tiny, so handing them to Mesa's own threads takes longer than drawing them.
        os.environ.setdefault("LP_NUM_THREADS", "0")
        # The same pictures on every machine, whatever its graphics card.
        os.environ.setdefault("LIBGL_ALWAYS_SOFTWARE", "1")
        try:
            self._gl = moderngl.create_context(standalone=True, require=330, **dict[str, Any](backend="egl"))
        except Exception as error:  # moderngl raises nothing narrower
            cure = "install Mesa's EGL (on Debian: apt-get install libegl1 libgl1 libgl1-mesa-dri)"
            raise InputError(f"the simulator cannot draw: {error}; {cure}") from error
        self._gl.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        self._textures = [self._texture(pixels, unit) for unit, pixels in enumerate([noise_texture(), decal_texture()])]
        self._programs: dict[str, Any] = {shader: self._program(shader) for shader in ("CASTING", "BODY", "PLAIN")}
        self._vertex_arrays: dict[Hashable, Any] = {}
        self._canvases: dict[Hashable, tuple[Any, Any]] = {}

    def draw(self, stage: Stage, lighting: Lighting, view: View) -> Image:
        """The picture, with a fourth channel of no meaning."""
        world_from_camera, ((x0, y0), (x1, y1)), size_px, multisample = view
        depth = (_FAR_M + _NEAR_M) / (_FAR_M - _NEAR_M)
        clip_from_world = np.array(
            [
                [2 / (x1 - x0), 0, -(x1 + x0) / (x1 - x0), 0],
                [0, 2 / (y1 - y0), -(y1 + y0) / (y1 - y0), 0],
                [0, 0, depth, -_NEAR_M * (depth + 1)],
                [0, 0, 1, 0],
            ]
        ) @ invert(world_from_camera)
        corners = np.array([part.corners_m for part in stage.parts]) @ clip_from_world[:, :3].T + clip_from_world[:, 3]
        beyond = np.concatenate([corners[..., :3], -corners[..., :3]], axis=2) > corners[..., 3:]
        in_view = ~beyond.all(axis=1).any(axis=1)

        eye_m = world_from_camera[:3, 3]
        light = np.zeros((4, 4), np.float32)
        light[:, :3] = lighting.sky, lighting.sun, lighting.lamp, lighting.towards_sun
        light[:2, 3] = lighting.wetness, lighting.shadow_softness
        places = np.array([[*eye_m, 1], [*(eye_m + lighting.lamp_from_camera_m), 1], [*lighting.towards_sun, 0]])
        samples, picture = self._canvas(size_px, multisample)
        samples.viewport = (0, 0, *size_px)
        samples.use()
        samples.clear(0.6, 0.55, 0.5)
        for index in np.flatnonzero(in_view):
            part = stage.parts[index]
            program = self._programs[part.shader]
            place = np.vstack([places @ invert(part.world_from_part).T, part.detail])
            boxes_m = _shading(stage.shadow_boxes_m, part, lighting.towards_sun)
            for name, rows in (("light", light), ("place", place.astype(np.float32)), ("material", part.material.rows)):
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

    def _texture(self, pixels: Image, unit: int) -> Any:
        texture = self._gl.texture((pixels.shape[1], pixels.shape[0]), 4, pixels.tobytes())
        texture.build_mipmaps()
        texture.filter = (moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR)
        texture.use(unit)
        return texture

    def _program(self, shader: str) -> Any:
        header = "#version 330\n" + "".join(f"#define {k} {v}\n" for k, v in {**_CONSTANTS, shader: ""}.items())
        vertex, fragment = (
            header + files(__package__).joinpath(f"yard.{stage}.glsl").read_text() for stage in ("vertex", "fragment")
        )
        program: Any = self._gl.program(vertex_shader=vertex, fragment_shader=fragment)
        if shader == "BODY":
            program["decals"].value = 1
        return program

    def _vertex_array(self, part: Part) -> Any:
        if part.shape not in self._vertex_arrays:
            build, arguments = part.shape
            vertices = self._gl.buffer(build(*arguments).astype(np.float32).tobytes())
            layout = [(vertices, "3f 3f 1f", "position", "normal", "surface")]
            self._vertex_arrays[part.shape] = self._gl.vertex_array(self._programs[part.shader], layout)
        return self._vertex_arrays[part.shape]

    def _canvas(self, size_px: tuple[int, int], multisample: bool) -> tuple[Any, Any]:
        """The buffer to draw in and the one to read. Clearing costs by area, so they fit closely."""
        width, height = (-(-side // (grain := 16 if side <= 160 else 128)) * grain for side in size_px)
        size, gl, samples = (width, height), self._gl, 4 * multisample
        if (size, samples) not in self._canvases:
            drawn = gl.framebuffer(gl.renderbuffer(size, samples=samples), gl.depth_renderbuffer(size, samples=samples))
            self._canvases[size, samples] = drawn, gl.framebuffer(gl.renderbuffer(size)) if multisample else drawn
        return self._canvases[size, samples]


def _shading(boxes_m: Floats, part: Part, towards_sun: Floats) -> Floats:
    """The boxes that may stand between a part and the sun."""
    low_m, high_m = part.corners_m.min(axis=0), part.corners_m.max(axis=0)
    margin_m = np.array([0.3, 0.3, 0])
    reaches = np.array([boxes_m[:, 0] - high_m - margin_m, boxes_m[:, 1] - low_m + margin_m]) / towards_sun
    enter, leave = reaches.min(axis=0).max(axis=1), reaches.max(axis=0).min(axis=1)
    shading: Floats = boxes_m[leave > np.maximum(enter, 0)][:_MOST_SHADOW_BOXES]
    return shading


@cache
def shared_renderer() -> Renderer:
    return Renderer()
