"""The controller's end of a lockstep move with faults: its process, its adapter and its checks on the cameras."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from cranepilot.controller.settings import TICK_S
from cranepilot.controller.tick import Tick
from cranepilot.hal.cameras.frame import Camera, Frame, StillFrame
from cranepilot.hal.cameras.health import CheckedCamera
from cranepilot.hal.cameras.settings import HealthSettings
from cranepilot.hal.clock import Clock
from cranepilot.hal.links.link import Link
from cranepilot.sim.cameras import LATENCY_S
from cranepilot.sim.faults.link import CuttableLink
from cranepilot.sim.faults.schedule import Spell
from cranepilot.sim.ip_cameras import IpStream
from cranepilot.sim.ranges import ends

Ticks = Iterator[tuple[Tick, list[Frame]]]

_CHECKED_AFTER_S = 0.5  # a fault's last frames are still on their way when it clears


class LockstepBench(CuttableLink):
    """A `Bench`, and the pilot's `Link` through an adapter that can be unplugged."""

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._dead = self._frozen = False
        self.restarts = 0

    def kill(self, dead: bool) -> None:
        self._dead = dead
        self.restarts += not dead
        self._link.receive()

    def freeze(self, frozen: bool) -> None:
        self._frozen = frozen

    def link_problem(self) -> str:
        return "the adapter is unplugged" if self._out else ""

    def run(self, start: Callable[[bool], Ticks], clock: Clock) -> Iterator[tuple[Tick | None, list[Frame]]]:
        """What the loop yields, or None for a tick that it misses. `start` is told whether it is a restart."""
        loop, restarts = start(False), self.restarts
        while True:
            if restarts != self.restarts:
                loop, restarts = start(True), self.restarts
            yield (None, []) if self._dead or self._frozen else next(loop)
            # Waiting here leaves the loop none to do, so a fault that begins meanwhile stops its very next tick.
            clock.wait_until(clock.now_s() + TICK_S)


class WatchedCamera:
    """Production's health checks, but only round a fault, since they need whole frames and those are slow to draw."""

    def __init__(
        self, camera: Camera, spells: Sequence[Spell], health: HealthSettings, size_px: tuple[int, int], clock: Clock
    ) -> None:
        self._camera, self._spells, self._clock = camera, spells, clock
        self._checked = CheckedCamera(camera, health, size_px, clock)
        self._judges_pixels = health.check_frozen
        self.problem = ""

    def latest(self) -> Frame | None:
        now_s = self._clock.now_s()
        if not (self.problem or any(each.start_s <= now_s < each.end_s + _CHECKED_AFTER_S for each in self._spells)):
            return self._camera.latest()
        frame = self._checked.latest()
        # Only a spoilt frame is a still, and a modelled move assumes that the checks would have caught it.
        assumed = not self._judges_pixels and isinstance(frame, StillFrame)
        self.problem = "the picture is frozen or black" if assumed else self._checked.problem
        return frame


def camera_problems(cameras: Mapping[str, Camera]) -> dict[str, str]:
    return {name: each.problem for name, each in cameras.items() if isinstance(each, WatchedCamera) and each.problem}


def health_settings(stream: IpStream, rendered: bool) -> HealthSettings:
    """A modelled frame has no pixels to judge. A frozen or black one gives no sightings, just as if withheld."""
    delay_s = ends(stream.latency_s)[1] if stream.enabled else LATENCY_S
    if rendered:
        return HealthSettings(delay_s=delay_s)
    return HealthSettings(delay_s=delay_s, check_frozen=False, min_contrast=0, min_sharpness=0)
