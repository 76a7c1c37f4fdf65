"""Ordinary network cameras: free-running, late, with a rolling shutter and lossy compression."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from cranepilot.core.arrays import Image
from cranepilot.core.settings import Settings
from cranepilot.hal.cameras.frame import Frame, Window
from cranepilot.hal.cameras.jpeg import decoded, encoded
from cranepilot.sim.cameras import FRAME_S, Expose
from cranepilot.sim.ranges import LatencyS, draw
from cranepilot.sim.scene import Snapshot
from cranepilot.vision.rig import RigCamera

_RATE_ERROR = 0.005
_BAND_PX = 96  # about this many rows share an instant
_BLOCK_PX = 16  # the codec's


class IpStream(Settings):
    enabled: bool = Field(default=False, description="Network cameras, in place of triggered ones that are 80 ms late")
    latency_s: LatencyS = Field(
        default=(0.18, 0.37), description="Each camera's mean delay, or [least, most] to draw from"
    )
    jitter_s: float = Field(default=0.03, ge=0, le=0.1, description="Each frame is up to this much earlier or later")
    latency_error_s: float = Field(
        default=0.015, ge=0, le=0.1, description="One sigma of the error in the delay that the reader subtracts"
    )
    readout_s: float = Field(default=0.03, gt=0, le=0.04, description="From the exposure of the top row to the bottom")
    jpeg_quality: int = Field(default=50, ge=1, le=100, description="JPEG stands in for the video codec")


@dataclass(frozen=True)
class IpFrame:
    true_camera: RigCamera
    expose: Expose
    index: int
    readout: tuple[Snapshot, Snapshot]  # the yard at the top row and at the bottom one
    jpeg_quality: int
    time_s: float  # the reader's guess

    @property
    def camera(self) -> str:
        return self.true_camera.name

    @property
    def size_px(self) -> tuple[int, int]:
        return self.true_camera.lens.size_px

    def at_row(self, row_px: float) -> Frame:
        """What a global shutter would have taken at the instant of that row."""
        (top, bottom), share = self.readout, row_px / self.size_px[1]
        pose = (1 - share) * top.world_from_spreader + share * bottom.world_from_spreader
        time_s = (1 - share) * top.time_s + share * bottom.time_s
        return self.expose(self.true_camera, replace(top, time_s=time_s, world_from_spreader=pose), self.index)

    def read(self, window: Window, step: int = 1) -> Image:
        """Whole blocks are drawn and compressed, so that artefacts keep their place whichever window is read."""
        grain, (width, height) = _BLOCK_PX * step, (side // step * step for side in self.size_px)
        x0, y0 = window.x0 // grain * grain, window.y0 // grain * grain
        x1, y1 = min(width, math.ceil(window.x1 / grain) * grain), min(height, math.ceil(window.y1 / grain) * grain)
        band_px = step * math.ceil((y1 - y0) / step / max(1, round((y1 - y0) / step / _BAND_PX)))
        bands = [Window(x0, top, x1, min(top + band_px, y1)) for top in range(y0, y1, band_px)]
        pixels = np.vstack([self.at_row((band.y0 + band.y1) / 2).read(band, step) for band in bands])
        left, top, right, bottom = (np.subtract(window, [x0, y0, x0, y0]) // step).tolist()
        return decoded(encoded(pixels, self.jpeg_quality))[top:bottom, left:right]


class IpCamera:
    """Its reader knows only when a frame arrived, and the delay that was measured at commissioning."""

    def __init__(
        self, camera: RigCamera, expose: Expose, now_s: Callable[[], float], stream: IpStream, rng: np.random.Generator
    ) -> None:
        self._camera, self._expose, self._now_s, self._stream, self._rng = camera, expose, now_s, stream, rng
        self._period_s = FRAME_S * (1 + rng.uniform(-_RATE_ERROR, _RATE_ERROR))
        self._latency_s = draw(stream.latency_s, rng)
        self._assumed_latency_s = self._latency_s + rng.normal(0, stream.latency_error_s)
        self._top: Snapshot | None = None
        self._index = 0
        self._on_the_way: deque[tuple[float, IpFrame]] = deque()
        self.due_s = rng.uniform(0, FRAME_S)

    def trigger(self, snapshot: Snapshot) -> None:
        stream, top = self._stream, self._top
        if top is None:
            self._top, self.due_s = snapshot, self.due_s + stream.readout_s
            return
        self._top, self._index, self.due_s = None, self._index + 1, self.due_s + self._period_s - stream.readout_s
        delay_s = self._latency_s + self._rng.uniform(-stream.jitter_s, stream.jitter_s)
        # Frames keep their order, and none arrives before it is read out.
        earliest_s = self._on_the_way[-1][0] if self._on_the_way else 0.0
        arrival_s = max((top.time_s + snapshot.time_s) / 2 + delay_s, snapshot.time_s, earliest_s)
        stamp_s = arrival_s - max(0.0, self._assumed_latency_s)
        frame = IpFrame(self._camera, self._expose, self._index, (top, snapshot), stream.jpeg_quality, stamp_s)
        self._on_the_way.append((arrival_s, frame))

    def latest(self) -> Frame | None:
        newest = None
        while self._on_the_way and self._on_the_way[0][0] <= self._now_s():
            _, newest = self._on_the_way.popleft()
        return newest
