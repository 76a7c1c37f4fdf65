"""The one loop that joins a clock, cameras, perception and a link to the pilot, in simulation and on a crane."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

from cranepilot.controller.events import Notice
from cranepilot.controller.inspection import Inspector
from cranepilot.controller.settings import TICK_S
from cranepilot.controller.tick import Inputs, Tick
from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Camera, Frame
from cranepilot.hal.cameras.health import problems_text
from cranepilot.hal.clock import Clock
from cranepilot.hal.codec import TIMEOUT_S, Receiver, Sender
from cranepilot.hal.links.link import Link
from cranepilot.hal.messages import Command, Status
from cranepilot.vision.lockholes.sighting import Observation, Perception


class Stepper(Protocol):
    """A `Pilot`, or what takes its place."""

    @property
    def size_ft(self) -> int | None: ...

    @property
    def least_depth_m(self) -> float: ...

    @property
    def wants_photo(self) -> bool: ...

    def predict(self, time_s: float) -> Floats | None: ...

    def step(self, inputs: Inputs) -> Tick: ...


def run_loop(
    pilot: Stepper,
    clock: Clock,
    cameras: Sequence[Camera],
    perception: Perception,
    link: Link,
    timeout_s: float = TIMEOUT_S,
    link_problem: Callable[[], str] = str,
    camera_problems: Callable[[], Mapping[str, str]] = dict,
    sender: Sender[Command] | None = None,
    inspector: Inspector | None = None,
    alarms: Callable[[], tuple[Notice, ...]] = tuple,
) -> Iterator[tuple[Tick, list[Frame]]]:
    """Yield each tick, once its command is sent, with the frames that were new in it, until the caller stops.

    The two problems say what is wrong with the hardware, if anything, so that the pilot can tell the operator.
    A caller that must have the last word, on the same counter, passes its own `sender`.
    """
    sender, receiver = sender or Sender(Command), Receiver(Status, timeout_s)
    due_s = clock.now_s()
    while True:
        frames = [frame for camera in cameras if (frame := camera.latest())]
        observation = Observation()
        if frames and (size_ft := pilot.size_ft):
            observation = perception.observe(frames, size_ft, pilot.predict, pilot.least_depth_m)
        finding = inspector.inspect(pilot.size_ft if pilot.wants_photo else None, pilot.predict) if inspector else None
        # Read after perception, which may have taken a while.
        now_s = clock.now_s()
        status = receiver.poll(link.receive(), now_s)
        by_camera = {name: problem for name, problem in camera_problems().items() if problem}
        problems = link_problem() or receiver.problem, problems_text(by_camera)
        tick = pilot.step(Inputs(now_s, status, observation, *problems, finding, alarms(), by_camera))
        link.send(sender.pack(tick.command, now_s))
        yield tick, frames
        # After an overrun, carry on from now instead of rushing through the missed ticks.
        due_s = max(due_s + TICK_S, clock.now_s())
        clock.wait_until(due_s)
