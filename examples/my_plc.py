"""PLC logic of your own. Try it with: cranepilot campaign pick --sensor model --plc my_plc:SlowHoistPlc"""

from collections.abc import Sequence

from cranepilot.hal.links.link import Packet
from cranepilot.sim.plc import Io, VirtualPlc

FASTEST_LOWERING_MPS = 0.5


class SlowHoistPlc:
    """The standard interlocks, and one site rule on top of them. A new one is made for every move."""

    def __init__(self) -> None:
        self._interlocks = VirtualPlc()

    def scan(self, io: Io, messages: Sequence[Packet]) -> list[Packet]:
        """Called every 20 ms with the frames that arrived. Read `io.inputs`, set the outputs, return what to send."""
        replies = self._interlocks.scan(io, messages)
        gantry_mps, trolley_mps, hoist_mps, skew_radps = io.speeds
        io.speeds = gantry_mps, trolley_mps, max(hoist_mps, -FASTEST_LOWERING_MPS), skew_radps
        return replies
