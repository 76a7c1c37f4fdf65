"""A simulated operator who sees nothing but the lamps that the PLC lights from the cue, and obeys them late."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from cranepilot.core.settings import Settings
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import Advice, Command
from cranepilot.sim.hands import Hands, Levers
from cranepilot.sim.plc import Io

_STREAM = 2  # apart from the other numbers that are drawn from the seed
# Landed, it pays out rope until the interlock stops it.
_HOIST_NOTCHES = {Advice.LOWER: -2, Advice.ALIGNED: -1, Advice.BLIND: -1, Advice.LANDED: -1, Advice.RAISE: 1}


class DriverSettings(Settings):
    enabled: bool = Field(default=False, description="Whether this person drives; it needs advisory mode")
    reaction_s: float = Field(default=0.5, ge=0.1, le=2, description="The mean time from a lamp to a lever")
    unsteady_s: float = Field(default=0.1, ge=0, le=0.1, description="Each reaction is up to this much off the mean")
    plc_reports: bool = Field(default=True, description="Whether the PLC tells the pilot more than the spreader's size")


class Driver:
    """A `Plc`, with the person at its levers."""

    def __init__(self, settings: DriverSettings, seed: int) -> None:
        self._settings, self._rng = settings, np.random.default_rng([seed, _STREAM])
        self._hands = Hands(lambda: self._levers, settings.plc_reports)
        self._levers = self._meant = Levers()
        self._reactions: deque[tuple[float, Levers]] = deque()

    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        while self._reactions and self._reactions[0][0] <= io.time_s:
            _, self._levers = self._reactions.popleft()
        said = self._hands.scan(io, messages)
        if (meant := _obeying(self._hands.lamps, io.inputs.slewed)) != self._meant:
            self._meant, unsteady_s = meant, self._settings.unsteady_s
            late_s = self._settings.reaction_s + self._rng.uniform(-unsteady_s, unsteady_s)
            self._reactions.append((io.time_s + late_s, meant))
        return said


def _obeying(lamps: Command, slewed: bool) -> Levers:
    """From the last stretch on it holds the lock button, which the interlock heeds only once the spreader is seated."""
    way, hoist = -1 if slewed else 1, _HOIST_NOTCHES.get(lamps.advice, 0)
    lock = lamps.advice in (Advice.BLIND, Advice.LANDED, Advice.NONE)
    return Levers(way * lamps.arrow_x, way * lamps.arrow_y, hoist, lamps.arrow_yaw, lock)
