import time
from dataclasses import replace

import pytest

from cranepilot.controller.recording.contents import Header, Start
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.service import Service
from cranepilot.controller.settings import TICK_S
from cranepilot.controller.tick import Inputs
from cranepilot.hal.codec import Received
from cranepilot.hal.messages import Job
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import modelled_sensors
from cranepilot.vision.lockholes.sighting import Observation
from cranepilot.vision.rig import load_rig


@pytest.fixture(scope="session")
def pick():
    """The inputs of a whole modelled pick."""
    inputs = []
    run_move(Scenario(), 1, modelled_sensors, lambda tick, *_: inputs.append(tick.inputs))
    return inputs


class Crane:
    """A service and its recorder, fed inputs as fast as they take them."""

    def __init__(self, place, mode, pick, real_time):
        self.recorder, self._pick, self.ticks = Recorder(place, real_time), pick, []
        self.header = Header(load_rig("corners"), Scenario().pilot.model_copy(update={"mode": mode}))
        self.service = Service(self.header.rig, self.header.settings)

    def __enter__(self):
        self._recording = self.recorder.recording(self.header)
        self._recording.__enter__().start(Start.SERVICE)
        return self

    def __exit__(self, *error):
        return self._recording.__exit__(*error)

    def feed(self, inputs, **signals):
        now_s = 1000 + TICK_S * len(self.ticks)
        later_s, status = now_s - inputs.time_s, inputs.status
        seen = tuple(replace(each, time_s=each.time_s + later_s) for each in inputs.observation.sightings)
        status = status and Received(replace(status.message, **signals), status.sent_s + later_s)
        self.ticks.append(
            self.service.step(replace(inputs, time_s=now_s, status=status, observation=Observation(seen)))
        )
        self.recorder.note(self.ticks[-1])

    def move(self, ticks=None):
        for inputs in self._pick[:ticks]:
            self.feed(inputs)

    def wait(self, seconds, **signals):
        for _ in range(round(seconds / TICK_S)):
            self.feed(Inputs(0, self._pick[0].status), **{"consent": False, "job": Job.NONE} | signals)

    def hear_nothing(self, seconds):
        for _ in range(round(seconds / TICK_S)):
            self.feed(Inputs(0, None))

    def wait_until(self, condition):
        deadline_s = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline_s
            self.wait(0.1)
            time.sleep(0.005)


@pytest.fixture
def crane(pick):
    return lambda place, mode="auto", real_time=False: Crane(place, mode, pick, real_time)
