"""Wrappers round one end of any link, which cut or spoil the traffic both ways."""

import random
from collections import deque
from collections.abc import Callable, Sequence
from itertools import groupby

from cranepilot.hal.links.link import Link, Packet
from cranepilot.hal.messages import Command, Status
from cranepilot.hal.plc.layout import FRAME_BYTES, layout_of
from cranepilot.sim.faults.schedule import Schedule
from cranepilot.sim.faults.table import Fault

Cycle = list[Packet]
_CAN_IDS = 1 << 11
_FOREIGN_FRAMES = 30  # in each scan: most of what a 250 kbit/s bus can carry


class CuttableLink:
    def __init__(self, link: Link) -> None:
        self._link, self._out = link, False

    def unplug(self, out: bool) -> None:
        """While it is out, all is lost both ways."""
        self._out = out
        self._link.receive()

    def send(self, packets: Sequence[Packet]) -> None:
        if not self._out:
            self._link.send(packets)

    def receive(self) -> list[Packet]:
        packets = self._link.receive()
        return [] if self._out else packets


class FaultyLink:
    def __init__(self, link: Link, schedule: Schedule, now_s: Callable[[], float], seed: int) -> None:
        self._link, self._schedule, self._now_s, self._rng = link, schedule, now_s, random.Random(seed)
        self._out, self._in = _Lane(layout_of(Status).ids, self._rng), _Lane(layout_of(Command).ids, self._rng)

    def send(self, packets: Sequence[Packet]) -> None:
        now_s = self._now_s()
        # One by one, since serial and Modbus carry a cycle as a block.
        for cycle in self._out.carry(packets, self._schedule.on(now_s), now_s):
            self._link.send(cycle)

    def receive(self) -> list[Packet]:
        now_s, rng = self._now_s(), self._rng
        faults = self._schedule.on(now_s)
        packets = [packet for cycle in self._in.carry(self._link.receive(), faults, now_s) for packet in cycle]
        if any(fault.name == "babbling-node" for fault in faults):
            packets += _noise([rng.randrange(_CAN_IDS) for _ in range(_FOREIGN_FRAMES)], rng)
        return packets


class _Lane:
    """One direction."""

    def __init__(self, ids: Sequence[int], rng: random.Random) -> None:
        self._ids, self._rng = ids, rng
        self._count = 0
        self._partial: Cycle = []
        self._last: Cycle = []
        self._overtaken: Cycle = []
        self._queue: deque[tuple[float, Cycle]] = deque()

    def carry(self, packets: Sequence[Packet], faults: Sequence[Fault], now_s: float) -> list[Cycle]:
        for cycle in self._cycles(packets):
            self._count += 1
            hits = {fault.name: fault for fault in faults if self._count % fault.every == 0}
            due_s = now_s + (hits["frames-delayed"].delay_s if "frames-delayed" in hits else 0.0)
            self._queue += [(due_s, spoilt) for spoilt in self._spoil(cycle, set(hits)) if spoilt]
        due = []
        while self._queue and self._queue[0][0] <= now_s:
            due.append(self._queue.popleft()[1])
        return [] if any(fault.name == "link-cut" for fault in faults) else due

    def _cycles(self, packets: Sequence[Packet]) -> list[Cycle]:
        """A frame starts with its cycle's counter. On CAN the rest of a cycle may come in the next scan."""
        cycles = [list(frames) for _, frames in groupby([*self._partial, *packets], lambda packet: packet.data[:1])]
        self._partial = cycles.pop() if cycles and len(cycles[-1]) < len(self._ids) else []
        return cycles

    def _spoil(self, cycle: Cycle, names: set[str]) -> list[Cycle]:
        if "frames-repeated" not in names:
            self._last = cycle
        cycle, rng = list(self._last), self._rng
        if cycle and "frames-corrupted" in names:
            frame_id, data = cycle[index := rng.randrange(len(cycle))]
            flipped = int.from_bytes(data) ^ 1 << rng.randrange(8 * len(data))
            cycle[index] = Packet(frame_id, flipped.to_bytes(len(data)))
        if cycle and "frames-dropped" in names:
            del cycle[rng.randrange(len(cycle))]
        babble = _noise(self._ids, rng) if "babbling-node" in names else []
        overtaken, self._overtaken = self._overtaken, []
        if "frames-reordered" in names and not overtaken:
            cycle, self._overtaken = [], cycle
        return [babble, cycle, overtaken]


def _noise(ids: Sequence[int], rng: random.Random) -> list[Packet]:
    return [Packet(frame_id, rng.randbytes(FRAME_BYTES)) for frame_id in ids]
