"""A cycle as one run of bytes: its frames' data in order of id. Serial and Modbus carry that."""

from collections.abc import Sequence

from cranepilot.hal.links.link import Packet
from cranepilot.hal.plc.layout import FRAME_BYTES, Message, layout_of


class Block:
    def __init__(self, kind: type[Message], register: int = 0) -> None:
        self.ids = layout_of(kind).ids
        self.size = len(self.ids) * FRAME_BYTES
        self.registers = range(register, register + self.size // 2)
        self._frames = dict.fromkeys(self.ids, bytes(FRAME_BYTES))

    def join(self, packets: Sequence[Packet]) -> list[bytes]:
        """A block for each seal. A missing frame leaves an older one in its place, which the seal's CRC shows up."""
        blocks = []
        for packet in packets:
            if packet.id in self._frames and len(packet.data) == FRAME_BYTES:
                self._frames[packet.id] = packet.data
                if packet.id == self.ids[-1]:
                    blocks.append(b"".join(self._frames.values()))
        return blocks

    def split(self, block: bytes) -> list[Packet]:
        return [Packet(id_, block[row * FRAME_BYTES : (row + 1) * FRAME_BYTES]) for row, id_ in enumerate(self.ids)]
