"""OpenGL on Mesa's software EGL, and the pinhole that everything is drawn through."""

import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import moderngl
import numpy as np

from cranepilot.core.arrays import Floats, Image
from cranepilot.core.errors import InputError
from cranepilot.core.transforms import invert

_NEAR_M, _FAR_M = 0.05, 200.0
Made = TypeVar("Made")


class View(NamedTuple):
    world_from_camera: Floats
    edge_rays: Floats  # through the picture's outer corners: [[x0, y0], [x1, y1]]
    size_px: tuple[int, int]
    multisample: bool

    def clip_from_world(self) -> Floats:
        (x0, y0), (x1, y1) = self.edge_rays.tolist()
        depth = (_FAR_M + _NEAR_M) / (_FAR_M - _NEAR_M)
        clip_from_camera = np.array(
            [
                [2 / (x1 - x0), 0, -(x1 + x0) / (x1 - x0), 0],
                [0, 2 / (y1 - y0), -(y1 + y0) / (y1 - y0), 0],
                [0, 0, depth, -_NEAR_M * (depth + 1)],
                [0, 0, 1, 0],
            ]
        )
        matrix: Floats = clip_from_camera @ invert(self.world_from_camera)
        return matrix


def once_per_thread(make: Callable[[], Made]) -> Callable[[], Made]:
    """A context, and all that is in it, works only on the thread that made it."""
    own = threading.local()

    def made() -> Made:
        if not hasattr(own, "value"):
            own.value = make()
        value: Made = own.value
        return value

    return made


@once_per_thread
def shared_context() -> moderngl.Context:
    # Windows are tiny, so handing them to Mesa's own threads takes longer than drawing them.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    # The same pictures on every machine, whatever its graphics card.
    os.environ.setdefault("LIBGL_ALWAYS_SOFTWARE", "1")
    try:
        context = moderngl.create_context(standalone=True, require=330, **dict[str, Any](backend="egl"))
    except Exception as error:  # moderngl raises nothing narrower
        cure = "install Mesa's EGL (on Debian: apt-get install libegl1 libgl1 libgl1-mesa-dri)"
        raise InputError(f"the simulator cannot draw: {error}; {cure}") from error
    context.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
    return context


def texture(pixels: Image, unit: int) -> Any:
    made = shared_context().texture((pixels.shape[1], pixels.shape[0]), 4, pixels.tobytes())
    made.build_mipmaps()
    made.filter = (moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR)
    made.use(unit)
    return made
