import pytest

from cranepilot.hal.links.blocks import Block
from cranepilot.hal.messages import Advice, Command, Job, Locks, Quality, State, Status
from cranepilot.hal.plc.layout import layout_of
from cranepilot.hal.plc.signals import placed


@pytest.fixture
def any_message():
    """Draws a message with every signal anywhere in its range, and often at one end of it."""
    known = {"quality": Quality, "state": State, "job": Job, "locks": Locks, "advice": Advice}

    def draw(kind: type[Command] | type[Status], rng):
        block, bits, drawn = Block(kind), 0, {}
        for place in placed(block):
            signal, bit = place.signal, place.bit
            if place.switch and drawn[place.switch] != place.page:
                continue
            top = 1 << signal.length - 1
            codes = list(known.get(signal.name, [0, top - 1, top, 2 * top - 1, *rng.choices(range(2 * top), k=8)]))
            drawn[signal.name] = rng.choice(codes)
            bits |= drawn[signal.name] << bit
        return layout_of(kind).decode(bits.to_bytes(block.size, "little"))

    return draw
