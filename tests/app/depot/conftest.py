import itertools
from dataclasses import replace

import numpy as np
import pytest

from cranepilot.app.depot.album import Album
from cranepilot.app.depot.bay import Bay
from cranepilot.app.depot.depot_time import DepotTime
from cranepilot.app.depot.desk import Desk
from cranepilot.app.depot.load import Seen
from cranepilot.app.depot.messages import Kind, Request
from cranepilot.app.depot.settings import BayFile
from cranepilot.app.depot.wire import pack_request, unpack_reply
from cranepilot.vision.detector import Found
from cranepilot.vision.inspection.hookup import Judgement, Reason
from cranepilot.vision.inspection.ports import Port

BOX_PX = np.array([10.0, 20, 40, 60])
PORTS = (Port("vapour", BOX_PX, True, 0, None, True), Port("liquid", BOX_PX + 50, True, 1, 3, True))
JUDGEMENTS = {
    "correct": Judgement("correct", Reason.OK, "Right", PORTS, (Found("arm_1", BOX_PX, 0.9),)),
    "wrong": Judgement("wrong", Reason.WRONG_COMPARTMENT, "Crossed", PORTS),
    "hidden": Judgement("unknown", Reason.ARM_NOT_SEEN, "Hidden", PORTS),
    "stray": Judgement("unknown", Reason.ARM_NOT_SEEN, "One box", PORTS[:1]),
    "empty": Judgement("unknown", Reason.NO_TRUCK, "Empty"),
}


class Depot:
    """The service with no socket, camera or thread, on a clock that the test moves."""

    judgements = JUDGEMENTS

    def __init__(self, home, **images):
        self.settings = BayFile.model_validate({"camera": {"source": "unused"}, "images": images})
        self.time_s, self.said, self._ids = 1000.0, [], itertools.count(1)
        self.bay, time = Bay(self.settings.verdict, self), DepotTime(self)
        self.album = Album(self.settings.images, home, "bay", time, self)
        self.desk = Desk(self.settings, self.bay, self.album, time, self, lambda event, _: self.said.append(event))

    def now_s(self):
        return self.time_s

    def request(self, kind, **fields):
        request = Request(kind, next(self._ids), **{"load": 7} | fields)
        return replace(request, ticket=self.ask(Kind.STATUS).ticket) if kind.is_command else request

    def deliver(self, request):
        return self.desk.answer(pack_request(request), "127.0.0.1")

    def send(self, request):
        return unpack_reply(self.deliver(request))

    def ask(self, kind, **fields):
        return self.send(self.request(kind, **fields))

    def verdict(self, load=7):
        result = self.ask(Kind.RESULT, load=load).result
        return result.verdict, result.reason

    def wait(self, duration_s):
        self.time_s += duration_s
        self.bay.report(None)

    def show(self, name, frames=1, age_s=0.02, image=None):
        for _ in range(frames):
            self.wait(0.1)
            if load := self.bay.load:
                standing = self.bay.see(load, Seen(JUDGEMENTS[name], self.time_s - age_s))
                if image is not None:
                    self.album.offer(load, standing, image)


@pytest.fixture(scope="session")
def make_depot():
    return Depot


@pytest.fixture
def depot(tmp_path):
    """On load 7, with nothing seen yet."""
    depot = Depot(tmp_path)
    depot.ask(Kind.START, order=((1, 3),))
    return depot
