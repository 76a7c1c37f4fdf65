"""A wrapper round any camera whose frames are stamped on the yard's clock."""

from collections import deque
from collections.abc import Callable, Sequence

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.frame import Camera, Frame, StillFrame, whole
from cranepilot.sim.cameras import black_image
from cranepilot.sim.faults.schedule import Spell


class FaultyCamera:
    """It spoils the frames exposed while a fault is on; those already on their way arrive whole."""

    def __init__(self, camera: Camera, spells: Sequence[Spell], now_s: Callable[[], float]) -> None:
        self._camera, self._spells, self._now_s = camera, spells, now_s
        self._last_live: Frame | None = None
        self._stills: dict[str, Image] = {}
        self._queue: deque[tuple[float, Frame]] = deque()

    def latest(self) -> Frame | None:
        now_s, newest = self._now_s(), None
        if frame := self._camera.latest():
            faults = {
                spell.fault.name.split("-")[1]: spell.fault for spell in self._spells if spell.covers(frame.time_s)
            }
            delay_s = faults["late"].delay_s if "late" in faults else 0.0
            self._queue.append((now_s + delay_s, self._spoil(frame, set(faults))))
        while self._queue and self._queue[0][0] <= now_s:
            _, newest = self._queue.popleft()
        return newest

    def _spoil(self, frame: Frame, looks: set[str]) -> Frame:
        look = next((look for look in ("black", "frozen") if look in looks), None)
        if look is None:
            self._last_live, self._stills = frame, {}
            return frame
        if look not in self._stills:
            live = self._last_live or frame
            self._stills[look] = black_image(frame.size_px) if look == "black" else live.read(whole(live))
        return StillFrame(self._stills[look], frame.camera, frame.time_s)
