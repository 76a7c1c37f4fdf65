"""The three states, where the requests' thread and the detection thread meet. Its lock is never held for long."""

import threading

from cranepilot.app.depot.load import Fault, Load, Seen, Standing, doubted
from cranepilot.app.depot.messages import Doubt, State
from cranepilot.app.depot.settings import VerdictSettings
from cranepilot.hal.clock import Clock
from cranepilot.vision.inspection.hookup import Order


class Bay:
    def __init__(self, settings: VerdictSettings, clock: Clock) -> None:
        self._settings, self._clock, self._lock = settings, clock, threading.Lock()
        self._fault: Fault | None = None
        self._reported_s = clock.now_s()
        self.load: Load | None = None
        self.frames = 0

    @property
    def state(self) -> State:
        return State.IDLE if not (load := self.load) else State.PAUSED if load.paused else State.DETECTING

    @property
    def load_number(self) -> int:
        return load.number if (load := self.load) else 0

    @property
    def fault(self) -> Fault | None:
        """A thread that hangs cannot say so, but it stops reporting."""
        if self._clock.now_s() - self._reported_s > self._settings.fresh_s:
            return Fault(Doubt.DETECTOR, "Detection has stalled; check this computer's load, or restart the service")
        return self._fault

    def start(self, number: int, order: Order | None) -> None:
        with self._lock:
            self.load = Load(number, order, self._settings, self._clock.now_s())

    def pause(self) -> None:
        with self._lock:
            if self.load:
                self.load.pause()

    def resume(self) -> None:
        with self._lock:
            if self.load:
                self.load.resume(self._clock.now_s())

    def stop(self) -> None:
        with self._lock:
            self.load = None

    def report(self, fault: Fault | None) -> None:
        """The detection thread does this on every round, whatever the state."""
        with self._lock:
            self._fault, self._reported_s = fault, self._clock.now_s()
            if fault and self.load:
                self.load.interrupt()

    def see(self, load: Load, seen: Seen) -> Standing:
        """`load` is the one whose order the frame was judged by, though another may have started since."""
        with self._lock:
            self.frames += 1
            load.see(seen, now_s := self._clock.now_s())
            return load.standing(now_s)

    def standing(self, number: int) -> Standing:
        with self._lock:
            if not self.load:
                return doubted(Doubt.NO_LOAD, "No load has been started")
            if self.load.number != number:
                return doubted(Doubt.OTHER_LOAD, f"The bay is on load {self.load.number}")
            return self.load.standing(self._clock.now_s(), self.fault)
