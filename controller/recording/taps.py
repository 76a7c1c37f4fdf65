"""Wrappers that note what passes through the link and through vision, and change none of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cranepilot.controller.recording.contents import Cutout, Expected, Look, Seen
from cranepilot.core.arrays import Floats, Image
from cranepilot.hal.cameras.frame import Frame, Window
from cranepilot.hal.links.link import Link, Packet
from cranepilot.vision.lockholes.sighting import Observation, Predict

if TYPE_CHECKING:
    from cranepilot.vision.lockholes.tracker import LockholeTracker


@dataclass(frozen=True)
class LinkTap:
    link: Link
    on_receive: Callable[[Sequence[Packet]], None]
    on_send: Callable[[Sequence[Packet]], None]

    def send(self, packets: Sequence[Packet]) -> None:
        self.link.send(packets)
        self.on_send(packets)

    def receive(self) -> list[Packet]:
        self.on_receive(packets := self.link.receive())
        return packets


class _TappedFrame:
    def __init__(self, frame: Frame, reads: list[tuple[Cutout, Image]]) -> None:
        self._frame, self._reads = frame, reads
        self.camera, self.time_s, self.size_px = frame.camera, frame.time_s, frame.size_px

    def read(self, window: Window, step: int = 1) -> Image:
        pixels = self._frame.read(window, step)
        # A copy, since a view would keep its whole frame in memory.
        self._reads.append((Cutout(self.camera, self.time_s, window, step), pixels.copy()))
        return pixels


class VisionTap:
    """A `Perception`. Its looks hold no state of the tracker's, so each replays alone, whatever thread it ran on."""

    def __init__(self, tracker: "LockholeTracker", on_seen: Callable[[Seen], None]) -> None:
        self._tracker, self._on_seen = tracker, on_seen
        self._reads: list[tuple[Cutout, Image]] = []  # a search may read a frame of an earlier call

    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict, least_depth_m: float = 0) -> Observation:
        poses: dict[float, Floats] = {}

        def noting(time_s: float) -> Floats | None:
            if (pose := predict(time_s)) is not None:
                poses[time_s] = pose.copy()
            return pose

        self._reads.clear()
        tapped = [_TappedFrame(frame, self._reads) for frame in frames]
        observation = self._tracker.observe(tapped, size_ft, noting, least_depth_m)
        if self._reads:
            cutouts, pixels = zip(*self._reads, strict=True)
            posed = {cutout.camera: poses[cutout.time_s] for cutout in cutouts if cutout.time_s in poses}
            views = self._tracker.turns.looked_at
            expected = tuple(Expected(camera, corner, posed[camera]) for camera, corner in views if camera in posed)
            look = Look(size_ft, least_depth_m, expected, cutouts, observation)
            self._on_seen(Seen(look, list(pixels), self._tracker.rims))
        return observation
